"""Reads the charts and SmartArt diagrams of Word and PowerPoint, which are parts of their own in a package."""

from collections.abc import Iterator
from typing import Any

from memorybot.ingest.pipe_tables import pipe_table
from memorybot.ingest.readers.office.elements import (
    Element,
    attribute,
    find,
    find_all,
    integer,
    name_of,
    parse,
    text_of,
)
from memorybot.ingest.readers.office.prose import Block
from memorybot.ingest.readers.office.shape_text import paragraphs
from memorybot.ingest.readers.office.tables import Tables
from memorybot.ingest.readers.office.values import chart_value
from memorybot.text import one_line

Part = Any  # of python-docx or python-pptx, which agree on `rels` and `blob`


class Graphics:
    """Reads each chart and diagram of a file once, however often it is shown."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._seen: set[Part] = set()

    def blocks(self, graphic: Element, part: Part) -> Iterator[Block]:
        """Read the `c:chart` or `dgm:relIds` element that refers to one from within `part`."""
        is_chart = name_of(graphic) == "c:chart"
        relation = part.rels.get(attribute(graphic, "r:id" if is_chart else "r:dm"))
        if relation is not None and relation.target_part not in self._seen:
            self._seen.add(relation.target_part)
            root = parse(relation.target_part.blob)
            yield from self._chart(find(root, "c:chart")) if is_chart else _diagram(root)

    def _chart(self, chart: Element) -> Iterator[Block]:
        """Write the values that were saved with a chart, with a column for each series."""
        title = _title(chart)
        axes = ", ".join(filter(None, map(_title, find_all(chart, "c:plotArea/*"))))
        yield Block("[Chart" + (title and f": {title}") + (axes and f"; axes: {axes}") + "]")
        # Series share a table if they have the same categories. Those of a scatter chart often do not.
        groups: dict[tuple[tuple[int, str], ...], list[Element]] = {}
        for series in find_all(chart, "c:plotArea/*/c:ser"):
            labels = _points(find(series, "c:cat")) or _points(find(series, "c:xVal"))
            groups.setdefault(tuple(labels.items()), []).append(series)
        for categories, group in groups.items():
            names = [_points(find(series, "c:tx")).get(0) or text_of(find(series, "c:tx/c:v")) for series in group]
            columns = [dict(categories)]
            columns += [_points(find(series, "c:val")) or _points(find(series, "c:yVal")) for series in group]
            indexes = sorted({index for column in columns for index in column})
            self._tables.spend(len(indexes) * len(columns))
            rows = [[column.get(index, "") for column in columns] for index in indexes]
            yield Block(pipe_table([["", *names], *rows]), is_table=True)


def _title(owner: Element) -> str:
    return _text(find(owner, "c:title/c:tx/c:rich")) or text_of(find(owner, "c:title//c:v"))


def _points(source: Element) -> dict[int, str]:
    """Return saved values by their index. Categories in several levels are joined, as in "2024 Q1"."""
    inner, *outer = list(find_all(source, ".//c:lvl")) or [source]
    code = text_of(find(source, ".//c:formatCode"))
    points = {
        integer(point.get("idx", "")): chart_value(text_of(find(point, "c:v")), point.get("formatCode", code))
        for point in find_all(inner, ".//c:pt")
    }
    for level in outer[:3]:
        starts, label = _points(level), ""
        for index in sorted(points):
            label = one_line(starts[index], 80) if index in starts else label
            points[index] = f"{label} {points[index]}".strip()
    return points


def _diagram(model: Element) -> Iterator[Block]:
    """Write a diagram's boxes as a list, each indented under its parent."""
    labels: dict[str, str] = {}
    for box in find_all(model, "dgm:ptLst//dgm:pt"):  # one with an equation is there again, for older programs
        labels.setdefault(box.get("modelId"), _text(find(box, "dgm:t")))
    links = [link for link in find_all(model, "dgm:cxnLst/dgm:cxn") if link.get("type", "parOf") == "parOf"]
    children: dict[str, list[str]] = {}
    for link in sorted(links, key=lambda link: integer(link.get("srcOrd", ""))):
        children.setdefault(link.get("srcId"), []).append(link.get("destId"))
    below = {link.get("destId") for link in links}
    pending = [(point, 0) for point in reversed(labels) if point not in below]
    lines = []
    while pending:
        point, depth = pending.pop()
        if label := labels.pop(point, ""):
            lines.append(f"{'  ' * min(depth, 9)}- {label}")
        pending += [(child, depth + bool(label)) for child in reversed(children.pop(point, []))]
    yield Block("\n".join(lines))


def _text(body: Element) -> str:
    return one_line(" ".join(block.text for block in paragraphs(body)))
