"""Turns characters of the symbol fonts into Unicode. In the font Symbol, the m of "5 mg" is a μ."""

import re

_PRIVATE = 0xF000  # a symbol font's codes are stored as they are, or from here on


def _from(first: int, characters: str) -> dict[int, str]:
    return dict(enumerate(characters, first))


_SYMBOL = (
    _from(0x21, "!∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼")
    | _from(0xA0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑")
    | _from(0xF1, "⟩∫")
)
_WINGDINGS = (
    {0x22: "✂", 0x28: "☎", 0x2A: "✉", 0x43: "👍", 0x44: "👎", 0x46: "☞", 0x78: "☒", 0xA1: "○", 0xA4: "◉", 0xA8: "☐"}
    | _from(0x4A, "☺😐☹")
    | _from(0x6C, "●○■☐☐☐☐")
    | _from(0x80, "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿")
    | {0xAB: "★", 0xD8: "➢"}
    | _from(0xDF, "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⇔⇕")
    | _from(0xFB, "✗✓☒☒")
)
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": _WINGDINGS,
    "wingdings 2": _from(0x4F, "✗✓☒☒☒☒") | {0x2A: "☐", 0x30: "☐", 0x35: "☐", 0x98: "●", 0x99: "○", 0xA3: "☐"},
    "wingdings 3": {},
    "webdings": {0x61: "✓", 0x63: "☐", 0x72: "✗"},
}
_ANY_CODE = re.compile("[\x21-\xff\uf020-\uf0ff]")
_PRIVATE_CODE = re.compile("[\uf020-\uf0ff]")


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def from_font(text: str, font: str, only_private: bool = False) -> str:
    """Return the characters that a font shows for this text. A picture that has no entry here becomes a bullet."""
    if (table := _FONTS.get(font.lower())) is None:
        return text
    codes = _PRIVATE_CODE if only_private else _ANY_CODE
    return codes.sub(lambda code: table.get(ord(code[0]) % _PRIVATE, "•"), text.replace("\uf020", " "))


def tick(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"


def bullet(character: str, font: str) -> str:
    """Return a dash for a list's bullet, unless it is a tick, a cross or a box, which say something of the item."""
    shown = from_font(character, font).strip()
    return shown if shown in ("☐", "☑", "☒", "✓", "✔", "✗", "✘") else "-"
