"""A turn's prompt: named slots in a fixed order, fitted to the token budget."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from memorybot.chat.fences import fenced
from memorybot.chat.slots import SLOT_NAMES, Slots
from memorybot.chat.templates import fill, today_in_words
from memorybot.errors import message_too_long
from memorybot.memory.allowance import Allowance
from memorybot.memory.excerpts import speaker_of, without_marks
from memorybot.memory.recall import Excerpt
from memorybot.models.tokens import MESSAGE_OVERHEAD, TokenCounter, request_texts
from memorybot.services.citations import excerpt_texts, number_sources, passage_texts
from memorybot.types import ChatMessage, Message, Passage, Role, Source, ToolSpec

# What each slot may claim of the room that the base prompt and the new message leave. What one does not
# use goes to the others.
_DOCUMENTS_SHARE = 0.35
_RECALL_SHARE = 0.25
_SLOTS_SHARE = 0.3  # is taken first, and the others share what it leaves

_LEFT_OUT = "\n[... left out for length ...]\n"
_GAVE_WAY = "Some passages that came with this message were left out to make room for the lookups."
_TOKENS_AROUND_PINNED = 20
_CUT_OFF = "\n[cut off here]"


@dataclass(frozen=True)
class SlotReport:
    """What one part of the prompt holds, for /why."""

    name: str
    text: str
    sent: int = 1
    dropped: int = 0
    is_shown: bool = False  # /why prints its text


@dataclass(frozen=True)
class Prompt:
    """A request's messages, with what went into them and what was dropped."""

    messages: tuple[ChatMessage, ...]
    slots: tuple[SlotReport, ...]
    sources: tuple[Source, ...]
    dropped: tuple[Passage, ...]
    budget: int
    tools: Sequence[ToolSpec]
    pinned: Sequence[Source]
    # The messages with no retrieved passages, only these of the pinned ones, and perhaps no window: room for lookups.
    shorten: Callable[[Sequence[Source], bool], tuple[ChatMessage, ...]]


