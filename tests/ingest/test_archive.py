import zipfile
from dataclasses import replace

import pytest

from memorybot.config import DEFAULT_LIMITS
from memorybot.errors import SourceError
from memorybot.ingest import readers
from tests.support.mail import make_email, make_ole, make_zip
from tests.support.pdfs import make_pdf

LOCKED = make_ole({"EncryptionInfo": b"x", "EncryptedPackage": b"x"})


def outcomes(data, name="a.zip", **limits):
    """The text or the cause of each member."""
    found = readers.read(name, data, replace(DEFAULT_LIMITS, **limits))
    return {" > ".join(one.headings) or one.place: one.text or one.cause for one in found}


def with_password(data):
    """Marks the first member as encrypted."""
    marked = bytearray(data)
    marked[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(marked)


def test_members_are_named_by_their_paths_and_never_written(tmp_path):
    names = ["../up.txt", f"{tmp_path}/absolute.txt", "a\\b.txt", "__MACOSX/._b.txt", ".git/config"]
    found = outcomes(make_zip({**dict.fromkeys(names, "Words"), "in.zip": make_zip({"ü.txt": "Inner"})}))
    assert list(found) == ["up.txt", f"{tmp_path.as_posix()[1:]}/absolute.txt", "a/b.txt", "in.zip > ü.txt"]
    assert not list(tmp_path.rglob("*.txt")) + list(tmp_path.parent.glob("*.txt"))


def test_each_bad_member_has_its_cause():
    files = {"secret.txt": "x", "broken.txt": "To be spoilt", "locked.docx": LOCKED, "a.mp3": "x", "good.txt": "Fine"}
    files |= {"wrong.txt": make_pdf(["x"]), "cut.zip": make_zip({"a.txt": "x"})[:40]}
    found = outcomes(with_password(make_zip(files, zipfile.ZIP_STORED).replace(b"spoilt", b"SPOILT")))
    causes = ["password", "damaged", "password", "format .mp3", "Fine", "It is a PDF", "incomplete"]
    assert [cause in found[name] for name, cause in zip(files, causes, strict=True)] == [True] * 7


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.zip", with_password(make_zip({"a.txt": "x"})), "protected by a password"),
        ("a.pdf", b"<!DOCTYPE html><html>Sign in</html>", "a web page, despite its name. Rename it to end in .html"),
        ("a.xlsx", make_zip({"a.txt": b"x"}), "a zip archive, despite its name. Rename it to end in .zip"),
        ("a.ods", bytes(range(256)), "It is damaged, or not a workbook"),
        ("a.zip", b"", "It is empty"),
        ("a.pdf", b"", "It is empty"),
        ("a.png", b"", "It is empty"),
        ("a.csv", make_pdf(["x"]), "a PDF, despite its name"),
        ("a.zip", make_zip({"mimetype": "application/epub+zip"}), "an EPUB book"),
        ("a.eml", make_zip({"a.txt": "x"}), "a zip archive"),
        ("a.msg", make_ole({"WordDocument": b"x"}), "old .doc format, despite its name. Save it as .docx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mislabelled_or_encrypted_file_is_refused_with_its_cause(name, data, cause):
    with pytest.raises(SourceError, match=cause):
        outcomes(data, name)


def test_a_file_without_a_suffix_is_read_by_its_content():
    assert outcomes(make_zip({"scan": make_pdf(["Words"])})) == {"scan": "Words"}


def test_the_limits_count_all_that_is_nested():
    small, large = make_zip({f"{n}.txt": "x" for n in range(3)}), make_zip({"a.txt": "x" * 600_000})
    assert len(outcomes(make_zip({"a.zip": small, "b.zip": small}), max_archive_files=8)) == 6
    with pytest.raises(SourceError, match="MAX_ARCHIVE_FILES"):
        outcomes(make_zip({"a.zip": small, "b.zip": small}), max_archive_files=7)
    with pytest.raises(SourceError, match="MAX_UNPACKED_MB"):
        outcomes(make_zip({"a.zip": large, "b.zip": large}), max_unpacked_mb=1)
    with pytest.raises(SourceError, match="MAX_ARCHIVE_FILES"):
        outcomes(bytes(make_email(attached={"a.txt": b"x", "b.txt": b"x"})), "a.eml", max_archive_files=1)
    found = outcomes(bytes(make_email(attached={"a.zip": large, "b.zip": large})), "a.eml", max_unpacked_mb=1)
    assert ["MAX_UNPACKED_MB" in text for text in found.values()] == [False, False, True]


def test_what_is_nested_too_deeply_is_named_and_the_rest_is_read():
    data = make_zip({"deep.txt": "Deep"})
    for level in range(5):
        data = make_zip({"in.zip": data, "a.txt": f"Level {level}"})
    too_deep, *rest = outcomes(data).values()
    assert "MAX_ARCHIVE_DEPTH" in too_deep
    assert rest == [f"Level {level}" for level in range(5)]
    assert "Deep" in outcomes(data, max_archive_depth=6).values()
