import base64
import json
import random
import textwrap

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memorybot.ingest.split import PASSAGE_BYTES
from tests.ingest.test_text import pieces
from tests.support.chat import write
from tests.support.mail import make_zip

BLOB = base64.b64encode(random.Random(0).randbytes(2_000)).decode()
LINES = textwrap.wrap(BLOB, 76)
BUNDLE = "function a(b,c){return b+c};" * 60


@pytest.mark.parametrize(
    ("name", "top", "definition", "bottom"),
    [
        ("a.py", "class Silo:\n", "    # N\n    @cached(\n        1\n    )\n    def N(self):\nBODY\n\n", ""),
        ("a.py", "class Silo:\n", '    def N(self):\n        x = """\nleft\n\nmargin\n"""\nBODY\n', ""),
        ("A.JAVA", "class Silo\n{\n", "\t/**\n\t * N\n\t */\n\t@Test\n\tvoid N()\n\t{\nBODY\n\t}\n", "}"),
        ("a.rb", "module Silo\n", "  def N\nBODY\n\n  end\n\n", "end"),
        ("a.c", "namespace Silo {\n", "  static int\n  N(void) {\n#ifdef X\nBODY\n#endif\n  }\n\n", "}"),
    ],
)
def test_code_is_cut_between_definitions(name, top, definition, bottom):
    body = "        step_one(of, many)\n\n"
    definitions = [definition.replace("N", f"f{n}").replace("BODY", body * (n % 5 * 6 + 1)) for n in range(12)]
    found = pieces(name, top + "".join(definitions) + bottom)
    assert all(any(one.rstrip() in piece.text for piece in found) for one in definitions)
    assert all("Silo" in piece.keywords for piece in found[1:])


def test_a_long_function_is_cut_between_its_statements():
    statement = "    if ready:\n        go()\n    else:\n        wait()\n"
    first, *others = pieces("a.py", "import os\n\n\ndef run():\n" + statement * 60)
    assert first.text.startswith("import os\n\n\ndef run():\n    if")
    assert {(piece.text[:13], piece.keywords) for piece in others} == {("    if ready:", "def run():")}


@settings(deadline=None, max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["\n", "\n    ", "\n\t", "# c\n", "@a\n", "}", '"""', "f(é) " * 40]), max_size=80))
def test_all_code_is_kept_on_its_lines(parts):
    code = "".join(parts)
    found = pieces("a.py", code.encode("utf-8-sig"))
    for piece in found:
        numbers = list(map(int, piece.location.split()[1].split("-")))
        assert piece.text in "\n".join(code.split("\n")[numbers[0] - 1 : numbers[-1]])
        assert len(piece.text.encode()) <= PASSAGE_BYTES
    assert "".join("".join(piece.text for piece in found).split()) == "".join(code.split())


@pytest.mark.parametrize(("name", "frame"), [("a.html", "<pre>{}</pre>"), ("a.md", "```\n{}```"), ("a.txt", "{}")])
def test_a_listing_keeps_its_indentation(name, frame):
    found = pieces(name, frame.format("class A:\n" + "    def f(self):\n        return 1\n\n" * 90))
    assert {piece.text[:7] for piece in found[1:]} == {"    def"}


@pytest.mark.parametrize(
    ("name", "frame", "blob"),
    [
        ("a.md", "Before ![map](data:image/png;base64,{}) after", BLOB),
        ("a.md", "# Before ![](data:image/gif;base64,{})\nafter", BLOB[:60]),
        ("a.txt", "Before\n{}\nafter", "\n".join(LINES)),
        ("a.py", 'Before = (\n    b"{}"\n)\nafter', '"\n    b"'.join(LINES)),
        ("a.yaml", "Before: !!binary |\n  {}\nafter: 1", "\n  ".join(LINES)),
        ("a.json", '{{"Before": "{} after"}}', "\\n".join(LINES)),
        ("a.log", 'Before "{}" after', BLOB.replace("/", "\\/")),
        ("a.csv", "Before,after\n{},1", BLOB),
    ],
    ids=lambda value: value[:8],
)
def test_embedded_base64_is_left_out(name, frame, blob):
    (piece,) = pieces(name, text := frame.format(blob))
    assert all(part in piece.text for part in ("Before", "[base64 left out]", "after"))
    assert not any(line[:12] in piece.text + piece.location for line in LINES)
    assert "line" not in piece.location or piece.location.endswith(str(text.count("\n") + 1))


@pytest.mark.parametrize(
    "text",
    [
        f"ssh-rsa {BLOB[:716]} me",
        "Gene: " + "ACGTacgt" * 120,
        "Hashes:\n" + "\n".join(random.Random(n).randbytes(32).hex() for n in range(15)),
        "Tokens:\n" + "\n".join(line[:44] for line in LINES[:20]),
        "Classes:\n"
        + "\n".join(f"AbstractSingletonProxyFactoryBeanDefinitionRegistryPostProcessor{n}" for n in range(15)),
        "\n".join(LINES[:14]),
    ],
    ids=["key", "gene", "hashes", "tokens", "names", "nothing else"],
)
def test_what_only_looks_like_a_blob_stays(text):
    assert [piece.text for piece in pieces("a.txt", text)] == [text]


def test_generated_files_are_passed_over_unless_named(tmp_path, open_chat):
    generated = {"Cargo.lock": "a", "pnpm-lock.yaml": "a", "go.sum": "a", "a.min.css": "a", "a.js.map": "a"}
    generated |= {"bundle.js": f"/* Licence */\n{BUNDLE}", "logo.b64": "\r\n".join(LINES)}
    written = {"lock.py": "a", "main.js": f'const text = "{"word " * 400}";\nshow(text);', "long.txt": BUNDLE}
    for name, text in (generated | written).items():
        write(tmp_path / "app" / name, text)
    chat = open_chat()

    def stored():
        return {source.name for source in chat.bot.sources()}

    assert "Passed over 7 generated files" in chat("/docs app")
    chat("/docs app/*.js")
    assert stored() == set(written)
    chat("/docs app/bundle.js app/*.lock app/logo.b64")
    assert stored() == {*written, "bundle.js", "Cargo.lock", "logo.b64"}
    write(tmp_path / "app" / "bundle.js", BUNDLE + "edited()")
    assert "1 source updated" in chat("/docs app")


def test_an_archive_is_like_a_folder(tmp_path, open_chat):
    write(tmp_path / "a.zip", make_zip({"yarn.lock": "hashes", "b.md": "A note.", "notes/2020-03-03.md": "Swam."}))
    chat = open_chat()
    assert "Passed over 1 generated file in" in chat("/docs a.zip")
    assert chat.bot.search("hashes", exact=True) == []
    assert chat.bot.search("What did I note on 3 March 2020?")[0].text == "Swam."


def test_a_notebook_is_read_by_cell():
    table = "<table><tr><th>Bin<th>Sacks<tr><td>Rye<td>4</table>"
    outputs = [
        {"text": ["\x1b[1m42\x1b[0m\n"]},
        {"data": {"image/png": BLOB}},
        {"data": {"text/html": [table], "text/plain": ["Bin ..."]}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Stock\n", "Counted."]},
        {"cell_type": "code", "source": ["if x:\n", "    print(x)"], "outputs": outputs},
    ]
    assert [(piece.location, piece.text) for piece in pieces("a.ipynb", json.dumps({"cells": cells}))] == [
        ("Stock, cell 1", "# Stock\nCounted."),
        ("Stock, cell 2", "if x:\n    print(x)"),
        ("Stock, output of cell 2", "42\n\n| Bin | Sacks |\n| --- | --- |\n| Rye | 4 |"),
    ]
