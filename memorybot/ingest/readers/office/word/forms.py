"""Reads the values of Word's forms: content controls, and the older form fields."""

from lxml import etree

from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, integer, qualified
from memorybot.ingest.readers.office.symbols import tick
from memorybot.ingest.readers.office.word.styles import is_on, value


def settle_controls(root: Element) -> None:
    """Make each content control hold only its value: a tick for a check box, and nothing while it shows its prompt.

    A control may lie around a cell or a row, which has to stay in its place.
    """
    for control in list(find_all(root, ".//w:sdt")):
        box = find(control, "w:sdtPr/w14:checkbox")
        if box is None and not is_on(find(control, "w:sdtPr/w:showingPlcHdr")):
            continue
        runs = list(find_all(control, "w:sdtContent//w:r"))
        for run in runs:
            run.clear()
        if box is not None and runs:
            is_checked = attribute(find(box, "w14:checked"), "w14:val") in ("1", "true", "on")
            etree.SubElement(runs[0], qualified("w:t")).text = tick(is_checked)


def expand_simple_fields(root: Element) -> None:
    """Write each field that has only a code in the long form of other fields, so that there is one form to read."""
    for simple in find_all(root, ".//w:fldSimple"):
        if find(simple, ".//w:t") is None:
            run = etree.SubElement(simple, qualified("w:r"))
            etree.SubElement(run, qualified("w:fldChar"), {qualified("w:fldCharType"): "begin"})
            etree.SubElement(run, qualified("w:instrText")).text = attribute(simple, "w:instr")
            etree.SubElement(run, qualified("w:fldChar"), {qualified("w:fldCharType"): "end"})


def field_value(data: Element) -> str:
    """Return the state of a check box or a drop-down from its `ffData`. Other fields have their value as text."""
    if (box := find(data, "w:checkBox")) is not None:
        checked = find(box, "w:checked")
        return tick(is_on(find(box, "w:default") if checked is None else checked))
    entries = dict(enumerate(find_all(data, "w:ddList/w:listEntry")))
    chosen = value(data, "w:ddList/w:result") or value(data, "w:ddList/w:default")
    return attribute(entries.get(integer(chosen)), "w:val")
