"""Points the owner to the multilingual embedder when the local one is given much text that is not English."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from memorybot.errors import MemorybotError
from memorybot.events import Events, Notice
from memorybot.types import OWNER
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.retrieval.corpus import Corpus

_SAID = "told of multilingual"
_SAMPLE = 50  # passages
_MUCH = 0.25  # of the sample's bytes
_LEAST_BYTES = 100  # a greeting or two is no reason to switch


def suggest_multilingual(workspace: Workspace, corpora: Sequence["Corpus"]) -> Events:
    """Say that /reindex can switch, once for a home. It is only advice, so a failure is left for a search to report."""
    with suppress(MemorybotError):
        local = [corpus for corpus in corpora if corpus.embedding.record.embedder() == "local"]
        if not local or workspace.memory.settings.get(OWNER, _SAID, False):
            return
        if corpus := next(filter(_is_much_foreign, local), None):
            yield Notice(
                f"{corpus.embedding.label} has much text that is not English, which the embedder local reads poorly. "
                "/reindex multilingual switches to one for some fifty languages (a download of 480 MB). "
                "This is said only once."
            )
            workspace.memory.settings.set(OWNER, _SAID, True)


def _is_much_foreign(corpus: "Corpus") -> bool:
    from memorybot.models.local_embedder import LocalEmbedder

    embedder = corpus.embedding.embedder()
    if not (isinstance(embedder, LocalEmbedder) and embedder.is_downloaded()):
        return False
    texts = corpus.record.sample(_SAMPLE)
    foreign = sum(len(text.encode()) for text in texts if embedder.is_foreign(text))
    return foreign >= max(_LEAST_BYTES, _MUCH * sum(len(text.encode()) for text in texts))
