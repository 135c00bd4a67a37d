"""The `memorybot` command and its subcommands."""

import json
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import click

from memorybot import __version__
from memorybot.app import Memorybot
from memorybot.config import find_home, load_settings
from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Failure, Found, Question, finish
from memorybot.frontends.cli.stdin import read_stdin
from memorybot.frontends.rendering.plain import PlainRenderer
from memorybot.frontends.rendering.terminal import choose_renderer
from memorybot.memory.daily_log import DailyLog
from memorybot.services.search import read_logs
from memorybot.text import printable
from memorybot.types import Passage


@dataclass
class Run:
    """One run of the program."""

    home: str | None = None
    store: str | None = None
    debug: bool = False
    renderer: PlainRenderer | None = None
    bot: Memorybot | None = None

    def open(self, renderer: PlainRenderer) -> Memorybot:
        self.renderer = renderer
        reply = _read_reply if sys.stdin and sys.stdin.isatty() else None
        self.bot = Memorybot(self.home, self.store, on_event=renderer.show, reply=reply)
        return self.bot

    def open_to_confirm(self, yes: bool, otherwise_not: str) -> Memorybot:
        """Open it for work that needs a yes, from stdin or from --yes. Silence is none."""
        self.renderer = PlainRenderer()
        reply = None if yes else partial(_insist_on_reply, otherwise_not)
        self.bot = Memorybot(self.home, self.store, on_event=self.renderer.show, reply=reply)
        return self.bot


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--home", metavar="DIR", help="The folder with your settings, stores, memory and logs.")
@click.option("--store", metavar="NAME", help="The context store to use, instead of the last one.")
@click.option("--debug", is_flag=True, help="Show a traceback with each error.")
@click.version_option(__version__, prog_name="memorybot", message="%(prog)s %(version)s")
@click.pass_context
def cli(context: click.Context, home: str | None, store: str | None, debug: bool) -> None:
    """Chat with your documents and all that you have said before. With no command, open the chat."""
    run: Run = context.obj
    run.home, run.store, run.debug = home, store, debug
    if context.invoked_subcommand is None:
        from memorybot.frontends.repl.loop import run_repl

        run.bot = Memorybot(home, store)
        run_repl(run.bot, debug)


@cli.command()
@click.option("--json", "as_json", is_flag=True, help="Print the answer, its sources and the usage as JSON.")
@click.option("-c", "--continue", "resume", is_flag=True, help="Go on with the store's last conversation.")
@click.option("-f", "--file", "files", multiple=True, metavar="FILE", help="Read FILE too, without adding it.")
@click.argument("question", nargs=-1)
@click.pass_obj
def ask(run: Run, as_json: bool, resume: bool, files: tuple[str, ...], question: tuple[str, ...]) -> None:
    """Ask one question. Piped text is attached to it, and a piped PDF or other document is read as with -f."""
    settings = load_settings(find_home(run.home))
    text = " ".join(question)
    piped, piped_files = read_stdin(settings, has_question=bool(text.strip()))
    if not text.strip():
        text, piped = piped, ""
    if not text.strip():
        raise click.UsageError("Missing argument 'QUESTION'.")
    bot = run.open(PlainRenderer(results=False) if as_json else choose_renderer())
    answer = bot.ask(text, resume=resume, attached=piped, files=[*files, *piped_files])
    if as_json:
        sources = [
            {"number": s.number, "cited": s.cited, "kind": s.passage.kind, **_json(s.passage)} for s in answer.sources
        ]
        usage = {**asdict(answer.usage), "total_tokens": answer.usage.prompt_tokens + answer.usage.completion_tokens}
        _print_json({"answer": answer.text, "sources": sources, "usage": usage})
    with suppress(MemorybotError, OSError):  # the answer is out, and the work stays due
        if bot.is_upkeep_due():
            from memorybot.frontends.cli import detached_upkeep

            detached_upkeep.start(settings.home)


