"""What the rest of the program expects of a model."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from memorybot.errors import ProviderError
from memorybot.events import Event, Events, Steps
from memorybot.types import ChatMessage, ToolSpec, Usage

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from memorybot.models.schemas import Schema

UPKEEP = "upkeep"  # the one side call that no turn waits for


class ToolsRefusedError(ProviderError):
    """The server takes no tools. It is raised only before any text, and for a request that holds no calls yet."""


@dataclass(frozen=True)
class Finish:
    """How a streamed answer ended."""

    reason: str  # "stop", or why the answer ended early, such as "length"
    usage: Usage | None
    reply: ChatMessage | None = None  # if the model called tools: its message, to send back before their results

    @property
    def is_cut(self) -> bool:
        return self.reason in ("length", "content_filter")


def finish_of(reason: str | None, usage: Usage | None, provider: str) -> Finish:
    """The end of a stream. Raises if it has no reason, since clients take a body that ends early for a whole one."""
    if reason in (None, "error", "abort", "aborted", "insufficient_system_resource"):
        raise ProviderError(f"The answer from {provider} broke off before its end.", "Ask again.")
    return Finish(str(reason), usage)


class ChatModel(Protocol):
    def warm_up(self) -> None:
        """Load what is already on this machine. Sends and downloads nothing."""

    def prepare(self) -> Events:
        """Get ready for a request: download, or tell the user where the text goes."""

    def stream(
        self, messages: Sequence[ChatMessage], max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Generator[Event, None, Finish]:
        """Yield the answer as Text events. Raises ProviderError unless the stream ends properly."""

    def complete(
        self,
        messages: Sequence[ChatMessage],
        max_tokens: int,
        name: str,
        schema: "Schema",
        while_waiting: Callable[[], object] = lambda: None,
    ) -> Steps[tuple[str, Usage | None]]:
        """Ask for JSON of that schema, without streaming. `while_waiting` is called while the request is out."""


class Embedder(Protocol):
    name: str
    batch_size: int
    is_paid: bool

    def warm_up(self) -> None: ...

    def prepare(self) -> Events: ...

    def admit(self, texts: Sequence[str]) -> Events:
        """Wait until the rate limits allow a request for these."""

    def can_read(self, text: str) -> bool:
        """Whether its vector of this text would mean anything."""

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> "NDArray[np.float32]":
        """One vector of length 1 for each text. A turn waits for a query, so that is given less time."""


@runtime_checkable
class CrossLingualEmbedder(Protocol):
    """An Embedder that can also compare single tokens, whatever their languages."""

    least_similarity: float  # a cosine that unrelated texts seldom reach

    def match_tokens(self, query: str, texts: Sequence[str]) -> "NDArray[np.float32]":
        """For each text and each token of the query, the cosine of the text's closest token."""


def contents(messages: Sequence[ChatMessage]) -> list[str]:
    return [message.content for message in messages]
