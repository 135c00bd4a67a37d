"""Time and peak memory of `add` for each format, at a usual size and at ten times that.

The embedder is a loopback server that answers at once, so that reading, splitting and indexing are what is measured.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import docx
import pptx

from benchmarks.harness import Finished, memorybot, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider
from tests.support.epubs import make_epub
from tests.support.office import open_document, rich_text
from tests.support.pdfs import make_pdf

Writer = Callable[[Path, int], object]


def sections(number: int) -> Iterator[tuple[str, str]]:
    prose = Prose()
    return ((prose.sentence(3), prose.paragraph()) for _ in range(number))


def as_html(number: int) -> str:
    return "".join(f"<h2>{heading}</h2><p>{text}</p>" for heading, text in sections(number))


def write_markdown(folder: Path, number: int) -> None:
    (folder / "a.md").write_text("".join(f"# {heading}\n\n{text}\n\n" for heading, text in sections(number)))


def write_html(folder: Path, number: int) -> None:
    (folder / "a.html").write_text(as_html(number))


def write_epub(folder: Path, number: int) -> None:
    (folder / "a.epub").write_bytes(make_epub(chapters={"z last.xhtml": as_html(number), "book/a.xhtml": ""}))


def write_word(folder: Path, number: int) -> None:
    document = docx.Document()
    end, style = document.add_paragraph(), document.styles["Heading 1"]
    for heading, text in sections(number):
        end.insert_paragraph_before(heading, style)
        end.insert_paragraph_before(text)
    document.save(str(folder / "a.docx"))


def write_open_document(folder: Path, number: int) -> None:
    body = "".join(f"<text:h>{heading}</text:h><text:p>{text}</text:p>" for heading, text in sections(number))
    (folder / "a.odt").write_bytes(open_document(body))


def write_rich_text(folder: Path, number: int) -> None:
    body = "".join(rf"\outlinelevel0 {heading}\par\pard {text}\par" for heading, text in sections(number))
    (folder / "a.rtf").write_bytes(rich_text(body))


def write_slides(folder: Path, number: int) -> None:
    deck = pptx.Presentation()
    for heading, text in sections(number):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = heading, text
    deck.save(str(folder / "a.pptx"))


def write_json(folder: Path, number: int) -> None:
    (folder / "a.json").write_text(json.dumps([{"title": title, "text": text} for title, text in sections(number)]))


def write_pdf(folder: Path, pages: int) -> None:
    prose = Prose()
    (folder / "a.pdf").write_bytes(make_pdf(["\n".join(prose.sentence() for _ in range(45)) for _ in range(pages)]))


def write_csv(folder: Path, rows: int) -> None:
    prose = Prose()
    lines = (f"{row},{prose.sentence(2)},{row % 97}.50,{prose.sentence()}\n" for row in range(rows))
    (folder / "a.csv").write_text("id,name,price,note\n" + "".join(lines))


def write_one_line(folder: Path, megabytes: int) -> None:
    (folder / "a.txt").write_text(Prose().paragraph(megabytes * 20_000)[: megabytes * 10**6])


def write_files(folder: Path, files: int) -> None:
    for number, (heading, text) in enumerate(sections(files)):
        (folder / f"{number}.md").write_text(f"# {heading}\n\n{text}\n")


CASES: list[tuple[str, Writer, int]] = [
    ("Markdown, sections", write_markdown, 1_000),
    ("HTML, sections", write_html, 1_000),
    ("EPUB, sections", write_epub, 1_000),
    ("Word, sections", write_word, 1_000),
    ("OpenDocument, sections", write_open_document, 1_000),
    ("Rich Text, sections", write_rich_text, 1_000),
    ("PowerPoint, slides", write_slides, 100),
    ("JSON, records", write_json, 1_000),
    ("PDF, pages", write_pdf, 100),
    ("CSV, rows", write_csv, 10_000),
    ("text in one line, MB", write_one_line, 5),
    ("a folder, files", write_files, 500),
]


def add(provider: SyntheticProvider, write: Writer, size: int) -> Finished:
    with scratch_home(**provider.settings) as folder:
        (folder / "input").mkdir()
        write(folder / "input", size)
        return memorybot("add", folder / "input")


def main() -> None:
    provider = SyntheticProvider()
    for label, write, size in CASES:
        usual, large = add(provider, write, size), add(provider, write, 10 * size)
        times = f"{usual.seconds:.1f} s, then {large.seconds:.1f} s, ratio {large.seconds / usual.seconds:.1f}"
        peaks = f"peak {usual.peak_megabytes:.0f} MB, then {large.peak_megabytes:.0f} MB"
        print(f"{label}, {size:,} and ten times that: {times}; {peaks}. {large.output.strip()}", flush=True)


if __name__ == "__main__":
    main()
