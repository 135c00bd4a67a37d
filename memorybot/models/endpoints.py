"""Where each OpenAI-compatible provider is, and which request parameters its models take."""

import ipaddress
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from memorybot.config import OPENAI_URL, Limits, Settings
from memorybot.errors import SettingsError

KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "groq": "GROQ_API_KEY"}
_OLLAMA_PORT = 11434
_URLS = {
    "openai": OPENAI_URL,
    "groq": "https://api.groq.com/openai/v1",
    "ollama": f"http://localhost:{_OLLAMA_PORT}/v1",
}
COMPATIBLE_PROVIDERS = tuple(_URLS)
_REASONING_IS_OPTIONAL = r"gpt-6-(luna|sol)|gpt-5\.6"


@dataclass(frozen=True)
class Endpoint:
    """The address, key and limits for one provider."""

    provider: str
    url: str
    key: str = field(repr=False)
    limits: Limits

    @property
    def host(self) -> str:
        """The host and port for messages, without a password that the address may hold."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_openai(self) -> bool:
        return (urlsplit(self.url).hostname or "").endswith("api.openai.com")

    @property
    def is_on_this_machine(self) -> bool:
        return _is_loopback(urlsplit(self.url).hostname or "")


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def ollama_host(value: str) -> str:
    """The base address that a value of OLLAMA_HOST names. Empty unless it is on this machine.

    Ollama reads it as [SCHEME://][HOST][:PORT], with the scheme's own port if only the port is missing. It is set
    for other programs, so it must not be what sends the user's text to another machine.
    """
    value = value.strip("\"' ")
    has_scheme = "://" in value
    try:
        parts = urlsplit(value if has_scheme else f"http://{f'[{value}]' if value in ('::', '::1') else value}")
        port = parts.port or ({"http": 80, "https": 443}[parts.scheme] if has_scheme else _OLLAMA_PORT)
    except (ValueError, KeyError):
        return ""
    name = parts.hostname or "0.0.0.0"
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(name, name)  # the server listens on every address
    host = f"[{name}]" if ":" in name else name
    return f"{parts.scheme}://{host}:{port}{parts.path.rstrip('/')}/v1" if _is_loopback(name) else ""


def find_endpoint(settings: Settings, provider: str) -> Endpoint:
    """Read a provider's endpoint from the settings. Raises SettingsError for a bad address or key."""
    url_variable = f"{provider.upper()}_BASE_URL"
    host = settings.values.get("OLLAMA_HOST") if provider == "ollama" else None
    url = settings.values.get(url_variable) or (host and ollama_host(host)) or _URLS[provider]
    if not re.fullmatch(r"https?://([^\s/]*@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/\S*)?", url, re.IGNORECASE):
        raise SettingsError(f"{url_variable} is not a web address.", "Write it like http://localhost:8080/v1.")
    key_variable = KEY_VARIABLES.get(provider, "")
    key = settings.values.get(key_variable, "")
    if key_variable and not key and url == _URLS[provider]:
        raise SettingsError(f"{key_variable} is not set.", f"Run /setup in the chat, or set it in {settings.env_file}.")
    if not re.fullmatch(r"[!-~]*", key):
        raise SettingsError(f"{key_variable} holds a space or a character that no key has.", "Copy the key again.")
    # The SDK refuses an empty key, though a local server needs none.
    return Endpoint(provider, url, key or "unused", settings.limits)


def request_parameters(endpoint: Endpoint, model: str, max_tokens: int) -> dict[str, Any]:
    """Return the answer's token limit and the lowest reasoning effort, as parameters that this model accepts."""
    is_reasoning_model = re.match(r"gpt-([5-9]|\d\d)|o\d", model)
    # OpenAI's current models refuse the older name, and Ollama ignores the newer one.
    takes_newer_name = endpoint.is_openai or endpoint.provider == "groq" or is_reasoning_model
    parameters: dict[str, Any] = {"max_completion_tokens" if takes_newer_name else "max_tokens": max_tokens}
    if re.match(_REASONING_IS_OPTIONAL, model):
        parameters["reasoning_effort"] = "none"
    elif endpoint.provider == "groq" and "gpt-oss" in model:
        parameters["reasoning_effort"] = "low"
    return parameters


def needs_responses_for_tools(endpoint: Endpoint, model: str) -> bool:
    """Whether a model is known to take tools only through the Responses API, as its reasoning cannot be turned off."""
    is_recent = endpoint.provider == "openai" and re.match(r"gpt-[6-9]", model)
    return bool(is_recent and not re.match(_REASONING_IS_OPTIONAL, model))