@cli.command()
@click.option("--follow", is_flag=True, help="Keep the store current with each SOURCE, which is a folder.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.pass_obj
def add(run: Run, follow: bool, sources: tuple[str, ...]) -> None:
    """Add files, folders, patterns, web pages or YouTube links to the store."""
    is_at_terminal = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    run.open(PlainRenderer()).add(*sources, follow=follow or ("ask" if is_at_terminal else False))


@cli.command()
@click.pass_obj
def sync(run: Run) -> None:
    """Take up every change in the store's files, and read and embed whatever is waiting."""
    run.open(PlainRenderer()).sync()


@cli.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.pass_obj
def remove(run: Run, sources: tuple[str, ...]) -> None:
    """Take sources out of the store, or stop following a folder. The files themselves stay."""
    bot = run.open(renderer := PlainRenderer())
    for source in sources:
        try:
            bot.remove(source)
        except UsageError as error:
            if len(sources) == 1:
                raise
            renderer.show(Failure(error))


@cli.command()
@click.option("--memory", is_flag=True, help="Search past conversations instead of documents.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list for each query, on one line.")
@click.option("-k", type=click.IntRange(0, 100_000), metavar="N", help="Use this instead of /cc or /mc.")
@click.option("--source", default="", metavar="SOURCE", help="Search only this file, folder or pattern.")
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
    bot = run.open(renderer)
    for text in sys.stdin if query == ("-",) else [" ".join(query)]:
        passages = bot.search(text.strip(), k, memory=memory, **narrowing)
        renderer.settle()
        if as_json:
            _print_json([_json(passage) for passage in passages])
        else:
            renderer.show(Found(tuple(passages)))


@cli.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list.")
@click.argument("pattern", default="")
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
        _print_json([{**asdict(one), "added": one.added and one.added.isoformat()} for one in listed])
    else:
        renderer.show(sources_table(listed))
        finish(show_folders([] if pattern else bot.folders()), renderer.show)


@cli.command()
@click.argument("source")
@click.argument("part", nargs=-1)
@click.pass_obj
def read(run: Run, source: str, part: tuple[str, ...]) -> None:
    """Print a source of the store, or a PART of it: 12 or 12-14 in pages, lines or rows, or a heading."""
    from memorybot.services.reading import show_passages

    renderer = PlainRenderer()
    finish(show_passages(run.open(renderer).read(source, " ".join(part))), renderer.show)


@cli.command()
@click.argument("source")
@click.pass_obj
def summarize(run: Run, source: str) -> None:
    """Summarise all of a source of the store, part by part if it is long."""
    run.open(choose_renderer()).summarize(source)


@cli.command("import")
@click.argument("path")
@click.pass_obj
def import_(run: Run, path: str) -> None:
    """Take in a ChatGPT or Claude export, JSON Lines, or a Node.js memorybot's folder."""
    run.open(PlainRenderer()).import_history(path)


@cli.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.pass_obj
def learn(run: Run, yes: bool) -> None:
    """Learn facts from imported conversations, after showing the tokens that this sends."""
    run.open_to_confirm(yes, "sent").learn()


@cli.command()
@click.argument("path")
@click.pass_obj
def export(run: Run, path: str) -> None:
    """Write all conversations and facts to PATH as JSON Lines."""
    run.open(PlainRenderer()).export_history(path)


@cli.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.argument("words", nargs=-1, required=True)
@click.pass_obj
def forget(run: Run, yes: bool, words: tuple[str, ...]) -> None:
    """Erase every exchange and fact that holds WORDS, and every trace of them."""
    run.open_to_confirm(yes, "erased").forget(" ".join(words))


@cli.command()
@click.argument("day", default="")
@click.option("--search", "words", metavar="WORDS", default="", help="Show only exchanges that hold all these words.")
@click.pass_obj
def logs(run: Run, day: str, words: str) -> None:
    """Read the log of DAY (by default the latest), or search the logs."""
    finish(read_logs(DailyLog(find_home(run.home) / "chat_logs"), day, words), PlainRenderer().show)


@cli.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=8000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--lookups", is_flag=True, help="Let callers look up, list and read the whole store.")
@click.pass_obj
def serve(run: Run, port: int, host: str, lookups: bool) -> None:
    """Answer POST /messages for many users, each with a memory of their own."""
    from memorybot.frontends.cli.servers import run_service

    run.bot = Memorybot(run.home, run.store)
    run_service(run.bot, host, port, is_store_named=run.store is not None, lookups=lookups)


@cli.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=8501, show_default=True)
@click.pass_obj
def web(run: Run, port: int) -> None:
    """Chat in a browser, on this machine."""
    from memorybot.frontends.cli.servers import run_browser_page

    run.bot = Memorybot(run.home, run.store)
    run_browser_page(run.bot, port)


@cli.command()
@click.option("--read-only", is_flag=True, help="Do not offer the tool that remembers facts.")
@click.pass_obj
def mcp(run: Run, read_only: bool) -> None:
    """Serve your documents and memory to another assistant, by the Model Context Protocol on stdio."""
    from memorybot.frontends.cli.servers import run_mcp_server

    run.bot = Memorybot(run.home, run.store)
    run_mcp_server(run.bot, run.store, read_only)


@cli.command()
@click.pass_obj
def migrate(run: Run) -> None:
    """Copy the embedded stores and memory to PostgreSQL, Milvus and Elasticsearch, as far as those are set."""
    run.open(PlainRenderer()).migrate()


@cli.command()
@click.pass_obj
def doctor(run: Run) -> None:
    """Show the settings in force, check the models, records and indexes, and repair the indexes."""
    run.open(choose_renderer()).doctor()


@cli.command()
@click.argument("file")
@click.pass_obj
def backup(run: Run, file: str) -> None:
    """Write the home, without its keys, to FILE: a zip, or a .tar or .tar.gz. The home may be in use."""
    run.open(PlainRenderer()).backup(file)


def _also_after_the_command(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        setattr(context.obj, str(option.name), value)


for _command in cli.commands.values():
    for _name in ("--home", "--store"):
        _command.params.append(click.Option([_name], hidden=True, expose_value=False, callback=_also_after_the_command))


def _read_reply(_: Question) -> str:
    return input("> ")


def _insist_on_reply(otherwise_not: str, question: Question) -> str:
    try:
        return _read_reply(question)
    except EOFError:
        raise MemorybotError(f"Nobody confirmed, so nothing was {otherwise_not}.", "Add --yes.") from None


def _json(passage: Passage) -> dict[str, Any]:
    return {name: getattr(passage, name) for name in ("id", "text", "source", "location", "score")}


def _print_json(value: object) -> None:
    print(printable(json.dumps(value)), flush=True)
