"""Commands that show passages, recalled conversations, the last prompt and the logs, without asking the model."""

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import whole_argument
from memorybot.commands.registry import command
from memorybot.events import Events, Found, Result, Table
from memorybot.services.search import find_passages, read_logs
from memorybot.text import cite, one_line
from memorybot.types import Preferences


@command("/search", takes="QUERY", is_open=True)
def search(state: SessionState, argument: str) -> Events:
    """Show the passages that a question would send."""
    # /cc 0 keeps passages out of turns, but whoever types /search wants to see some.
    limit = state.user.preferences.passages or Preferences.passages
    yield from _find(state, argument, limit, memory=False)


@command("/recall", takes="QUERY", is_open=True)
def recall(state: SessionState, argument: str) -> Events:
    """Show what a question would recall."""
    limit = state.user.preferences.conversations or Preferences.conversations
    yield from _find(state, argument, limit, memory=True)


@command("/why", is_open=True)
def why(state: SessionState, _: str) -> Events:
    """Show what the last turn sent. Each slot has its tokens, and each passage its score."""
    prompt = state.last_turn.prompt
    if prompt is None:
        yield Result("Nothing has been sent yet.")
        return
    if state.user.is_owner and state.last_turn.erasure != state.workspace.memory.last_erasure():  # in another terminal
        yield Result("Something was erased since the last turn, which may have quoted it. /why shows the next one.")
        return
    counter = state.workspace.tokens
    counter.load(wait=1)
    slots = [(s.name, f"{counter.count(s.text):,}", str(s.sent), str(s.dropped or "")) for s in prompt.slots]
    yield Table(("slot", "tokens", "sent", "dropped"), tuple(slots))
    total = counter.count_request(prompt.messages)
    method = "counted by tiktoken" if counter.is_exact else "estimated on the high side"
    yield Result(f"In all {total:,} tokens of {prompt.budget:,}, {method}.")
    for slot in prompt.slots:
        if slot.is_shown and slot.text:
            yield Result(f"{slot.name.capitalize()}:\n{slot.text}")
    passages = [(f"[{source.number}]", source.passage) for source in prompt.sources]
    passages += [("dropped", passage) for passage in prompt.dropped]
    if passages:
        rows = [(mark, f"{passage.score:.2f}", cite(passage), one_line(passage.text, 60)) for mark, passage in passages]
        yield Table(("", "score", "source", "text"), tuple(rows))


@command("/logs", takes="[DAY] [--search WORDS]")
def logs(state: SessionState, argument: str) -> Events:
    """Read or search the daily logs. The default is the latest day."""
    day, _, words = argument.partition("--search")
    yield from read_logs(state.workspace.daily_log, whole_argument(day.strip()), whole_argument(words.strip()))


def _find(state: SessionState, argument: str, limit: int, *, memory: bool) -> Events:
    text = whole_argument(argument)
    found = yield from find_passages(state.workspace, state.user.id, state.user.store_name, text, limit, memory=memory)
    yield Found(tuple(found))
