"""Collects what a turn sends, and fits it into a prompt."""

from memorybot.chat.prompt import Prompt, PromptBuilder
from memorybot.chat.slots import Slots
from memorybot.chat.state import ChatState
from memorybot.chat.templates import base_template
from memorybot.chat.thinking import think
from memorybot.chat.tool_use import act
from memorybot.events import Steps
from memorybot.ingest.split import PASSAGE_BYTES
from memorybot.memory.excerpts import date_in_words
from memorybot.memory.recall import CHARACTERS_PER_CONVERSATION
from memorybot.retrieval.query import Query
from memorybot.tools import configured_tools
from memorybot.types import Message

_SUBJECT_MESSAGES = 10  # how far back a follow-up looks for its subject


def gather(state: ChatState, question: Message, old_answer_id: int) -> Steps[Prompt | None]:
    """None if a tool asks the user something instead.

    When a recorded question is answered again, neither it nor its old answer is part of the past.
    """
    workspace, settings, preferences = state.workspace, state.workspace.settings, state.preferences
    memory, scope = workspace.memory, state.scope
    left_out = {question.id, old_answer_id}
    window_size = settings.window_messages if preferences.window else 0
    last = memory.conversations.last_messages(state.conversation, max(window_size, _SUBJECT_MESSAGES) + 2)
    earlier = [message for message in last if message.id not in left_out]
    window = earlier[-window_size:] if window_size else []

    template, budget = base_template(settings), workspace.models.prompt_budget(settings.max_answer_tokens)
    # Generous for English. If it is not enough, the builder loads the vocabulary before it drops anything.
    for_retrieval = (
        preferences.passages * PASSAGE_BYTES + preferences.conversations * CHARACTERS_PER_CONVERSATION
    ) // 2
    known = "\n".join([template, question.text, *(message.text for message in window)])
    workspace.tokens.load_if_tight(known, budget - for_retrieval)
    builder = PromptBuilder(template, question.text, workspace.tokens, budget)

    query = Query.in_conversation(question.text, earlier)
    facts = yield from memory.facts.relevant(query, scope)
    summary = memory.summaries.get(state.conversation)
    tools = configured_tools(settings) if state.is_owner and not query.is_small_talk else []
    thought = ""
    if preferences.think:
        # The decider reads the thought, so piped text would reach it that way.
        thought = yield from think(state, question, window, facts, own_words_only=bool(tools))
    failure = (yield from act(state, tools, question, window, thought, old_answer_id)) if tools else ""
    if failure is None:
        return None
    documents = yield from state.search_documents(query, preferences.passages)
    builder.fit_briefing(
        Slots(
            notes=summary.notes,
            summary=(summary.text,) if summary.text and preferences.window else (),
            thought=(thought,) if thought else (),
            facts=tuple(f"{fact} (said on {date_in_words(fact.time)})" for fact in facts if not fact.standing),
            actions=tuple(line for action in (failure, *state.actions) for line in action.splitlines()),
            instructions=tuple(str(fact) for fact in facts if fact.standing),
        )
    )
    in_window = builder.fit_window(window, documents, preferences.conversations)
    recalled = yield from memory.recall(query, scope, state.store_name, preferences.conversations, in_window | left_out)
    return builder.build(documents, recalled)
