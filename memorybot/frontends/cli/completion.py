"""What Tab offers in a shell, beside the commands and options that click knows of."""

import click
from click.shell_completion import CompletionItem


def complete_files(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem[str]]:
    return [CompletionItem(typed, type="file")]


def complete_folders(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem[str]]:
    return [CompletionItem(typed, type="dir")]


complete_sources = complete_files
complete_stores = complete_folders
