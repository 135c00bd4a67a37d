"""The rounds of a turn: the prompt, then the model's lookups and their results, kept within the budget."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memorybot.chat.fences import fenced
from memorybot.chat.last_turn import LookupReport
from memorybot.chat.prompt import Prompt
from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Events, Notice, Progress
from memorybot.services.lookups.context import LookupContext, LookupResult
from memorybot.services.lookups.registry import Lookup, run_call
from memorybot.text import one_line
from memorybot.types import OWNER, ChatMessage, Source, ToolCall, ToolSpec

_TURN_BUDGETS = 4  # a turn's requests together take at most so many times MAX_PROMPT_TOKENS
_CALLS_PER_ROUND = 12
_LARGEST_RESULT = 20_000  # tokens; a model that wants more reads on
_SMALLEST_RESULT = 500  # to give a result less than that, the window gives way too
_LEFT_OUT = "[This result was left out to make room. Look it up again if you need it.]"
_LAST_ROUND = "\n\nThere are no more lookups in this turn. Answer with what you have, and say what is missing."


@dataclass
class _Entry:
    """A message after the prompt: the model's calls, or one result."""

    round: int
    message: ChatMessage
    sources: Sequence[Source] = ()

    @property
    def is_result(self) -> bool:
        return self.message.role == "tool" and self.message.content != _LEFT_OUT

    def left_out(self) -> "_Entry":
        return _Entry(self.round, replace(self.message, content=_LEFT_OUT)) if self.is_result else self


