"""The `memorybot` command, with the subcommands of every subject."""

import io
import sys
from functools import cache

import click

from memorybot import __version__
from memorybot.frontends.cli.completion import complete_folders, complete_stores
from memorybot.frontends.cli.run import Run
from memorybot.text import printable


class _LazyGroup(click.Group):
    """Imports the subcommands only when one is asked for, so that the chat's prompt does not wait for them."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(subcommands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        self.commands = subcommands()  # from which click suggests one for a mistyped name
        return super().get_command(ctx, cmd_name)


@click.group(cls=_LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--home",
    metavar="DIR",
    shell_complete=complete_folders,
    help="The folder with your settings, stores, memory and logs.",
)
@click.option(
    "--store", metavar="NAME", shell_complete=complete_stores, help="The context store to use, instead of the last one."
)
@click.option("--debug", is_flag=True, help="Show a traceback with each error.")
@click.version_option(__version__, prog_name="memorybot", message="%(prog)s %(version)s")
@click.pass_context
def cli(context: click.Context, home: str | None, store: str | None, debug: bool) -> None:
    """Chat with your documents and all that you have said before. With no command, open the chat."""
    run: Run = context.obj
    run.home, run.store, run.debug = home, store, debug
    if context.invoked_subcommand is None:
        run.open_chat()


def parse_and_run(run: Run) -> int:
    """Run the command line. Returns the exit status if it is wrong or is interrupted, and else 0."""
    try:
        cli.main(prog_name="memorybot", obj=run, standalone_mode=False)
    except click.ClickException as error:
        error.show(shown := io.StringIO())  # it may quote a file name that a wildcard gave
        print(printable(shown.getvalue()), end="", file=sys.stderr)
        return error.exit_code
    except click.Abort:
        return 130
    return 0


def _also_after_the_command(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        setattr(context.obj, str(option.name), value)


@cache
def subcommands() -> dict[str, click.Command]:
    from memorybot.frontends.cli import asking, completion, documents, maintenance, memory, serving

    commands = [one for subject in (asking, documents, memory, serving, maintenance) for one in subject.COMMANDS]
    for command in commands:
        for name, complete in (("--home", complete_folders), ("--store", complete_stores)):
            option = click.Option(
                [name], hidden=True, expose_value=False, callback=_also_after_the_command, shell_complete=complete
            )
            command.params.append(option)
    return {str(command.name): command for command in (*commands, completion.completion)}
