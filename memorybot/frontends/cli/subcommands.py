"""The `memorybot` command, with the subcommands of every subject."""

import click

from memorybot import __version__
from memorybot.frontends.cli import asking, completion, documents, maintenance, memory, serving
from memorybot.frontends.cli.completion import complete_folders, complete_stores
from memorybot.frontends.cli.run import Run


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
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
        from memorybot.frontends.repl.loop import run_repl

        run_repl(run.open_bot(), debug)


def _also_after_the_command(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        setattr(context.obj, str(option.name), value)


for _subject in (asking, documents, memory, serving, maintenance):
    for _command in _subject.COMMANDS:
        cli.add_command(_command)
        for _name, _complete in (("--home", complete_folders), ("--store", complete_stores)):
            _command.params.append(
                click.Option(
                    [_name], hidden=True, expose_value=False, callback=_also_after_the_command, shell_complete=_complete
                )
            )
cli.add_command(completion.completion)
