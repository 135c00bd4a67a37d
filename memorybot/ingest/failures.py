"""Turns a parser's failure into a SourceError, and tells a lack of memory or a parser's own limit from damage."""

from collections.abc import Iterator
from contextlib import contextmanager

from memorybot.errors import SourceError
from memorybot.text import one_line


@contextmanager
def named_failures() -> Iterator[None]:
    """Raise any failure of a parser as a SourceError."""
    try:
        yield
    except SourceError:
        raise
    except MemoryError:
        raise out_of_memory() from None
    except RecursionError:
        raise SourceError("Its parts are nested too deeply.", "Flatten it, or save it as plain text.") from None
    except Exception as error:  # a parser can raise anything on a damaged file, and one file must not stop a batch
        raise _explained(error) from error


def out_of_memory() -> SourceError:
    return SourceError("There is not enough memory to read it.", "Close other programs, or split it into parts.")


def _explained(error: Exception) -> SourceError:
    from lxml import etree
    from pypdf.errors import LimitReachedError

    code = error.code if isinstance(error, etree.ParseError) else None
    logged = {entry.type for entry in error.error_log} if isinstance(error, etree.XPathError) else set()
    if code == etree.ErrorTypes.ERR_NO_MEMORY or logged & {etree.ErrorTypes.ERR_NO_MEMORY}:
        return out_of_memory()
    cause = one_line(str(error) or type(error).__name__, 100)
    if code == etree.ErrorTypes.ERR_RESOURCE_LIMIT:
        return SourceError(
            "It is over the limits for XML: 10 MB of text in one piece, 256 levels, and no entities that swell.",
            "Split it into parts, or save it as plain text.",
        )
    if isinstance(error, LimitReachedError):
        return SourceError(f"It is over a limit for PDF ({cause}).", "Split it into parts, or print it to a new PDF.")
    return SourceError(f"It is damaged, or not what its name says ({cause}).", "Save or download it again.")
