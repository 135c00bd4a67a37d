"""Divides the body of an email into paragraphs, and tells the quotes among them from the sender's own words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from memorybot.ingest import markup
from memorybot.ingest.quotes import Paragraph, topic_of

_QUOTE_MARKS = re.compile(r"(?: {0,4}>)*")
_OPENS, _CLOSES = "\ufdd0", "\ufdd1"  # noncharacters, which mark a quote while HTML becomes text
_QUOTE_ELEMENTS = "blockquote, .yahoo_quoted"
_DEEPEST_MARKS = 10
# The headers of an earlier message, in any language. Outlook quotes with these and no marks, and so does forwarding.
_FIELD = re.compile(r"^[ *]*\w[\w -]{0,20}[:：].*", re.MULTILINE)
_FEWEST_FIELDS = 3
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d/\d\d?/\d\d")


def of_plain(text: str, subject: str) -> list[Paragraph]:
    paragraphs = []
    for (depth, has_text), lines in groupby(text.split("\n"), _depth_and_text):
        if has_text:
            paragraphs.append(Paragraph("\n".join(line.rstrip() for line in lines), depth > 0))
    return list(_with_unmarked_quotes(paragraphs, subject))


def of_html(html: str, subject: str) -> list[Paragraph]:
    soup = markup.parse_text(html)
    for quote in soup.select(_QUOTE_ELEMENTS):
        quote.insert(0, soup.new_tag("p", string=_OPENS))
        quote.append(soup.new_tag("p", string=_CLOSES))
    paragraphs, depth = [], 0
    for block in markup.blocks(soup):
        text = block.text.replace(_OPENS, "").replace(_CLOSES, "")
        marks = "> " * min(depth, _DEEPEST_MARKS)
        paragraphs.append(marks + text.replace("\n", f"\n{marks}"))
        depth = max(depth + block.text.count(_OPENS) - block.text.count(_CLOSES), 0)
    return of_plain("\n\n".join(paragraphs), subject)


def unflowed(text: str, deletes_spaces: bool) -> str:
    """Join the lines that were only broken for transport: in `format=flowed`, those that end in a space."""
    parts: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        words = line[depth:].removeprefix(" ")
        if depth != open_depth:
            parts.append(f"\n{'>' * depth} " if depth else "\n")
        open_depth = depth if words.endswith(" ") and words != "-- " else None
        parts.append(words[:-1] if deletes_spaces and open_depth is not None else words)
    return "".join(parts)


def _depth_and_text(line: str) -> tuple[int, bool]:
    words = _QUOTE_MARKS.sub("", line, count=1)
    return line.count(">", 0, len(line) - len(words)), bool(words.strip())


def _with_unmarked_quotes(paragraphs: Sequence[Paragraph], subject: str) -> Iterator[Paragraph]:
    """Mark as quotes all that follows the headers of an earlier message. In HTML, each may be a paragraph."""
    is_below = False
    for at, paragraph in enumerate(paragraphs):
        fields = [] if is_below or paragraph.is_quote else list(_FIELD.finditer(paragraph.text))
        if len(fields) == 1:
            following = (_FIELD.fullmatch(one.text) for one in paragraphs[at + 1 : at + 5])
            is_start = _are_headers((one[0] for one in [*fields, *following] if one), subject)
        else:
            is_start = bool(fields) and _are_headers((one[0] for one in fields), subject)
        if is_start:
            above, headers = paragraph.text[: fields[0].start()], paragraph.text[fields[0].start() : fields[-1].end()]
            below = paragraph.text[fields[-1].end() :]
            parts = [Paragraph(above.rstrip()), Paragraph(headers, True), Paragraph(below.strip(), True)]
            yield from (part for part in parts if part.text)
            is_below = True
        else:
            yield Paragraph(paragraph.text, paragraph.is_quote or is_below)


def _are_headers(fields: Iterable[str], subject: str) -> bool:
    """Whether `Name: value` lines have a date, and this thread's subject or, first of all, an address."""
    values = [re.split("[:：]", field, maxsplit=1)[1].strip("* ") for field in fields]
    if len(values) < _FEWEST_FIELDS or not any(map(_YEAR.search, values)):
        return False
    return "@" in values[0] or topic_of(subject) in filter(None, map(topic_of, values))
