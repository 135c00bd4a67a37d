"""Reads the fields and equations of Rich Text, whose values are not in their text."""

from dataclasses import replace

from lxml import etree

from memorybot.ingest.readers.office.elements import Element, qualified
from memorybot.ingest.readers.office.field_codes import symbol
from memorybot.ingest.readers.office.omml import equation
from memorybot.ingest.readers.office.rtf.characters import Encoding, Fonts, whole_characters
from memorybot.ingest.readers.office.rtf.groups import Group
from memorybot.ingest.readers.office.symbols import tick
from memorybot.text import printable

_UNSET = 25  # the result of a form field that has its default
_NO_STATE = "[Check box, state not saved]"


def field_code(field: Group, fonts: Fonts, encoding: Encoding) -> str:
    return fonts.text(field.find("fldinst"), encoding).strip()


def field_value(field: Group, fonts: Fonts, encoding: Encoding) -> str:
    """Return what a check box, a drop-down or a symbol shows. Other fields have it as their result's text."""
    code = field_code(field, fonts, encoding)
    if character := symbol(code, fonts.name(encoding)):
        return character
    form = field.find("formfield")
    settings = {word: number for group in [form, *form.groups()] for word, number in group.settings().items()}
    chosen = settings.get("ffres", _UNSET)
    chosen = settings.get("ffdefres", 0) if chosen == _UNSET else chosen
    if code.startswith("FORMCHECKBOX"):
        return tick(bool(chosen)) if form else fonts.text(field.find("fldrslt"), encoding).strip() or _NO_STATE
    return fonts.text(dict(enumerate(form.find_all("ffl"))).get(chosen, Group()), encoding)


def formulas(math: Group, fonts: Fonts, encoding: Encoding) -> list[str]:
    """Write the equations in a group. They are Word's, with a group for each element of its XML."""
    root = etree.Element("root")
    _convert(math, root, fonts, encoding)
    return [equation(one) for one in root.iter(qualified("m:oMath"))]


def _convert(group: Group, parent: Element, fonts: Fonts, encoding: Encoding) -> None:
    encoding = replace(encoding)
    text = ""
    for item in fonts.decoded(group, encoding):
        if isinstance(item, str):
            text += item
        elif isinstance(item, Group) and item.name != "mmathPict":
            _add_text(parent, text)
            text = ""
            is_element = item.name.startswith("m") and item.name != "mr"
            child = etree.SubElement(parent, qualified(f"m:{item.name[1:]}")) if is_element else parent
            _convert(item, child, fonts, encoding)
    _add_text(parent, text)


def _add_text(element: Element, text: str) -> None:
    """Add text as a run, and as the value that it is if the element is a setting."""
    text = printable(whole_characters(text))
    if text or element.get(qualified("m:val")) is None:
        element.set(qualified("m:val"), text.strip())
    if text:
        etree.SubElement(etree.SubElement(element, qualified("m:r")), qualified("m:t")).text = text
