"""Commands that show passages, recalled conversations, the last prompt and the logs, without asking the model."""

import json

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import take_options, whole_argument
from memorybot.commands.registry import command
from memorybot.errors import UsageError
from memorybot.events import Events, Found, Result, Table
from memorybot.services.search import SearchOptions, find_passages, read_logs
from memorybot.text import cite, one_line
from memorybot.types import Preferences, ToolCall


@command("/search", takes="[--source SOURCE] [--exact] QUERY", is_open=True)
def search(state: SessionState, argument: str) -> Events:
    """Show the passages that a question would send. --exact lists every source that holds the phrase."""
    given, text = take_options(argument, "/search", ("--source",), ("--exact",))
    if given and not state.user.has_lookups:
        raise UsageError("--source and --exact are only for the owner.", "Search without them.")
    if not text:
        raise UsageError("/search needs a query.", "Write it after the options.")
    # /cc 0 keeps passages out of turns, but whoever types /search wants to see some.
    limit = state.user.preferences.passages or Preferences.passages
    yield from _find(state, text, limit, SearchOptions(source=given.get("--source", ""), exact="--exact" in given))


@command("/recall", takes="[--since DAY] [--until DAY] [--exact] [QUERY]", is_open=True)
def recall(state: SessionState, argument: str) -> Events:
    """Show what a question would recall. With days and no query, it lists their conversations."""
    given, text = take_options(argument, "/recall", ("--since", "--until"), ("--exact",))
    if not (text or given):
        raise UsageError("/recall needs an argument.", "Write /recall QUERY, or /recall --since DAY.")
    options = SearchOptions(True, "", "--exact" in given, given.get("--since", ""), given.get("--until", ""))
    yield from _find(state, text, state.user.preferences.conversations or Preferences.conversations, options)


@command("/why", is_open=True)
def why(state: SessionState, _: str) -> Events:
    """Show what the last turn sent. Each slot has its tokens, each lookup its size, and each passage its score."""
    prompt = state.last_turn.prompt
    if prompt is None:
        was_summary = state.last_turn.requests
        yield Result(
            "The last answer is a summary of one whole source." if was_summary else "Nothing has been sent yet."
        )
        return
    if state.user.is_owner and state.last_turn.erasure != state.workspace.memory.last_erasure():  # in another terminal
        yield Result("Something was erased since the last turn, which may have quoted it. /why shows the next one.")
        return
    counter = state.workspace.tokens
    counter.load(wait=1)
    slots = [(s.name, f"{counter.count(s.text):,}", str(s.sent), str(s.dropped or "")) for s in prompt.slots]
    yield Table(("slot", "tokens", "sent", "dropped"), tuple(slots))
    total = counter.count_request(prompt.messages, prompt.tools)
    method = "counted by tiktoken" if counter.is_exact else "estimated on the high side"
    yield Result(f"In all {total:,} tokens of {prompt.budget:,}, {method}.")
    for slot in prompt.slots:
        if slot.is_shown and slot.text:
            yield Result(f"{slot.name.capitalize()}:\n{slot.text}")
    if lookups := state.last_turn.lookups:
        calls = [(one.call.name, _arguments(one.call), one.error or f"{one.tokens:,} tokens") for one in lookups]
        yield Table(("lookup", "arguments", "result"), tuple(calls))
    passages = [(f"[{source.number}]", source.passage) for source in state.last_turn.sources or prompt.sources]
    passages += [("dropped", passage) for passage in prompt.dropped]
    if passages:
        rows = [(mark, f"{passage.score:.2f}", cite(passage), one_line(passage.text, 60)) for mark, passage in passages]
        yield Table(("", "score", "source", "text"), tuple(rows))


@command("/logs", takes="[DAY] [--search WORDS]")
def logs(state: SessionState, argument: str) -> Events:
    """Read or search the daily logs. The default is the latest day."""
    day, _, words = argument.partition("--search")
    yield from read_logs(state.workspace.daily_log, whole_argument(day.strip()), whole_argument(words.strip()))


def _arguments(call: ToolCall) -> str:
    """A call's arguments for a person to read, such as its SQL without JSON's escapes."""
    try:
        return "; ".join(f"{name}: {value}" for name, value in json.loads(call.arguments).items())
    except (ValueError, AttributeError, RecursionError):
        return one_line(call.arguments, 200)


def _find(state: SessionState, text: str, limit: int, options: SearchOptions) -> Events:
    user = state.user
    found = yield from find_passages(state.workspace, user.id, user.store_name, text, limit, options, state.library)
    yield Found(tuple(found))
