"""Commands that look without asking the model."""

from memorybot.chat.state import ChatState
from memorybot.commands.registry import command, whole_argument
from memorybot.events import Events, Found, Notice, Result, Steps, Table
from memorybot.memory.daily_log import DailyLog, parse_day
from memorybot.text import cite, one_line, storable
from memorybot.types import Passage, Preferences


@command("/search", takes="QUERY", is_open=True)
def search(state: ChatState, argument: str) -> Events:
    """Show the passages that a question would send."""
    # /cc 0 keeps passages out of turns, but whoever types /search wants to see some.
    limit = state.preferences.passages or Preferences.passages
    yield Found(tuple((yield from find_passages(state, whole_argument(argument), limit, memory=False))))


@command("/recall", takes="QUERY", is_open=True)
def recall(state: ChatState, argument: str) -> Events:
    """Show what a question would recall."""
    limit = state.preferences.conversations or Preferences.conversations
    yield Found(tuple((yield from find_passages(state, whole_argument(argument), limit, memory=True))))


@command("/why", is_open=True)
def why(state: ChatState, _: str) -> Events:
    """Show what the last turn sent. Each slot has its tokens, and each passage its score."""
    prompt = state.last_prompt
    if prompt is None:
        yield Result("Nothing has been sent yet.")
        return
    if state.is_owner and state.erasure_before_prompt != state.workspace.memory.last_erasure():  # in another terminal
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
def logs(state: ChatState, argument: str) -> Events:
    """Read or search the daily logs. The default is the latest day."""
    day, _, words = argument.partition("--search")
    yield from read_logs(state.workspace.daily_log, whole_argument(day.strip()), whole_argument(words.strip()))


def find_passages(state: ChatState, text: str, limit: int | None, *, memory: bool) -> Steps[list[Passage]]:
    """What the first turn of a conversation would retrieve."""
    from memorybot.retrieval.query import Query

    query, workspace = Query(storable(text)), state.workspace
    if not query.text.strip():
        return []
    if memory:
        limit = state.preferences.conversations if limit is None else limit
        excerpts = yield from workspace.memory.recall(query, state.scope, state.store_name, limit)
        return [excerpt.passage for excerpt in excerpts]
    if not workspace.stores.has(state.store_name):
        others = f" The stores are: {', '.join(workspace.stores.names())}." if state.is_owner else ""
        yield Notice(f"There is no store {state.store_name}.{others}")
        return []
    return (yield from state.search_documents(query, state.preferences.passages if limit is None else limit))


def read_logs(log: DailyLog, day: str, words: str) -> Events:
    known = log.days()
    days = [parse_day(day)] if day else known if words else known[-1:]
    entries = list(log.search(words, days))
    if entries:
        yield Result("".join(entries).rstrip())
    elif words:
        yield Notice("No exchange in the logs holds those words.")
    else:
        yield Notice(
            f"There is no log for {days[0]}. The latest is {known[-1]}." if known else "There are no logs yet."
        )
