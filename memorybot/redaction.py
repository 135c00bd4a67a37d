"""Finds API keys and passwords in text, so that none is shown, logged or sent as part of a message."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

# The long unbroken run tells a key from a name such as sk-learn-pipeline-example-notebook.
API_KEY = re.compile(r"\b(?:sk-|gsk_)[\w-]{0,200}?[A-Za-z0-9]{20}[\w-]*")
_SECRET_NAME = re.compile(r"(?:^|_)(?:API)?(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS)(?:_ID)?$", re.IGNORECASE)
_PASSWORD_IN_ADDRESS = re.compile(r"(?<=://)([^\s/:@]*):(?!\d{1,5}/)(\S+)@|([?&]password=)([^\s&]+)")
_SHORTEST_KEY = 8
_PHRASE = re.compile(r"[A-Za-z]{1,12}(?:[-_ ][A-Za-z]{1,12}){0,3}")  # such as lm-studio, which also occurs in prose

# One for the process, like a log filter: whatever prints has to know them, whichever settings it has at hand.
_known: tuple[str, ...] = ()


def note_keys(values: Mapping[str, str]) -> None:
    global _known
    found = [value for name, value in values.items() if is_secret_name(name)]
    found += [one[2] or one[4] for value in values.values() for one in _PASSWORD_IN_ADDRESS.finditer(value)]
    keys = {key for key in (*found, *map(unquote, found)) if len(key) >= _SHORTEST_KEY and not _PHRASE.fullmatch(key)}
    _known = tuple(sorted(keys.union(_known), key=len, reverse=True))


def without_own_keys(text: str) -> str:
    for key in _known:
        text = text.replace(key, "[key]")
    return text


def without_keys(text: str) -> str:
    """The text without the user's own keys, and without anything else that looks like a key."""
    return API_KEY.sub("[key]", without_own_keys(text))


def is_secret_name(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable))


def without_password(address: str) -> str:
    return _PASSWORD_IN_ADDRESS.sub(lambda found: found[3] or f"{found[1]}@", address)
