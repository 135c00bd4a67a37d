"""Gathers what a turn sends: the window, facts, what is pointed at, passages and recalled conversations."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

from memorybot.chat.pointing import Pointed, best_of_each, point
from memorybot.chat.prompt import Prompt, PromptBuilder
from memorybot.chat.rounds import Rounds
from memorybot.chat.searches import Searches
from memorybot.chat.slots import Slots
from memorybot.chat.state import SessionState
from memorybot.chat.templates import base_template
from memorybot.chat.unchecked import best_passages
from memorybot.documents.document import parse_location
from memorybot.documents.library import Library
from memorybot.documents.mentions import Mention, find_mentions, may_mention
from memorybot.documents.reading import READ_SCORE
from memorybot.errors import UsageError
from memorybot.events import Events, Notice, Steps
from memorybot.ingest.split import PASSAGE_BYTES
from memorybot.memory.allowance import Allowance
from memorybot.memory.citations import Citations
from memorybot.memory.excerpts import clock_remark, date_in_words
from memorybot.memory.facts import said_by
from memorybot.models.tokens import request_texts
from memorybot.retrieval.query import Query
from memorybot.services.lookups.context import LookupContext
from memorybot.services.lookups.registry import ON_DOCUMENTS, ON_MEMORY, Lookup
from memorybot.text import cite, count, some_of
from memorybot.tools import configured_tools
from memorybot.types import Fact, Message, Passage

_SUBJECT_MESSAGES = 10  # how far back a follow-up looks for its subject
_LEAST_ROOM_FOR_LOOKUPS = 500  # tokens; with less, their results would not fit
_WITH_LOOKUPS = "Unless they hold the whole answer, or it needs no document, reply with a tool call and no text."
_WITHOUT_LOOKUPS = "If a question needs a count, a total or a whole text, say so, and do not work it out from them."
_NO_ANSWER = "(No answer: that turn failed or was stopped.)"
_EARLIER_FILES_SHARE = 0.3  # of the usual budget, for files that were attached in an earlier turn


class TurnContext:
    """The context of one question. If it is answered again, neither it nor the answer it `replaces` is past."""

    def __init__(self, state: SessionState, question: Message, replaces: int, *, is_sent: bool = True) -> None:
        self._state, self._workspace, self._user = state, state.workspace, state.user
        self._excluded = {question.id, replaces}
        settings = state.workspace.settings
        window_size = settings.window_messages if state.user.preferences.window else 0
        last = state.last_messages(max(window_size, _SUBJECT_MESSAGES) + 2)
        earlier = _earlier(last, self._excluded, settings.usual_prompt_tokens)
        self._last_citations = Citations.of_last(earlier)
        self._attached = Citations.of_last(last).files if replaces else self._last_citations.files
        self._said: set[str] = set()

        self.question = question
        self.replaces = replaces
        self.window = _with_missing_answers(earlier)[-window_size:] if window_size else []
        self._builder, self._lookups = self._start_prompt()  # early, so that too long a message costs no request
        query = Query.in_conversation(question.text, earlier[-_SUBJECT_MESSAGES:], state.last_turn.vectors)
        self.query = replace(query, is_sent=is_sent)
        state.last_turn.vectors = self.query.vectors
        self.tools = configured_tools(settings) if state.user.is_owner and not self.query.is_wordless else []
        self.facts: list[Fact] = []
        self.best_passages: tuple[Passage, ...] = ()  # only for the small model

    def find_facts(self) -> Events:
        if not self._state.uses_memory:
            return
        facts = self._workspace.memory.facts
        yield from facts.embed_new(self.query, self._user.scope)
        self.facts = yield from facts.relevant(self.query, self._user.scope)

    def start_over(self) -> None:
        """Get ready to build the prompt again, now that the model's server has refused tools."""
        self._builder, self._lookups = self._start_prompt()

    def first_round(self, thought: str, actions: Sequence[str]) -> Steps[Rounds]:
        """Search the documents and the memory, and fit everything into the first request."""
        workspace, user, builder = self._workspace, self._user, self._builder
        yield from self._state.files.restore(self._attached)
        library = self._state.library()
        slots = self._slots(thought, actions)
        notice = slots.notice_of_instructions(len(builder.fit_slots(slots).instructions))
        if notice and notice not in self._said:
            self._said.add(notice)
            yield Notice(notice)
        documents, recalled, sent, _ = yield from self._searches(library).run()
        mentions, found = self._mentions(library), documents
        pointed = yield from self._pointed_at(library, mentions)
        builder.pin(pointed.passages, pointed.remarks)
        documents = [one for one in documents if one.source not in {passage.source for passage in pointed.passages}]
        if workspace.settings.has_small_model and mentions and pointed.passages:
            found = (yield from best_of_each(library, mentions, self.query)) or pointed.passages
            self.best_passages = best_passages(self.question.text, found, ())
        elif workspace.settings.has_small_model:
            self.best_passages = best_passages(self.question.text, found, recalled)
        prompt: Prompt = builder.build(documents, recalled, self._on_sample(library, documents) if documents else "")
        context = LookupContext(workspace, user.id, library, seen_messages=sent, is_announced=True)
        return Rounds(prompt, self._lookups, context)

    def search_ahead(self) -> Steps[bool]:
        """Take the steps up to the searches, for a message that is still being typed. See `Searches.run_ahead`."""
        yield from self.find_facts()
        self._builder.fit_slots(self._slots("", self._state.last_turn.actions))
        return (yield from self._searches(self._state.library()).run_ahead())

    def _searches(self, library: Library) -> Searches:
        def fit_window(documents: Sequence[Passage] | None) -> set[int]:
            conversations = self._user.preferences.conversations
            return self._builder.fit_window(self.window, documents, conversations) | self._excluded

        return Searches(self._state, library, self.query, fit_window)

    def _slots(self, thought: str, actions: Sequence[str]) -> Slots:
        summary = self._workspace.memory.summaries.get(self._user.conversation)
        standing = [fact for fact in self.facts if fact.standing]
        return Slots(
            notes=summary.notes if self._state.uses_memory else (),
            summary=(summary.text,) if summary.text and self._user.preferences.window else (),
            thought=(thought,) if thought else (),
            facts=tuple(_dated(one) for one in self.facts if not one.standing),
            actions=tuple(line for action in actions for line in action.splitlines()),
            # Of two that contradict each other, the dates show which is the later.
            instructions=tuple(_dated(fact) if len(standing) > 1 else str(fact) for fact in standing),
        )

    def _mentions(self, library: Library) -> list[Mention]:
        """The files that come with the message, and the sources that it names."""
        files, message = self._state.files, self.question.own_words
        mentions = [_mention_of(library, key) for key in files.new]
        if self._user.has_lookups and may_mention(message):
            found = find_mentions(message, library.catalog, files.aliases)
            mentions += [one for one in found if one.sources and (one.has_at_sign or self._user.preferences.passages)]
        return mentions

    def _pointed_at(self, library: Library, mentions: Sequence[Mention]) -> Steps[Pointed]:
        """What the message points at, or else some of the files that an earlier one attached."""
        files, counter, remarks = self._state.files, self._workspace.tokens, self._on_last_sources()
        if mentions:
            pointed = yield from point(library, mentions, self.query, self._builder.free_room(remarks), counter)
        elif files.paths and not self.query.is_wordless:
            share = int(_EARLIER_FILES_SHARE * self._workspace.settings.usual_prompt_tokens)
            earlier = [_mention_of(library, path) for path in files.paths]
            pointed = yield from point(
                library, earlier, self.query, min(share, self._builder.free_room(remarks)), counter
            )
            pointed.notices.clear()
        else:
            pointed = Pointed()
        yield from (Notice(text) for text in pointed.notices if text not in self._said)
        self._said.update(pointed.notices)
        pointed.remarks += remarks
        return pointed

    def _on_last_sources(self) -> list[str]:
        """A remark on the documents that the last answer used, which a follow-up may ask about."""
        if not (self.window and self._user.preferences.passages):
            return []
        given = [source for source in self._last_citations.sources if source.passage.kind == "document"]
        used = [one for one in given if one.cited] or [one for one in given if one.passage.score >= READ_SCORE]
        places = some_of(list(dict.fromkeys(f"({cite(source.passage)})" for source in used)), 6)
        return [f"Your last answer used {places}."] if used else []

    def _on_sample(self, library: Library, passages: Sequence[Passage]) -> str:
        """A remark that the passages are a sample. It stands beside the question, where a model heeds it best.

        The built-in models tend to repeat it instead of answering, so they get it only with part of a table.
        """
        size = count(len(library.catalog), "source") if self._user.has_lookups else "documents"
        sample = f"The passages that were searched for are only a sample of the user's {size}."
        tables = dict.fromkeys(
            one.name for one in passages if one.goes_on and parse_location(one.location, "").unit == "row"
        )
        if not self._lookups:
            return f"{sample} {_WITHOUT_LOOKUPS}" if tables or not self._workspace.settings.has_small_model else ""
        more_rows = [f"{name} has more rows than these: for a total or a count, call query_table." for name in tables]
        return " ".join([sample, *more_rows, _WITH_LOOKUPS])

    def _start_prompt(self) -> tuple[PromptBuilder, Sequence[Lookup]]:
        """Begin the prompt, with the lookups if they are on and there is room for them."""
        workspace, user, preferences = self._workspace, self._user, self._user.preferences
        if workspace.settings.lookups and workspace.models.takes_tools and user.has_lookups:
            lookups = [*ON_DOCUMENTS * bool(preferences.passages), *ON_MEMORY * bool(preferences.conversations)]
            with suppress(UsageError):
                if lookups and (builder := self._builder_with(lookups)).room >= _LEAST_ROOM_FOR_LOOKUPS:
                    return builder, lookups
        return self._builder_with(()), ()

    def _builder_with(self, lookups: Sequence[Lookup]) -> PromptBuilder:
        workspace, settings, preferences = self._workspace, self._workspace.settings, self._user.preferences
        template, tools = base_template(settings, bool(lookups)), [lookup.spec for lookup in lookups]
        budget = workspace.models.prompt_budget(settings.max_answer_tokens)
        usual = min(budget, settings.usual_prompt_tokens)
        # Generous for English. If it is not enough, the builder loads the vocabulary before it drops anything.
        retrieved = preferences.passages * PASSAGE_BYTES + Allowance.of(preferences.conversations, usual).characters
        known = [template, self.question.text, *(message.text for message in self.window), *request_texts((), tools)]
        workspace.tokens.load_if_tight("\n".join(known), usual - retrieved // 2)
        return PromptBuilder(template, self.question.text, workspace.tokens, budget, usual, tools)


def _earlier(last: Sequence[Message], excluded: set[int], longest: int) -> list[Message]:
    """The messages that a turn follows on.

    An unanswered one may itself be why its request failed, and must not fail the later ones too. So it is left out if
    it is long, or if the message after it got no answer either.
    """

    def may_be_cause(message: Message, after: Message | None) -> bool:
        failed_again = after is not None and after.status == "unanswered"
        return message.status == "unanswered" and (failed_again or len(message.text) > longest)

    return [
        one for one, after in zip_longest(last, last[1:]) if one.id not in excluded and not may_be_cause(one, after)
    ]


def _with_missing_answers(messages: Sequence[Message]) -> list[Message]:
    """Put a remark in the place of each answer that never came, so that the roles take turns."""
    window = []
    for message in messages:
        window.append(message)
        if message.status == "unanswered":
            window.append(Message("assistant", _NO_ANSWER, message.time))
    return window


def _dated(fact: Fact) -> str:
    return f"{fact} ({said_by(fact)} on {date_in_words(fact.time)}{clock_remark(fact)})"


def _mention_of(library: Library, key: str) -> Mention:
    return Mention("", key, "", library.catalog.named(key), has_at_sign=True)