class Rounds:
    """What a turn's next request holds. Each round adds calls and their results, and the oldest text gives way."""

    def __init__(self, prompt: Prompt, lookups: Sequence[Lookup], context: LookupContext) -> None:
        self.sources = list(prompt.sources)  # all that were sent so far
        self.reports: list[LookupReport] = []
        self.tools: Sequence[ToolSpec] = prompt.tools  # that the next request offers
        self.prompt = prompt
        self._lookups = lookups
        self._context = context
        self._counter = context.workspace.tokens
        self._opening = prompt.messages
        self._pinned = list(prompt.pinned)  # those that the opening still has
        self._has_window = True
        self._entries: list[_Entry] = []
        self._round = self._spent = 0

    @property
    def messages(self) -> list[ChatMessage]:
        *earlier, last = *self._opening, *(entry.message for entry in self._entries)
        return [
            *earlier,
            replace(last, content=last.content + _LAST_ROUND) if self._entries and not self.tools else last,
        ]

    @property
    def has_looked_up(self) -> bool:
        return self._round > 0

    def look_up(self, reply: ChatMessage) -> Events:
        """Run the calls of a reply, and make the next request fit. That offers no tools if it has to be the last."""
        settings, budget = self._context.workspace.settings, self.prompt.budget
        self._counter.load(wait=1)
        self._spent += self._size(self._opening, self._entries)
        self._round += 1
        self._entries.append(_Entry(self._round, reply))
        room = self._room_for(reply.tool_calls)
        for number, call in enumerate(reply.tool_calls):
            calls_left = min(len(reply.tool_calls), _CALLS_PER_ROUND) - number
            yield from self._run(call, min(room // calls_left, _LARGEST_RESULT) if calls_left > 0 else None)
            room -= self.reports[-1].tokens
        was_whole = len(self._pinned) == len(self.prompt.pinned)
        while self._entries and (excess := self._size(self._opening, self._entries) - budget) > 0:
            self._give_way(excess)
        if was_whole and len(self._pinned) < len(self.prompt.pinned):
            yield Notice("Some of what you pointed at was left out, to make room for what was looked up.", quiet=True)
        # A whole budget stays in reserve for the request that has to answer.
        left = _TURN_BUDGETS * settings.max_prompt_tokens - self._spent - self._size(self._opening, self._entries)
        if self._round >= settings.lookups or left < budget or not self._entries:
            self.tools = ()

    def _run(self, call: ToolCall, room: int | None) -> Events:
        """Add a call's result. That of a wrong call is its cause, so that the model can do better."""
        seen = [*self.prompt.sources] if self._opening is self.prompt.messages else [*self._pinned]
        seen += [source for entry in self._entries for source in entry.sources]
        error = ""
        self.reports.append(LookupReport(call, 0, "stopped"))  # unless it ends
        yield Progress("Looking it up")
        try:
            if room is None:
                raise UsageError(f"A round takes {_CALLS_PER_ROUND} lookups at most.", "Ask for this one again.")
            result = yield from run_call(self._lookups, replace(self._context, tokens=room, seen=seen), call)
        except MemorybotError as failure:
            is_shown = self._context.user == OWNER or isinstance(failure, UsageError)  # others name the host's paths
            error = one_line(str(failure), 1_000) if is_shown else "The store cannot be read just now."
            result = LookupResult(f"Error: {error}")
            yield Notice(f"A lookup failed. {one_line(error, 200)}", quiet=True)
        taken = self.sources[-1].number if self.sources else 0
        message = ChatMessage("tool", fenced("lookup_result", [result.text(taken)]), tool_call_id=call.id)
        self._entries.append(_Entry(self._round, message, result.sources(taken)))
        self.sources += result.sources(taken)
        self.reports[-1] = LookupReport(call, self._counter.count(message.content), error)

    def _room_for(self, calls: Sequence[ToolCall]) -> int:
        """The tokens for a round's results: those that are free, or up to half the budget if older text gives way."""
        prompt, budget = self.prompt, self.prompt.budget
        coming = [_Entry(self._round, ChatMessage("tool", _LEFT_OUT, tool_call_id=call.id)) for call in calls]
        free = budget - self._size(self._opening, [*self._entries, *coming])
        bare = [*(entry.left_out() for entry in self._entries), *coming]
        if (most := budget - self._size(prompt.shorten((), self._has_window), bare)) < _SMALLEST_RESULT * len(calls):
            most = budget - self._size(prompt.shorten((), False), bare)
        return max(free, min(most, budget // 2))

    def _give_way(self, excess: int) -> None:
        """Drop the next thing in line, of which `excess` tokens are too many.

        The order is: what the first search found, older results, what was pointed at, the window, older calls, and
        this round's results.
        """
        entries = self._entries
        results = [at for at, entry in enumerate(entries) if entry.is_result]
        if self._opening is self.prompt.messages:
            self._shorten_opening()
        elif results and entries[results[0]].round < self._round:
            entries[results[0]] = entries[results[0]].left_out()
        elif self._pinned:
            self._unpin(excess)
            self._shorten_opening()
        elif self._has_window:
            self._has_window = False
            self._shorten_opening()
        elif entries[0].round < self._round:
            self._entries = [entry for entry in entries if entry.round != entries[0].round]
        elif results:
            entries[results[-1]] = entries[results[-1]].left_out()
        else:  # the calls alone are too long, so the model answers from the prompt
            self._opening, self._pinned, self._entries = self.prompt.messages, list(self.prompt.pinned), []

    def _shorten_opening(self) -> None:
        self._opening = self.prompt.shorten(self._pinned, self._has_window)

    def _unpin(self, tokens: int) -> None:
        """Drop so many tokens of what was pointed at, from the end of whichever source has most passages."""
        while tokens > 0 and self._pinned:
            longest = Counter(one.passage.source for one in self._pinned).most_common(1)[0][0]
            last = max(at for at, one in enumerate(self._pinned) if one.passage.source == longest)
            tokens -= self._counter.count_message(self._pinned.pop(last).passage.text)

    def _size(self, opening: Sequence[ChatMessage], entries: Sequence[_Entry]) -> int:
        messages = [*opening, *(entry.message for entry in entries)]
        return self._counter.count_request(messages, self.prompt.tools) + self._counter.count(_LAST_ROUND)
