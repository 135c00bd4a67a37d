"""Makes the OpenAI SDK's client, and turns its exceptions into errors that name a cause and a fix."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
import openai
from socksio import SOCKSError

from memorybot.errors import ProviderBusyError, ProviderError
from memorybot.models.endpoints import KEY_VARIABLES, Endpoint
from memorybot.models.rejections import (
    FailedCallError,
    ForbiddenError,
    InvalidJsonError,
    RejectedError,
    ServerFaultError,
    TooLongError,
    UnknownPathError,
    names_schema,
    says_no_tools,
    says_too_long,
)
from memorybot.models.stoppable_reads import make_stoppable
from memorybot.models.streams import watch
from memorybot.network import connection_error, make_client
from memorybot.text import one_line

_CONNECT_SECONDS = 5


def connect(endpoint: Endpoint, on_headers: Callable[[Mapping[str, str]], None]) -> openai.OpenAI:
    """Make the SDK's client for an endpoint. `on_headers` gets the headers of each response."""
    hooks = {"request": [make_stoppable], "response": [lambda reply: on_headers(reply.headers), watch]}
    client = make_client(openai.DefaultHttpxClient, endpoint.url, ProviderError, event_hooks=hooks)
    # Retries are ours: the SDK would also retry an exhausted quota, and would sleep without telling the user.
    return openai.OpenAI(
        base_url=endpoint.url,
        api_key=endpoint.key,
        max_retries=0,
        http_client=client,
        timeout=openai.Timeout(endpoint.limits.max_silence_seconds, connect=_CONNECT_SECONDS),
    )


@contextmanager
def explained(
    endpoint: Endpoint, model: str, model_variable: str, limit: str = "MAX_SILENCE_SECONDS"
) -> Iterator[None]:
    """Turn the SDK's exceptions into ProviderErrors. They are not chained, since they may quote the key.

    `model_variable` and `limit` are the settings that the hints name.
    """
    try:
        yield
    except (openai.APITimeoutError, httpx2.TimeoutException):
        hint = f"Check the network and try again. For a slow model, raise {limit}."
        raise ProviderError(f"{endpoint.host} did not answer in time.", hint) from None
    except (openai.APIConnectionError, httpx2.RequestError, SOCKSError) as error:
        if known := connection_error(error, endpoint.url, ProviderError):
            raise known from None
        hint = (
            "Check that its server is running." if endpoint.is_on_this_machine else "Check the network and try again."
        )
        raise ProviderError(f"The connection to {endpoint.host} failed.", hint) from None
    except openai.APIStatusError as error:
        raise _status_error(error, endpoint, model, model_variable) from None
    except openai.APIError as error:
        raise _reported_error(error.body, endpoint, model) from None
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise garbled(endpoint) from None


def garbled(endpoint: Endpoint) -> ProviderError:
    """Return the error for a reply that is not in the OpenAI format."""
    return ProviderError(
        f"{endpoint.host} sent a reply that is not in the OpenAI format.",
        "Try again, and check that the base address ends in /v1.",
    )


def check_reply(reply: object, endpoint: Endpoint, model: str) -> None:
    """Raise the error that a reply with a good status, or an event of a stream, may hold all the same."""
    first = reply[0] if isinstance(reply, list) and reply else reply
    if not isinstance(first, dict):
        return
    if first.get("error") or "error" in (first.get("type"), first.get("object")):
        raise _reported_error(first, endpoint, model)
    if first.get("type") == "response.failed":
        raise _reported_error(first.get("response"), endpoint, model)


def _reported_error(body: object, endpoint: Endpoint, model: str) -> ProviderError:
    """Return the error for an error object that came with a good status."""
    fields = _fields(body)
    message = f"{endpoint.host} reported an error: {_detail(fields, endpoint)}"
    return _error_by_code(fields, endpoint, model) or ProviderError(message, "Try again.")


