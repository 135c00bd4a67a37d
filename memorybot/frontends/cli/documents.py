"""The subcommands on a store's documents."""

import sys
from dataclasses import asdict
from typing import Any

import click

from memorybot.events import Found, finish
from memorybot.frontends.cli.completion import complete_files, complete_sources
from memorybot.frontends.cli.json_output import passage_json, print_json
from memorybot.frontends.cli.run import Run
from memorybot.frontends.rendering.plain import PlainRenderer
from memorybot.frontends.rendering.terminal import choose_renderer


@click.command()
@click.option("--follow", is_flag=True, help="Keep the store current with each SOURCE, which is a folder.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, shell_complete=complete_files)
@click.pass_obj
def add(run: Run, follow: bool, sources: tuple[str, ...]) -> None:
    """Add files, folders, patterns, web pages or YouTube links to the store."""
    is_at_terminal = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    run.open(PlainRenderer()).add(*sources, follow=follow or ("ask" if is_at_terminal else False))


@click.command()
@click.pass_obj
def sync(run: Run) -> None:
    """Take up every change in the store's files, and read and embed whatever is waiting."""
    run.open(PlainRenderer()).sync()


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, shell_complete=complete_sources)
@click.pass_obj
def remove(run: Run, sources: tuple[str, ...]) -> None:
    """Take sources out of the store, or stop following a folder. The files themselves stay."""
    run.for_each(sources, run.open(PlainRenderer()).remove)


@click.command()
@click.option("--memory", is_flag=True, help="Search past conversations instead of documents.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list for each query, on one line.")
@click.option("-k", type=click.IntRange(0, 100_000), metavar="N", help="Use this instead of /cc or /mc.")
@click.option(
    "--source",
    default="",
    metavar="SOURCE",
    shell_complete=complete_sources,
    help="Search only this file, folder or pattern.",
)
@click.option("--exact", is_flag=True, help="Find QUERY as a phrase, and count it in every source.")
@click.option("--since", default="", metavar="DAY", help="Search the conversations from this day on.")
@click.option("--until", default="", metavar="DAY", help="Search the conversations up to this day.")
@click.argument("query", nargs=-1)
@click.pass_obj
def search(run: Run, /, memory: bool, as_json: bool, k: int | None, query: tuple[str, ...], **narrowing: Any) -> None:
    """Show what a question would retrieve. With - as QUERY, read one query a line from stdin."""
    if not (query or narrowing["since"] or narrowing["until"]):
        raise click.UsageError("Missing argument 'QUERY...'.")
    renderer = PlainRenderer(results=False) if as_json else choose_renderer()
    run.one_shot = query != ("-",)
    bot = run.open(renderer)
    for text in sys.stdin if query == ("-",) else [" ".join(query)]:
        passages = bot.search(text.strip(), k, memory=memory, **narrowing)
        renderer.settle()
        if as_json:
            print_json([passage_json(passage) for passage in passages])
        else:
            renderer.show(Found(tuple(passages)))


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list.")
@click.argument("pattern", default="", shell_complete=complete_sources)
@click.pass_obj
def sources(run: Run, as_json: bool, pattern: str) -> None:
    """List the store's sources, or those that PATTERN means: a name, a folder or a pattern."""
    from memorybot.services.following import show_folders
    from memorybot.services.reading import sources_table

    renderer = PlainRenderer() if as_json else choose_renderer()
    bot = run.open(renderer)
    listed = bot.sources(pattern)
    renderer.settle()
    if as_json:
        print_json([{**asdict(one), "added": one.added and one.added.isoformat()} for one in listed])
    else:
        renderer.show(sources_table(listed))
        finish(show_folders([] if pattern else bot.folders()), renderer.show)


@click.command()
@click.argument("source", shell_complete=complete_sources)
@click.argument("part", nargs=-1)
@click.pass_obj
def read(run: Run, source: str, part: tuple[str, ...]) -> None:
    """Print a source of the store, or a PART of it: 12 or 12-14 in pages, lines or rows, or a heading."""
    from memorybot.services.reading import show_passages

    renderer = PlainRenderer()
    finish(show_passages(run.open(renderer).read(source, " ".join(part))), renderer.show)


@click.command()
@click.argument("source", shell_complete=complete_sources)
@click.pass_obj
def summarize(run: Run, source: str) -> None:
    """Summarise all of a source of the store, part by part if it is long."""
    run.open(choose_renderer()).summarize(source)


COMMANDS = (add, sync, remove, search, sources, read, summarize)
