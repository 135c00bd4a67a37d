"""`memorybot ask`."""

from dataclasses import asdict
from functools import partial

import click

from memorybot.config import find_home, load_settings
from memorybot.events import Answered, Event, Notice, Unchecked
from memorybot.frontends.cli.completion import complete_files, complete_models
from memorybot.frontends.cli.json_output import passage_json, print_json
from memorybot.frontends.cli.run import Run
from memorybot.frontends.cli.stdin import read_stdin
from memorybot.frontends.rendering.plain import PlainRenderer
from memorybot.frontends.rendering.terminal import choose_renderer
from memorybot.types import Answer


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the answer, its sources and the usage as JSON.")
@click.option("-c", "--continue", "resume", is_flag=True, help="Go on with the store's last conversation.")
@click.option(
    "-f",
    "--file",
    "files",
    multiple=True,
    metavar="FILE",
    shell_complete=complete_files,
    help="Read FILE too, without adding it.",
)
@click.option("-q", "--quiet", is_flag=True, help="Print the answer alone, without citation marks or sources.")
@click.option(
    "--model",
    default="",
    metavar="M",
    shell_complete=complete_models,
    help="Let M answer this once: NAME, PROVIDER:NAME or a GGUF file.",
)
@click.option("--no-docs", is_flag=True, help="Do not search the store. What -f or a pipe gives is still sent.")
@click.option("--no-memory", is_flag=True, help="Send no past conversations, facts, instructions or notes.")
@click.option("--no-save", is_flag=True, help="Keep no trace of the question or the answer.")
@click.argument("question", nargs=-1)
@click.pass_obj
def ask(
    run: Run,
    as_json: bool,
    resume: bool,
    files: tuple[str, ...],
    quiet: bool,
    model: str,
    no_docs: bool,
    no_memory: bool,
    no_save: bool,
    question: tuple[str, ...],
) -> None:
    """Ask one question. Piped text is attached to it, and a piped PDF or other document is read as with -f."""
    text = " ".join(question)
    piped, piped_files = read_stdin(load_settings(find_home(run.home)), has_question=bool(text.strip()))
    if not text.strip():
        text, piped = piped, ""
    if not text.strip():
        raise click.UsageError("Missing argument 'QUESTION'.")
    renderer = PlainRenderer(results=False) if as_json else choose_renderer()
    run.one_shot = True
    bot = run.open(renderer, partial(_show_answer_alone, renderer) if quiet else None)
    answer = bot.ask(
        text,
        resume=resume,
        attached=piped,
        files=[*files, *piped_files],
        docs=not no_docs,
        memory=not no_memory,
        save=not no_save,
        model=model.strip(),
        marks=not quiet,
    )
    if as_json:
        print_json(_answer_json(answer))
    if not no_save:
        run.leave_upkeep_behind()


def _show_answer_alone(renderer: PlainRenderer, event: Event) -> None:
    """Leave out the sources and the lines on lookups. Warnings go to stderr, as does what marks an unchecked answer."""
    if isinstance(event, Unchecked | Answered):
        renderer.settle()
        PlainRenderer(results=False).show(event)
    elif not (isinstance(event, Notice) and event.quiet):
        renderer.show(event)


def _answer_json(answer: Answer) -> dict[str, object]:
    sources = [
        {"number": s.number, "cited": s.cited, "kind": s.passage.kind, **passage_json(s.passage)}
        for s in answer.sources
    ]
    usage = {**asdict(answer.usage), "total_tokens": answer.usage.prompt_tokens + answer.usage.completion_tokens}
    best = [{"kind": passage.kind, **passage_json(passage)} for passage in answer.best_passages]
    marks = {"unchecked": True, "best_passages": best} if answer.unchecked else {}
    return {"answer": answer.text, "sources": sources, "usage": usage, **marks}


COMMANDS = (ask,)
