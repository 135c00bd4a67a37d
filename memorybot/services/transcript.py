"""A conversation's messages with their sources, read from the record for showing."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from memorybot.memory.citations import Citations
from memorybot.services.opening import still_stored
from memorybot.types import Conversation, Message, Passage, Source
from memorybot.workspace import Workspace


@dataclass(frozen=True)
class TranscriptEntry:
    message: Message
    sources: tuple[Source, ...] = ()  # a document's passage that has changed or gone since has no text
    is_unchecked: bool = False


def read_transcript(
    workspace: Workspace, conversation: Conversation, messages: Sequence[Message]
) -> list[TranscriptEntry]:
    """Give each message its sources, with their text. Recalled words that have been erased are left out."""
    citations = [Citations.of_last([message]) for message in messages]
    texts = _texts(workspace, conversation.store, [source.passage for one in citations for source in one.sources])

    def with_text(source: Source) -> Source | None:
        text = texts.get((source.passage.kind, source.passage.id), "")
        if source.passage.kind == "memory":
            return replace(source, passage=replace(source.passage, text=text)) if text else None
        return replace(source, passage=replace(source.passage, text=text)) if source.passage.positions else source

    return [
        TranscriptEntry(message, tuple(filter(None, map(with_text, cited.sources))), cited.is_unchecked)
        for message, cited in zip(messages, citations, strict=True)
    ]


def sources_version(workspace: Workspace, store: str) -> Hashable:
    """A value that changes when words are erased, or a source comes, changes or goes. Entries hold until then."""
    erasure = workspace.memory.last_erasure()
    if not workspace.stores.has(store):
        return erasure
    opened = workspace.stores.open(store)
    return erasure, opened.sources.keys_version(), opened.corpus.text_version()


def _texts(workspace: Workspace, store: str, cited: Sequence[Passage]) -> dict[tuple[str, int], str]:
    recalled = workspace.memory.corpus.record.fetch({one.id for one in cited if one.kind == "memory"})
    texts = {("memory", one.id): one.text for one in recalled}
    if (documents := [one for one in cited if one.kind == "document"]) and workspace.stores.has(store):
        stored = still_stored(workspace.stores.open(store), documents)
        texts |= {("document", id): one.text for id, one in stored.items()}
    return texts
