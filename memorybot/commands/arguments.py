"""Parses the arguments of commands."""

import os
import re
from collections.abc import Sequence

from memorybot.errors import UsageError

# Quotes count only around a whole argument, and a backslash is no escape, so that John's and C:\Users survive.
_ARGUMENT = re.compile(
    r"""(["'])(.*?)\1(?!\S)|((?:\\ |\S)+)""" if os.name != "nt" else r"""(["'])(.*?)\1(?!\S)|(\S+)"""
)


def split_arguments(text: str) -> list[str]:
    """Split at spaces outside quotes. Outside Windows, backslash and space is a space, as in a dropped file."""
    found = _ARGUMENT.findall(text)
    return [quoted if quote else bare.replace("\\ ", " ") for quote, quoted, bare in found]


def whole_argument(text: str) -> str:
    """All of the text as one argument, with or without quotes around it."""
    arguments = split_arguments(text)
    return arguments[0] if len(arguments) == 1 else text


def whole_number(text: str, name: str, least: int = 0, most: int = 1_000) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and least <= int(text) <= most):
        raise UsageError(f"{name} cannot be {text!r}.", f"Give a whole number from {least} to {most:,}.")
    return int(text)


def on_or_off(name: str, argument: str, current: bool) -> bool:
    """The state that a switch is to have: the one named, or else the other one."""
    if argument.lower() not in ("", "on", "off"):
        raise UsageError(f"{name} cannot be {argument!r}.", f"Write {name} on, {name} off, or {name} alone to toggle.")
    return argument.lower() == "on" if argument else not current


def take_options(text: str, name: str, with_values: Sequence[str], flags: Sequence[str]) -> tuple[dict[str, str], str]:
    """The known options among the arguments, and the rest as one argument, with any other --word in it."""
    words = split_arguments(text)
    if not {*with_values, *flags} & set(words):
        return {}, whole_argument(text)
    given, rest, remaining = {}, [], iter(words)
    for word in remaining:
        if word in with_values and not (value := next(remaining, "")):
            raise UsageError(f"{word} needs a value.", f"/help {name} shows how.")
        if word in with_values or word in flags:
            given[word] = value if word in with_values else ""
        else:
            rest.append(word)
    return given, " ".join(rest)
