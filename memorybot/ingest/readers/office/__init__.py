"""Reads word processors' documents and slides.

The content chooses the format, since office programs open a file whatever its name, and so names are often wrong.
"""

from collections.abc import Iterator
from importlib import import_module

from memorybot.config import Limits
from memorybot.ingest.readers.office.container import identify
from memorybot.types import Section


def read(data: bytes, limits: Limits) -> Iterator[Section]:
    yield from import_module(f"{__name__}.{identify(data, limits)}").read(data)
