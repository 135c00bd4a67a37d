"""Names, with pypdf, the glyphs that pdfium cannot, such as the sums and tall brackets of TeX's fonts."""

from typing import Any

from pypdf import PageObject
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


class GlyphNames:
    """The letters of a file's glyphs. Each is looked up once, since pypdf parses its font for that."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int], str] = {}

    def letters(self, page: PageObject, font_name: str, code: int) -> str:
        """What a code of one of the page's fonts stands for, or "" if pypdf cannot tell either."""
        if (font_name, code) not in self._known:
            try:
                self._known[font_name, code] = _extract(_font(page, font_name), code)
            except Exception:  # there is no such font, or it is damaged
                self._known[font_name, code] = ""
        return self._known[font_name, code]


def _font(page: Any, name: str) -> Any:
    fonts = (font.get_object() for font in page["/Resources"]["/Font"].values())
    return next(font for font in fonts if font["/Subtype"] == "/Type1" and font["/BaseFont"].endswith(name))


def _extract(font: Any, code: int) -> str:
    """Read a page that shows only this glyph, since pypdf offers its fonts' encodings in no other way."""
    page, content = PageObject(), DecodedStreamObject()
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    content.set_data(f"BT /F 10 Tf <{bytes([code]).hex()}> Tj ET".encode())
    page[NameObject("/Contents")] = content
    text = page.extract_text()
    is_name = text.startswith("/") and len(text) > 1  # of a glyph that it does not know
    return text if text.isprintable() and text != chr(code) and not is_name else ""