class PromptBuilder:
    """Fits a prompt to the budget. Call `fit_slots`, `fit_window`, `pin` and `build`, in this order.

    Only what is pinned, and a long message, can take it past the `usual` budget.
    """

    def __init__(
        self, template: str, message: str, counter: TokenCounter, budget: int, usual: int, tools: Sequence[ToolSpec]
    ) -> None:
        self._template = template
        self._message = message
        self._counter = counter
        self._tools = tools
        self._most = budget
        self._usual = usual
        self._pinned: Sequence[Passage] = ()
        self._remarks: Sequence[str] = ()
        self._on_sample = ""
        self._for_tools = counter.count_request((), tools)
        self._window: list[Message] = []
        self._window_dropped = 0
        self._slots = self._offered = Slots()
        fixed = self._count(self._render([], []))
        self._budget = min(budget, usual if fixed < usual // 2 else fixed + usual // 2)
        self.room = self._budget - fixed
        if self.room < 0:
            raise message_too_long(f"with the base prompt it takes {fixed:,} tokens of {budget:,}")

    def fit_slots(self, slots: Slots) -> Slots:
        """Take as much of the short slots as fits their share. Standing instructions may take all the room.

        Returns what was taken.
        """
        self._offered = slots
        if slots == Slots():
            return slots
        fixed = self._budget - self.room
        for self._slots in slots.shrinking():
            size = self._count(self._render([], [])) - fixed
            if size <= self.room * (1 if self._slots.is_only_instructions else _SLOTS_SHARE):
                self.room -= size
                break
        return self._slots

    def fit_window(
        self, messages: Sequence[Message], documents: Sequence[Passage] | None, conversations: int
    ) -> set[int]:
        """Take the newest messages that fit beside the other slots. Returns the ids of those taken whole.

        Documents that are not known yet are given their whole share.
        """
        shown = [replace(m, text=without_marks(m) + (_CUT_OFF if m.status == "cut" else "")) for m in messages]
        sizes = [self._counter.count_message(message.text) for message in shown]
        for_recall = min(Allowance.of(conversations, self._usual).most_characters / 2, _RECALL_SHARE * self.room)
        for_documents = _DOCUMENTS_SHARE * self.room
        if documents is not None and sum(sizes) > self.room - for_documents - for_recall:
            for_documents = min(self._counter.count(_documents_text(documents)), for_documents)
        room = int(self.room - for_documents - for_recall)
        start = next(start for start in range(len(shown) + 1) if sum(sizes[start:]) <= room)
        while start < len(shown) and shown[start].role != "user":  # some models insist that the user speaks first
            start += 1
        self._window = shown[start:]
        whole = {message.id for message in self._window}
        if not self._window and len(shown) >= 2:
            # A follow-up makes no sense without the last exchange, so that one is shortened instead of dropped.
            for_question = max(room // 2, room - sizes[-1])
            question = self._shorten(shown[-2], for_question)
            answer = self._shorten(shown[-1], room - min(for_question, sizes[-2]))
            self._window = [question, answer] if question and answer else []
        self._window_dropped = len(shown) - len(self._window)
        return whole

    def free_room(self, remarks: Sequence[str]) -> int:
        """The tokens that are left of the whole budget beside these remarks, all of which pinned passages may take."""
        self._remarks = remarks
        return self._most - self._count(self._render([], [])) - _TOKENS_AROUND_PINNED

    def pin(self, passages: Sequence[Passage], remarks: Sequence[str]) -> None:
        """Take passages that no others may push out, and remarks on the sources as far as they fit."""
        if not (passages or remarks):
            return
        self._remarks = ()
        unpinned = self._count(self._render([], []))
        self._pinned, self._remarks = passages, remarks
        while (size := self._count(self._render([], []))) > self._most and (self._pinned or self._remarks):
            self._pinned, self._remarks = self._pinned[:-1], self._remarks if self._pinned else self._remarks[:-1]
        self._budget = min(self._most, self._budget + size - unpinned)
        self.room = min(self.room, self._budget - size)

    def build(self, documents: Sequence[Passage], recalled: Sequence[Excerpt], on_sample: str) -> Prompt:
        """Add as many of the retrieved passages as fit. `on_sample` is said if any of a document is among them."""
        self._on_sample = on_sample
        in_window = {message.id: message.text for message in self._window}
        recalled = [one for one in recalled if one.passage.text not in in_window.get(one.place.message_id, "")]
        offered = [*documents, *(excerpt.passage for excerpt in recalled)]
        kept_documents, excerpts = list(documents), recalled
        messages = self._render(documents, recalled)
        # No token is shorter than a byte, which mostly spares counting the one part that is new.
        if self._count(messages[:-1]) + len(messages[-1].content.encode()) + MESSAGE_OVERHEAD > self._budget:
            kept_documents, excerpts = self._trim(documents, recalled)
            messages = self._render(kept_documents, excerpts)

        sources = number_sources([*self._pinned, *kept_documents], excerpts)
        sent = {source.passage for source in sources}
        window = "\n".join(message.text for message in self._window)
        slots = (
            SlotReport("base prompt", self._template),
            *(
                [SlotReport("lookups", "".join(request_texts((), self._tools)), len(self._tools))]
                if self._tools
                else ()
            ),
            *self._slot_reports("actions", "summary"),
            SlotReport("window", window, len(self._window), self._window_dropped),
            *self._slot_reports("notes", "instructions", "facts"),
            SlotReport(
                "recalled conversations", self._recalled_text(excerpts, 0), len(excerpts), len(recalled) - len(excerpts)
            ),
            *([SlotReport("pointed at", _documents_text(self._pinned), len(self._pinned))] if self._pinned else ()),
            SlotReport(
                "documents", _documents_text(kept_documents), len(kept_documents), len(documents) - len(kept_documents)
            ),
            *self._slot_reports("thought"),
            SlotReport("new message", self._message),
        )
        dropped = tuple(passage for passage in offered if passage not in sent)
        pinned = sources[: len(self._pinned)]

        def shorten(kept: Sequence[Source], has_window: bool) -> tuple[ChatMessage, ...]:
            remarks = [*(self._remarks if len(kept) == len(pinned) else ()), _GAVE_WAY * (len(kept) < len(sources))]
            texts = [text for source in kept for text in passage_texts([source.passage], source.number - 1)]
            return tuple(self._lay_out(fenced("documents", texts), remarks, "", self._window if has_window else []))

        return Prompt(tuple(messages), slots, sources, dropped, self._most, self._tools, pinned, shorten)

    def _slot_reports(self, *fields: str) -> Iterator[SlotReport]:
        for field in fields:
            sent, offered = getattr(self._slots, field), getattr(self._offered, field)
            if offered:
                yield SlotReport(SLOT_NAMES[field], "\n".join(sent), len(sent), len(offered) - len(sent), is_shown=True)

    def _trim(self, documents: Sequence[Passage], recalled: Sequence[Excerpt]) -> tuple[list[Passage], list[Excerpt]]:
        """Drop the lowest-scoring passages, from whichever slot is further over its share, until all fits."""
        # First by each passage's own size, which is quick; then by the size of the whole, which is exact.
        sizes = {one: self._counter.count(one.text) for one in (*documents, *(excerpt.passage for excerpt in recalled))}
        kept_documents = list(documents)
        kept_excerpts = sorted(recalled, key=lambda excerpt: -excerpt.passage.score)
        in_documents = sum(sizes[passage] for passage in documents)
        in_recall = sum(sizes.values()) - in_documents
        while True:
            if in_documents + in_recall <= self.room:
                kept = set(kept_excerpts)
                excerpts = [excerpt for excerpt in recalled if excerpt in kept]
                if self._count(self._render(kept_documents, excerpts)) <= self._budget:
                    return kept_documents, excerpts
            if self._counter.load(wait=1):  # only the estimate may have been too large
                return self._trim(documents, recalled)
            if kept_excerpts and in_recall / _RECALL_SHARE >= in_documents / _DOCUMENTS_SHARE:
                in_recall -= sizes[kept_excerpts.pop().passage]
            elif kept_documents:
                in_documents -= sizes[kept_documents.pop()]
            elif not self._window:
                return [], []
            else:
                self._window_dropped += len(self._window[:2])
                del self._window[:2]

    def _render(self, documents: Sequence[Passage], excerpts: Sequence[Excerpt]) -> list[ChatMessage]:
        remarks = [*self._remarks, self._on_sample if documents else ""]
        documents = [*self._pinned, *documents]
        recalled = self._recalled_text(excerpts, len(documents))
        return self._lay_out(_documents_text(documents), remarks, recalled, self._window)

    def _lay_out(
        self, documents: str, remarks: Sequence[str], recalled: str, window: Sequence[Message]
    ) -> list[ChatMessage]:
        """Lay out the request. The stable slots come first, so that a provider can cache them from turn to turn."""
        values = {
            "date": today_in_words(),
            "history": recalled,
            "context": _paragraphs(documents, fenced("about_the_sources", remarks, "\n")),
            "immediate_history": "\n".join(f"{speaker_of(message)}: {message.text}" for message in window),
        }
        # A slot that the template places itself, as the Node.js memorybot's do, is not sent a second time.
        unplaced = {name: text for name, text in values.items() if f"{{{name}}}" not in self._template}
        system = [fill(self._template, values), f"Today is {values['date']}." if "date" in unplaced else ""]
        window = window if "immediate_history" in unplaced else []
        slots = self._slots
        retrieved = [unplaced.get("history", ""), unplaced.get("context", "")]
        last = [slots.text("notes", "instructions", "facts"), *retrieved, slots.text("thought"), self._message]
        return [
            ChatMessage("system", _paragraphs(*system, slots.text("actions", "summary"))),
            *_taking_turns([*((message.role, message.text) for message in window), ("user", _paragraphs(*last))]),
        ]

    def _count(self, messages: Sequence[ChatMessage]) -> int:
        return self._counter.count_request(messages) + self._for_tools

    def _recalled_text(self, excerpts: Sequence[Excerpt], numbers_taken: int) -> str:
        return fenced("earlier_conversations", excerpt_texts(excerpts, numbers_taken, with_ids=bool(self._tools)))

    def _shorten(self, message: Message, room: int) -> Message | None:
        """The message with as much of its middle left out as it takes."""
        text, keep = message.text, len(message.text) // 2
        while (size := self._counter.count_message(text)) > room:
            keep = int(keep * 0.95 * max(room, 0) / size)
            if keep == 0:
                return None
            text = message.text[:keep] + _LEFT_OUT + message.text[-keep:]
        return replace(message, text=text)


def _taking_turns(said: Sequence[tuple[Role, str]]) -> Iterator[ChatMessage]:
    """Messages in which the sides alternate, the user first. Some chat templates refuse an import's other order."""
    if said[0][0] != "user":
        yield ChatMessage("user", _LEFT_OUT.strip())
    for role, run in groupby(said, key=lambda one: one[0]):
        yield ChatMessage(role, _paragraphs(*(text for _, text in run)))


def _documents_text(documents: Sequence[Passage]) -> str:
    return fenced("documents", passage_texts(documents))


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
