"""Builds small text PDFs."""

from io import BytesIO

from pypdf import PdfWriter
from pypdf.generic import ArrayObject, ContentStream, DictionaryObject, NameObject, NumberObject, StreamObject


def make_pdf(pages: list[str]) -> bytes:
    """A page for each string, a printed line for each of its lines. Any character of the basic plane will do."""
    writer = PdfWriter()
    resources = _dictionary(Font=_dictionary(F1=writer._add_object(_font(writer, set("".join(pages))))))
    for text in pages:
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = resources
        if text:
            lines = " ".join(f"<{line.encode('utf-16-be', 'surrogatepass').hex()}> Tj T*" for line in text.split("\n"))
            content = ContentStream(None, writer)
            content.set_data(f"BT /F1 10 Tf 12 TL 50 750 Td {lines} ET".encode())
            page.replace_contents(content)
    file = BytesIO()
    writer.write(file)
    return file.getvalue()


def _font(writer, characters):
    """A font whose codes are the characters' own numbers. It has no glyphs: it is for extracting, not viewing."""
    pairs = "".join(f"<{code:04x}> <{code:04x}>\n" for code in sorted(map(ord, characters)))
    to_unicode = StreamObject()
    to_unicode.set_data(f"begincmap\n{len(characters)} beginbfchar\n{pairs}endbfchar\nendcmap".encode())
    return _dictionary(
        Type=NameObject("/Font"),
        Subtype=NameObject("/Type0"),
        BaseFont=NameObject("/Helvetica"),
        Encoding=NameObject("/Identity-H"),
        DescendantFonts=ArrayObject([_dictionary(Type=NameObject("/Font"), Subtype=NameObject("/CIDFontType2"))]),
        ToUnicode=writer._add_object(to_unicode),
    )


def _dictionary(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


_STANDARD_FONTS = {"R": "Helvetica", "B": "Helvetica-Bold", "M": "Courier"}


def put(x: float, y: float, text: str, size: float = 10, font: str = "R") -> str:
    """Operators that print text with its baseline `y` points below the top, in Regular, Bold, Mono or Unicode type."""
    encoded = text.encode("utf-16-be" if font == "U" else "cp1252")
    return f"BT /{font} {size} Tf {x} {792 - y} Td <{encoded.hex()}> Tj ET\n"


def rule(x0: float, y0: float, x1: float, y1: float) -> str:
    return f"{x0} {792 - y0} m {x1} {792 - y1} l S\n"


def draw_pdf(*pages: str, unicode: str = "") -> PdfWriter:
    """A page for each string of operators. The font U has the characters of `unicode`, each half an em wide."""
    writer = PdfWriter()
    fonts = {
        key: _dictionary(
            Type=NameObject("/Font"),
            Subtype=NameObject("/Type1"),
            BaseFont=NameObject(f"/{name}"),
            Encoding=NameObject("/WinAnsiEncoding"),
        )
        for key, name in _STANDARD_FONTS.items()
    }
    fonts["U"] = _font(writer, set(unicode))
    fonts["U"]["/DescendantFonts"][0][NameObject("/DW")] = NumberObject(500)
    for operators in pages:
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = _dictionary(Font=_dictionary(**fonts))
        content = ContentStream(None, writer)
        content.set_data(operators.encode("latin-1"))
        page.replace_contents(content)
    return writer


def saved(writer: PdfWriter) -> bytes:
    file = BytesIO()
    writer.write(file)
    return file.getvalue()
