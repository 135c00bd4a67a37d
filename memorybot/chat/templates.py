"""Prompt templates. They are read at each use, so that an edit applies to the next turn."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path

from memorybot.config import CHECKOUT, Settings
from memorybot.memory.excerpts import date_in_words
from memorybot.text import decode

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def load_template(home: Path, name: str, given: str = "") -> str:
    """The home's own template, or else the one given, or else the packaged one."""
    if (own := home / "prompts" / name).is_file():
        return decode(own.read_bytes()).strip()
    if given:
        return given
    packaged = CHECKOUT / "prompts" / name
    if not packaged.is_file():
        from importlib.metadata import distribution

        packaged = Path(str(distribution("memorybot").locate_file(f"memorybot/prompts/{name}")))
    return packaged.read_text(encoding="utf-8").strip()


def base_template(settings: Settings, has_lookups: bool) -> str:
    names = ["system.md"] if settings.has_small_model else ["system.md", "sources.md"]
    names += ["lookups.md"] * has_lookups
    return "\n\n".join(load_template(settings.home, name) for name in names).strip()


def today_in_words() -> str:
    return f"{date.today():%A}, {date_in_words(date.today())}"


def fill(template: str, values: Mapping[str, str]) -> str:
    """Fill the known placeholders in one pass. Other braces, and all braces in the values, stay as they are."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)
