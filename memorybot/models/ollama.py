"""Asks an Ollama server which chat models it has."""

from typing import Any

from memorybot.config import PROVIDERS
from memorybot.errors import ProviderError
from memorybot.models.endpoints import Endpoint

_SECONDS = 2


def installed_models(endpoint: Endpoint) -> list[str] | None:
    """The chat models that run on that server: our default first, then the newest. None if no Ollama answers there."""
    import httpx
    from socksio import SOCKSError

    from memorybot.network import make_client

    url = f"{endpoint.url.rstrip('/').removesuffix('/v1')}/api/tags"
    try:
        with make_client(httpx.Client, url, ProviderError, timeout=_SECONDS) as client:
            reply = client.get(url).raise_for_status()
        names = [model["name"].removesuffix(":latest") for model in reply.json()["models"] if _is_for_chat(model)]
    except (ProviderError, SOCKSError, httpx.HTTPError, httpx.InvalidURL):
        return None
    except (ValueError, LookupError, TypeError, AttributeError):
        return None  # another program listens there
    return sorted(names, key=lambda name: name != PROVIDERS["ollama"].model)


def _is_for_chat(model: dict[str, Any]) -> bool:
    """A cloud model is left out, since Ollama would send the text elsewhere. Older servers list no capabilities."""
    if model.get("remote_host"):
        return False
    if capabilities := model.get("capabilities"):
        return "completion" in capabilities
    return "embed" not in model["name"].lower() and "bert" not in model.get("details", {}).get("family", "")
