"""Puts an exchange into the memory and the daily log."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memorybot.chat.state import ChatState
from memorybot.memory.excerpts import cited_numbers
from memorybot.types import Message, Source


def record(
    state: ChatState, question: Message, text: str, sent: Sequence[Source] = (), is_cut: bool = False, replaces: int = 0
) -> tuple[Source, ...]:
    """Returns the sources, each marked with whether the answer cites it. `replaces` is the id of an older answer."""
    cited = cited_numbers(text)
    sources = tuple(replace(source, cited=source.number in cited) for source in sent)
    answer = Message(
        "assistant",
        text,
        datetime.now().astimezone(),
        status="cut" if is_cut else "whole",
        source_count=sent[-1].number if sent else 0,
    )
    conversations = state.workspace.memory.conversations
    try:
        if replaces:
            conversations.answer_again(state.conversation, replaces, answer)
        else:
            conversations.append(state.conversation, [question, answer])
        state.unanswered = ""
    finally:
        if state.is_owner:  # the logs are the owner's to read
            state.workspace.chat_log.append(state.store_name, question, answer, sources)
    return sources
