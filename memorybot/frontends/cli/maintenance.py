"""The subcommands on the home as a whole."""

import click

from memorybot.frontends.cli.completion import complete_files
from memorybot.frontends.cli.run import Run
from memorybot.frontends.rendering.plain import PlainRenderer
from memorybot.frontends.rendering.terminal import choose_renderer


@click.command()
@click.pass_obj
def migrate(run: Run) -> None:
    """Copy the embedded stores and memory to PostgreSQL, Milvus and Elasticsearch, as far as those are set."""
    run.open(PlainRenderer()).migrate()


@click.command()
@click.pass_obj
def doctor(run: Run) -> None:
    """Show the settings in force, check the models, records and indexes, and repair the indexes."""
    run.open(choose_renderer()).doctor()


@click.command()
@click.argument("file", shell_complete=complete_files)
@click.pass_obj
def backup(run: Run, file: str) -> None:
    """Write the home, without its keys, to FILE: a zip, or a .tar or .tar.gz. The home may be in use."""
    run.open(PlainRenderer()).backup(file)


COMMANDS = (migrate, doctor, backup)
