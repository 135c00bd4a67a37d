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

# The finish reasons of other providers, which compatible servers and LangChain hand on, by what they mean.
_SYNONYMS = {
    "stop": "end_turn eos eos_token stop_sequence complete completed finish finished end normal",
    "tool_calls": "tool_call tool_use function_call",
    "length": "max_tokens max_output_tokens model_length token_limit model_context_window_exceeded",
    "content_filter": "content_filtered safety recitation blocklist prohibited_content spii sensitive refusal",
    "error": "abort aborted insufficient_system_resource network_error timeout cancelled canceled",
}
_REASONS = {word: reason for reason, words in _SYNONYMS.items() for word in (reason, *words.split())}


class ToolsRefusedError(ProviderError):
    """The server takes no tools. It is raised only before any text, and for a request that holds no calls yet."""


@dataclass(frozen=True)
class Finish:
    """How a streamed answer ended."""

    reason: str  # "stop", "tool_calls", "length", "content_filter", or a server's own that we do not know
    usage: Usage | None
    reply: ChatMessage | None = None  # if the model called tools: its message, to send back before their results

    @property
    def is_cut(self) -> bool:
        return self.reason not in ("stop", "tool_calls")


def finish_of(reason: str | None, usage: Usage | None, provider: str) -> Finish:
    """The end of a stream. Raises if it has no reason, since clients take a body that ends early for a whole one."""
    if (reason := usual_reason(reason or "error")) == "error":
        raise ProviderError(f"The answer from {provider} broke off before its end.", "Ask again.")
    return Finish(reason, usage)


def longest_answer(max_tokens: int) -> int:
    """The characters at which we cut an answer whose server ignores its cap: three times those of usual prose."""
    return 12 * max_tokens


def longest_reply(max_tokens: int) -> int:
    """The same with its reasoning and calls, which not every server counts against the cap."""
    return longest_answer(max_tokens) + 1_000_000


def usual_reason(reason: object) -> str:
    """A finish reason in OpenAI's words, if we know it. Gemini adds its own after a colon."""
    said = str(reason).lower()
    return _REASONS.get(said.partition(":")[0], said)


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
        *,
        enforce: bool = True,
    ) -> Steps[tuple[str, Finish]]:
        """Ask for JSON of that schema, without streaming. `while_waiting` is called while the request is out.

        Without `enforce`, or where the server cannot, only the prompt holds the model to the schema.
        """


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
        """One vector of length 1 for each text. A turn waits for a query, so that is given less time.

        Where a server sent no usable vector, the row is all zeros.
        """


@runtime_checkable
class CrossLingualEmbedder(Protocol):
    """An Embedder that can also compare single tokens, whatever their languages."""

    least_similarity: float  # a cosine that unrelated texts seldom reach

    def match_tokens(self, query: str, texts: Sequence[str]) -> "NDArray[np.float32]":
        """For each text and each token of the query, the cosine of the text's closest token."""


def contents(messages: Sequence[ChatMessage]) -> list[str]:
    return [message.content for message in messages]
