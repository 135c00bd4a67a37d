"""Builds small text PDFs."""

from io import BytesIO

from pypdf import PdfWriter
from pypdf.generic import ArrayObject, ContentStream, DictionaryObject, NameObject, StreamObject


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
