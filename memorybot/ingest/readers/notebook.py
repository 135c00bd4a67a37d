"""Reads a Jupyter notebook: its text, its code and what that printed, cited by heading and cell."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from memorybot.ingest import markup
from memorybot.ingest.outline import Outline
from memorybot.ingest.readers import code, markdown
from memorybot.text import decode
from memorybot.types import Section

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def read(data: bytes) -> Iterator[Section]:
    notebook, outline = json.loads(decode(data)), Outline()
    sheets = notebook.get("worksheets") or [notebook]  # the format had those until version 4
    for number, cell in enumerate((cell for sheet in sheets for cell in sheet["cells"]), 1):
        source, place = _joined(cell.get("source") or cell.get("input", "")), f"cell {number}"
        is_code = cell["cell_type"] == "code"
        for section in code.sections(source) if is_code else markdown.sections(source, outline):
            yield replace(section, headings=outline.path, place=place, first_line=None)
        if output := "\n\n".join(filter(None, map(_output, cell.get("outputs", ())))):
            yield Section(_COLOUR.sub("", output), outline.path, f"output of {place}")


def _output(output: dict[str, Any]) -> str:
    """What an output says in words. A table is taken from its HTML, since its plain text is wrapped and cut."""
    forms = output.get("data", {})
    if "<table" in (html := _joined(forms.get("text/html", ""))):
        return "\n\n".join(block.text for block in markup.blocks(markup.parse_text(html)))
    if "ename" in output:
        return f"{output['ename']}: {output.get('evalue', '')}"
    return _joined(output.get("text") or forms.get("text/markdown") or forms.get("text/plain", "")).rstrip()


def _joined(text: str | list[str]) -> str:
    return "".join(text)
