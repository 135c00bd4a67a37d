"""The failures of a request that a chat client may get round, and how to tell them from a server's words."""

import re

from memorybot.errors import ProviderBusyError, ProviderError

# These servers send no code for either case, so their words are all there is.
_NO_TOOLS = r"--jinja|--enable-auto-tool-choice|support tool"  # llama.cpp, vLLM, and Ollama or OpenRouter
_TOO_LONG = r"maximum context length|exceeds? the (available )?context|prompt is too long"
_TOOLS = r"\btools\b|\btool[_ ](choice|call|use)|\bfunction[_ ]call"
_SCHEMA = r"response_format|json_schema"
_UNWANTED = r"unsupported|not (\w+ )?(support|allow|permit|enable)|unknown (field|param)|unrecognized"


class RejectedError(ProviderError):
    """The server rejected the request's content, before any text, and not for its length, key, quota or model."""

    def __init__(self, message: str, hint: str, said: str = "", parameter: str = "") -> None:
        super().__init__(message, hint)
        self.parameter = parameter  # of the request, if the server names one
        self.mentions_tools = _has(r"tool|function", f"{parameter} {said}") or says_no_tools(said)
        self.blames_tools = (
            parameter.startswith("tool") or says_no_tools(said) or (_has(_TOOLS, said) and _has(_UNWANTED, said))
        )


class TooLongError(ProviderError):
    """The request is too large for the model, or for its server."""


class ForbiddenError(ProviderError):
    """HTTP 403: the key may not do this, or a firewall or a moderation filter dislikes the text."""


class ServerFaultError(ProviderBusyError):
    """HTTP 500: the server is down, or this very request makes it fail."""


class UnusableReplyError(ProviderError):
    """The model did not answer a side call in the form asked for."""


class InvalidJsonError(UnusableReplyError):
    """Groq found a structured reply cut off or off its schema, and withheld it."""


class UnknownPathError(ProviderError):
    """The server may not have this part of the API."""


class FailedCallError(ProviderError):
    """Groq could not parse or validate the model's tool call, and sent what the model wrote instead."""

    def __init__(self, message: str, hint: str, generated: str) -> None:
        super().__init__(message, hint)
        self.generated = generated


def says_no_tools(said: str) -> bool:
    return _has(_NO_TOOLS, said)


def names_schema(said: str) -> bool:
    return _has(_SCHEMA, said)


def says_too_long(said: str) -> bool:
    return _has(_TOO_LONG, said)


def _has(pattern: str, said: str) -> bool:
    return re.search(pattern, said, re.IGNORECASE) is not None
