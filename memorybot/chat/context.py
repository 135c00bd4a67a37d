"""Gathers what a turn sends: the window, facts, passages and recalled conversations."""

from collections.abc import Sequence

from memorybot.chat.prompt import Prompt, PromptBuilder
from memorybot.chat.slots import Slots
from memorybot.chat.templates import base_template
from memorybot.chat.user import CurrentUser
from memorybot.events import Events, Steps
from memorybot.ingest.split import PASSAGE_BYTES
from memorybot.memory.excerpts import date_in_words
from memorybot.memory.recall import CHARACTERS_PER_CONVERSATION
from memorybot.retrieval.query import Query
from memorybot.services.search import recall_conversations, search_documents
from memorybot.tools import configured_tools
from memorybot.types import Fact, Message
from memorybot.workspace import Workspace

_SUBJECT_MESSAGES = 10  # how far back a follow-up looks for its subject


class TurnContext:
    """The context of one question. If it is answered again, neither it nor the answer it `replaces` is past."""

    def __init__(self, workspace: Workspace, user: CurrentUser, question: Message, replaces: int) -> None:
        self._workspace = workspace
        self._user = user
        self._scope = user.scope
        self._excluded = {question.id, replaces}
        window_size = workspace.settings.window_messages if user.preferences.window else 0
        last = workspace.memory.conversations.last_messages(user.conversation, max(window_size, _SUBJECT_MESSAGES) + 2)
        earlier = [message for message in last if message.id not in self._excluded]

        self.question = question
        self.window = earlier[-window_size:] if window_size else []
        self._builder = self._start_prompt()  # early, so that a message that is too long costs no request
        self.query = Query.in_conversation(question.text, earlier)
        self.tools = configured_tools(workspace.settings) if user.is_owner and not self.query.is_small_talk else []
        self.facts: list[Fact] = []

    def find_facts(self) -> Events:
        facts = self._workspace.memory.facts
        yield from facts.embed_new(self.query, self._scope)
        self.facts = yield from facts.relevant(self.query, self._scope)

    def build_prompt(self, thought: str, actions: Sequence[str]) -> Steps[Prompt]:
        """Search the documents and the memory, and fit everything into the budget."""
        workspace, user, preferences, builder = self._workspace, self._user, self._user.preferences, self._builder
        summary = workspace.memory.summaries.get(user.conversation)
        documents = yield from search_documents(workspace, user.id, user.store_name, self.query, preferences.passages)
        builder.fit_slots(
            Slots(
                notes=summary.notes,
                summary=(summary.text,) if summary.text and preferences.window else (),
                thought=(thought,) if thought else (),
                facts=tuple(f"{one} (said on {date_in_words(one.time)})" for one in self.facts if not one.standing),
                actions=tuple(line for action in actions for line in action.splitlines()),
                instructions=tuple(str(fact) for fact in self.facts if fact.standing),
            )
        )
        sent = builder.fit_window(self.window, documents, preferences.conversations) | self._excluded
        recalled = yield from recall_conversations(
            workspace, self._scope, user.store_name, self.query, preferences.conversations, sent
        )
        return builder.build(documents, recalled)

    def _start_prompt(self) -> PromptBuilder:
        workspace, preferences = self._workspace, self._user.preferences
        template = base_template(workspace.settings)
        budget = workspace.models.prompt_budget(workspace.settings.max_answer_tokens)
        # Generous for English. If it is not enough, the builder loads the vocabulary before it drops anything.
        retrieved = preferences.passages * PASSAGE_BYTES + preferences.conversations * CHARACTERS_PER_CONVERSATION
        known = "\n".join([template, self.question.text, *(message.text for message in self.window)])
        workspace.tokens.load_if_tight(known, budget - retrieved // 2)
        return PromptBuilder(template, self.question.text, workspace.tokens, budget)
