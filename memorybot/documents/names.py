"""Store names, which are also folder names on every system."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from memorybot.errors import UsageError

_NAME = re.compile(r"\w[\w .+&()-]{0,63}(?<![ .])")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def valid_names(names: Iterable[str]) -> list[str]:
    return sorted(filter(_NAME.fullmatch, names), key=str.casefold)


def resolve_store_name(existing: Sequence[str], name: str) -> str:
    """Check a name, and spell it as an existing store does: many disks do not tell Work from work."""
    name = unicodedata.normalize("NFC", name)
    if not _NAME.fullmatch(name) or _WINDOWS_DEVICE.fullmatch(name):
        raise UsageError(
            f"{name!r} is not a valid store name.",
            "Use up to 64 letters, digits, spaces, dots, hyphens and underscores, starting with a letter or digit.",
        )
    return (
        name if name in existing else next((other for other in existing if other.casefold() == name.casefold()), name)
    )


def usable_store_name(name: str) -> str:
    """The nearest valid name to one that another program allowed."""
    near = re.sub(r"[^\w .+&()-]", "-", unicodedata.normalize("NFC", name)).lstrip(" .+&()-")[:60].rstrip(" .")
    return f"{near}-1" if _WINDOWS_DEVICE.fullmatch(near) else near or "imported"
