"""Peak memory of adding large files, and how the time grows with the number of files.

The embedder is a loopback server that answers at once, so that reading, splitting and indexing are what is measured.
"""

from pathlib import Path

from benchmarks.harness import Finished, memorybot, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider
from tests.support.pdfs import make_pdf


def write_pdf(folder: Path, pages: int) -> None:
    prose = Prose()
    (folder / "book.pdf").write_bytes(make_pdf(["\n".join(prose.sentence() for _ in range(45)) for _ in range(pages)]))


def write_csv(folder: Path, rows: int) -> None:
    prose = Prose()
    lines = (f"{row},{prose.sentence(2)},{row % 97}.50,{prose.sentence()}\n" for row in range(rows))
    (folder / "table.csv").write_text("id,name,price,note\n" + "".join(lines))


def write_notes(folder: Path, files: int) -> None:
    prose = Prose()
    for number in range(files):
        (folder / f"{number}.md").write_text(f"# {prose.sentence(3)}\n\n{prose.paragraph()}\n\n{prose.paragraph()}\n")


def main() -> None:
    provider = SyntheticProvider()
    results: list[Finished] = []
    for label, write, size in [
        ("a PDF of 1,000 pages", write_pdf, 1_000),
        ("a CSV of 100,000 rows", write_csv, 100_000),
        ("500 Markdown files", write_notes, 500),
        ("5,000 Markdown files", write_notes, 5_000),
    ]:
        with scratch_home(**provider.settings) as folder:
            (folder / "input").mkdir()
            write(folder / "input", size)
            results.append(added := memorybot("add", folder / "input"))
        print(f"{label}: {added.seconds:.1f} s, peak {added.peak_megabytes:.0f} MB. {added.output.strip()}")
    print(f"Ten times the files take {results[-1].seconds / results[-2].seconds:.1f} times as long.")


if __name__ == "__main__":
    main()
