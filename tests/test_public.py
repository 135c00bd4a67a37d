"""public.txt is what programs and scripts rely on. A line may gain an optional part, and none is ever taken out."""

import inspect
from dataclasses import fields, is_dataclass
from pathlib import Path

import click

import memorybot
from memorybot import errors, events
from memorybot.commands import registry
from memorybot.config import VARIABLES
from memorybot.dialog import Context, Matched
from memorybot.documents.ingestion import Report
from memorybot.frontends.cli.subcommands import cli, subcommands
from memorybot.frontends.http.api import create_app
from memorybot.interrupts import interrupt_when_safe
from memorybot.session import Session
from memorybot.types import Answer, Message, Passage, Source, Usage


def signature(function):
    """Without types, and with only plain defaults."""

    def plain(parameter):
        default = (
            "..." if callable(parameter.default) and parameter.default is not parameter.empty else parameter.default
        )
        return parameter.replace(annotation=parameter.empty, default=default)

    return inspect.Signature([plain(one) for one in inspect.signature(function).parameters.values()][1:])


def python():
    yield from (f"memorybot.{name}" for name in memorybot.__all__)
    yield f"{interrupt_when_safe.__module__}.{interrupt_when_safe.__name__}"
    classes = [getattr(memorybot, name) for name in memorybot.__all__ if name[0].isupper()]
    methods = {kind: [name for name in vars(kind) if name == "__init__" or name[0] != "_"] for kind in classes}
    methods |= {Session: ["handle", "look", "transcript", "close"], Context: ["set", "match", "is_set"]}
    for kind, names in methods.items():
        yield from (f"{kind.__name__}.{name}{signature(getattr(kind, name))}" for name in names)
    for kind in (*events.Event.__args__, Answer, Matched, Message, Passage, Report, Source, Usage):
        names = [field.name for field in fields(kind)] if is_dataclass(kind) else kind._fields
        yield f"{kind.__name__}: {' '.join(names)}".strip()
    yield from (
        f"errors.{name}({kind.__base__.__name__})" for name, kind in inspect.getmembers(errors, inspect.isclass)
    )


def command_line():
    for name, command in {"": cli, **subcommands()}.items():
        parts = ["|".join(one.opts) if isinstance(one, click.Option) else one.name.upper() for one in command.params]
        yield " ".join(filter(None, ["memorybot", name, *parts]))
    yield from (f"{' '.join(command.names)} {command.takes}".strip() for command in registry.all_commands())
    yield from (f"${name}" for name in VARIABLES)


def http(bot):
    schema = create_app(bot, "token").openapi()
    yield from (f"{method.upper()} {path}" for path, methods in schema["paths"].items() for method in methods)
    for name in ("Message", "Reply", "SourceReply"):
        yield f"JSON {name}: {' '.join(schema['components']['schemas'][name]['properties'])}"


def test_the_public_names_flags_and_routes_are_as_pinned(bot):
    pinned = Path(__file__).with_name("public.txt").read_text().splitlines()
    assert sorted([*python(), *command_line(), *http(bot)]) == sorted(pinned)
