"""The lookup `read`: a source, or a part of it, in its own order."""

from typing import Annotated

from memorybot.documents.parts import describe_size, find_part
from memorybot.documents.reading import read_part
from memorybot.events import Steps
from memorybot.services.lookups.context import LookupContext, LookupResult, sentences


def read(
    context: LookupContext,
    source: Annotated[str, "A source's name"],
    part: Annotated[
        str,
        '"12" or "12-14" in pages, lines or rows, as the source is cited; '
        'a heading or chapter; a sheet, or "Sheet 12-14"',
    ] = "",
) -> Steps[LookupResult]:
    """Read a document, or a part of it, in order."""
    document = context.library.document(context.library.catalog.one(source))
    found = find_part(document, part)
    what = ", ".join(filter(None, [document.source.name, found.label]))
    yield from context.announce(f"Reading {what}")
    reading = read_part(document, found, context.room, context.count)
    return LookupResult(
        f"{what}. The whole source has {describe_size(document)}." if found.label else "",
        reading.blocks,
        after=sentences(
            found.note,
            reading.gaps,
            not (reading.blocks or reading.gaps or reading.rest) and "There is no text there.",
            reading.rest and not reading.blocks and "There is no room for it. Ask for fewer things at once.",
            reading.rest and f'This is cut short. It goes on with part "{reading.rest}".',
        ),
    )