def _status_error(error: openai.APIStatusError, endpoint: Endpoint, model: str, model_variable: str) -> ProviderError:
    """Return the error for an HTTP error status: a ProviderBusyError if trying again may help."""
    host, status, fields = endpoint.host, error.status_code, _fields(error.body)
    said = str(fields.get("message") or (error.body if isinstance(error.body, str) else ""))
    refused = f"{host} refused the request (HTTP {status}): {_detail(fields, endpoint)}"
    hint = f"Check {model_variable} and the key."
    because = f": {_detail(fields, endpoint)}" if fields.get("message") else "."
    if status == 401:
        variable = KEY_VARIABLES.get(endpoint.provider, "the key")
        return ProviderError(f"{host} rejected the API key.", f"Run /setup, or correct {variable}.")
    if known := _error_by_code(fields, endpoint, model):
        return known
    if says_no_tools(said) or names_schema(said):  # whatever the status: llama.cpp's is 500
        return RejectedError(refused, hint, said)
    blames_model = fields.get("code") in ("model_not_found", "model_decommissioned")
    if blames_model or fields.get("type") == "not_found_error":
        pull = f"Run `ollama pull {model}`, or set" if endpoint.provider == "ollama" else "Set"
        return (ProviderError if blames_model else UnknownPathError)(
            f"{host} has no model {model}: it is unknown or retired.",
            f"{pull} {model_variable} to a current one, or remove it to use the default.",
        )
    if status in (404, 405, 501):
        return UnknownPathError(
            f"{host} does not know {model} or this address{because}", f"Check {model_variable} and the base URL."
        )
    if status == 413 or (status in (400, 422) and says_too_long(said)):
        return _too_long(model)
    if status == 429:
        return ProviderBusyError(
            f"The rate limit at {host} is reached{because}", "Try again later.", _retry_after(error)
        )
    if status == 408 or status >= 500:
        return (ServerFaultError if status == 500 else ProviderBusyError)(
            f"{host} is not available (HTTP {status}){because}", "Try again later.", _retry_after(error)
        )
    if status in (400, 422):
        return RejectedError(refused, hint, said or str(error.body), str(fields.get("param") or ""))
    return (ForbiddenError if status == 403 else ProviderError)(refused, hint)


def _error_by_code(fields: dict[str, Any], endpoint: Endpoint, model: str) -> ProviderError | None:
    """Return the error for a code that means the same with any status, and within a stream."""
    host, codes = endpoint.host, (fields.get("code"), fields.get("type"))
    if "insufficient_quota" in codes:
        return ProviderError(f"The account at {host} has no quota left.", "Add credit or raise its billing limit.")
    if "context_length_exceeded" in codes or "exceed_context_size_error" in codes:
        return _too_long(model)
    if "json_validate_failed" in codes:
        return InvalidJsonError(f"{model} wrote a reply that {host} found invalid.", "Try again.")
    if "tool_use_failed" in codes:
        generated = str(fields.get("failed_generation") or "")
        return FailedCallError(f"{model} wrote a tool call that {host} refused.", "Ask again.", generated)
    return None


def _too_long(model: str) -> ProviderError:
    return TooLongError(f"The request is too long for {model}.", "Lower MAX_PROMPT_TOKENS or MAX_ANSWER_TOKENS.")


def _fields(body: object) -> dict[str, Any]:
    """Return the error object in a body. Gemini wraps it in an array, and others give a text, or FastAPI's `detail`."""
    if isinstance(body, list):
        return _fields(body[0]) if body else {}
    if isinstance(body, str):
        return {} if body.lstrip().startswith("<") else {"message": body}  # a proxy's web page says nothing to us
    if not isinstance(body, dict):
        return {}
    if "msg" in body and isinstance(body.get("loc"), list):
        return {"message": f"{'.'.join(map(str, body['loc']))}: {body['msg']}"}
    inner = _fields(body.get("error") or body.get("detail"))
    return {"message": body.get("msg"), **inner, **{key: value for key, value in body.items() if value}}


def _detail(fields: dict[str, Any], endpoint: Endpoint) -> str:
    """Return the server's own message on one line, with the key redacted."""
    said = str(fields.get("message") or "no reason given")
    return one_line(said.replace(endpoint.key, "[key]"), 300).rstrip(".") + "."


def _retry_after(error: openai.APIStatusError) -> float | None:
    """Return the seconds that the server asks us to wait, if it says."""
    headers = error.response.headers
    try:
        return float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(headers["retry-after"])
    except (KeyError, ValueError):
        return None
