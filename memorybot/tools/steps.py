"""A tool, and what it can come back with: a report, a question, or a write to confirm."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from memorybot.dialog import Matcher
from memorybot.models.schemas import Schema


@dataclass(frozen=True)
class Write:
    """A change in the world. It runs once, after a yes, and returns its report."""

    question: str
    run: Callable[[], str]


@dataclass(frozen=True)
class Ask:
    """A question for what the request lacks. `then` gets the reply's match, and must not block or change anything."""

    question: str
    matcher: Matcher
    then: Callable[[Any], "Ask | Write"]
    choices: tuple[str, ...] = ()
    known: Any = None  # a match that the request held already: then it is not asked for, but can still be changed


Step = str | Ask | Write


@dataclass(frozen=True)
class Tool:
    """Something that the bot can do besides talk, once the decider has chosen it."""

    name: str
    purpose: str  # one line, by which the decider chooses it
    schema: type[BaseModel] | Schema  # of the order into which its sub-agent turns a request
    act: Callable[[Any], Step]  # carries out an order (that model, or a dict), or raises a MemorybotError
    prompt: str = ""  # of its sub-agent, unless there is a prompts/<name>.md
    deadline: float = 20  # seconds for the order and `act` together, and again for a write
