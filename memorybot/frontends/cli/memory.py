"""The subcommands on conversations and facts."""

from functools import partial

import click

from memorybot.config import find_home
from memorybot.events import Notice, finish
from memorybot.frontends.cli.completion import complete_files
from memorybot.frontends.cli.json_output import print_json
from memorybot.frontends.cli.run import Run
from memorybot.frontends.cli.stdin import read_lines
from memorybot.frontends.rendering.plain import PlainRenderer
from memorybot.frontends.rendering.terminal import choose_renderer
from memorybot.types import Fact


@click.command()
@click.option("--instruction", is_flag=True, help="Send it with every turn, as an instruction for the answers.")
@click.argument("text", nargs=-1)
@click.pass_obj
def remember(run: Run, instruction: bool, text: tuple[str, ...]) -> None:
    """Keep a fact about you, or an instruction. Without TEXT, or with -, keep each line of stdin."""
    lines = [" ".join(text)] if text not in ((), ("-",)) else read_lines(is_asked_for=bool(text))
    if not lines:
        raise click.UsageError("Missing argument 'TEXT'.")
    bot = run.open(PlainRenderer())
    run.for_each(lines, partial(bot.remember, instruction=instruction))
    run.leave_upkeep_behind()


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list.")
@click.pass_obj
def facts(run: Run, as_json: bool) -> None:
    """List the facts known about you, and your instructions."""
    from memorybot.commands.facts import facts_table

    renderer = PlainRenderer(results=False) if as_json else choose_renderer()
    known = run.open(renderer).facts()
    if as_json:
        print_json([_fact_json(fact) for fact in known])
    elif known:
        renderer.show(facts_table([[fact] for fact in known]))
    else:
        renderer.show(Notice("No facts yet. memorybot remember TEXT adds one.", quiet=True))


@click.command("import")
@click.option("--follow", is_flag=True, help="Take up what is new there at each start. Alone, list what is followed.")
@click.option("--unfollow", is_flag=True, help="Stop following it. Its conversations stay.")
@click.argument("path", required=False, shell_complete=complete_files)
@click.pass_obj
def import_(run: Run, follow: bool, unfollow: bool, path: str | None) -> None:
    """Take in other assistants' exports and transcripts, as a file or a folder.

    It reads ChatGPT, Claude, Claude Code, Codex, Gemini CLI, llm, Open WebUI, Google Takeout, JSON Lines, and a
    Node.js memorybot's folder.
    """
    from memorybot.services.followed_history import show_histories

    if follow and unfollow:
        raise click.UsageError("Give either --follow or --unfollow.")
    if not (path or follow):
        raise click.UsageError("Missing argument 'PATH'.")
    bot = run.open(renderer := PlainRenderer())
    if not path:
        finish(show_histories(bot.followed_histories()), renderer.show)
    elif unfollow:
        bot.unfollow_history(path)
    else:
        bot.import_history(path, follow=follow)


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.pass_obj
def learn(run: Run, yes: bool) -> None:
    """Learn facts from imported conversations, after showing the tokens that this sends."""
    run.open_to_confirm(yes, "sent").learn()


@click.command()
@click.argument("path", shell_complete=complete_files)
@click.pass_obj
def export(run: Run, path: str) -> None:
    """Write all conversations and facts to PATH as JSON Lines."""
    run.open(PlainRenderer()).export_history(path)


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.argument("words", nargs=-1, required=True)
@click.pass_obj
def forget(run: Run, yes: bool, words: tuple[str, ...]) -> None:
    """Erase every exchange and fact that holds WORDS, and every trace of them."""
    run.open_to_confirm(yes, "erased").forget(" ".join(words))


@click.command()
@click.argument("day", default="")
@click.option("--search", "words", metavar="WORDS", default="", help="Show only exchanges that hold all these words.")
@click.pass_obj
def logs(run: Run, day: str, words: str) -> None:
    """Read the log of DAY (by default the latest), or search the logs."""
    from memorybot.memory.daily_log import DailyLog
    from memorybot.services.search import read_logs

    finish(read_logs(DailyLog(find_home(run.home) / "chat_logs"), day, words), PlainRenderer().show)


def _fact_json(fact: Fact) -> dict[str, object]:
    from memorybot.commands.facts import kind_of

    named = {name: getattr(fact, name) for name in ("subject", "value", "store", "origin")}
    return {"id": fact.id, "text": str(fact), "kind": kind_of(fact), "time": fact.time.isoformat(), **named}


COMMANDS = (remember, facts, import_, learn, export, forget, logs)
