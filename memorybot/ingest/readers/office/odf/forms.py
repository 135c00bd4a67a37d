"""Reads the values of OpenDocument's forms: controls that are drawn on the page, and fields that came from Word."""

from memorybot.ingest.readers.office.elements import Element, attribute, find_all, integer, name_of, text_of
from memorybot.ingest.readers.office.symbols import tick


def control_values(body: Element) -> dict[str, str]:
    """Return what each control shows, by the id with which the text refers to it."""
    return {
        key: _shown(control)
        for control in find_all(body, ".//form:form/*")
        if (key := attribute(control, "xml:id") or attribute(control, "form:id"))
    }


def _shown(control: Element) -> str:
    def current(owner: Element, name: str) -> str:
        return attribute(owner, f"form:current-{name}", attribute(owner, f"form:{name}"))

    label = attribute(control, "form:label")
    match name_of(control):
        case "form:checkbox":
            return f"{tick(current(control, 'state') == 'checked')} {label}".strip()
        case "form:radio":
            return f"{tick(_is_selected(control))} {label}".strip()
        case "form:listbox":
            options = list(find_all(control, "form:option"))
            chosen = [one for one in options if attribute(one, "form:current-selected") == "true"]
            return ", ".join(
                attribute(one, "form:label") or text_of(one) for one in chosen or filter(_is_selected, options)
            )
        case "form:password" | "form:hidden" | "form:button":
            return ""
    return label or current(control, "value") or "\n".join(map(text_of, find_all(control, "text:p")))


def _is_selected(owner: Element) -> bool:
    return attribute(owner, "form:current-selected", attribute(owner, "form:selected")) == "true"


def field_value(mark: Element) -> str:
    """Return the state of a `fieldmark` that is a check box or a drop-down. Others have their value as text."""
    settings = [(attribute(one, "field:name"), attribute(one, "field:value")) for one in mark]
    if attribute(mark, "field:type").endswith("FORMCHECKBOX"):
        return tick(("Checkbox_Checked", "true") in settings)
    entries = dict(enumerate(value for name, value in settings if name == "Dropdown_ListEntry"))
    return entries.get(integer(dict(settings).get("Dropdown_Selected", "")), "")
