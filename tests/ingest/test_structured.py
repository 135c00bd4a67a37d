import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memorybot.errors import SourceError
from memorybot.ingest.readers import read
from memorybot.ingest.split import PASSAGE_BYTES


def sections(text, encoding="utf-8", name="a.json"):
    return [(section.place, section.text) for section in read(name, text.encode(encoding))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_record_is_cited_by_its_path(encoding):
    crew = [{"name": "Zoë", "pets": [{"kind": "cat"}]}, {"name": "Al", "tags": ["a", "b"]}]
    text = json.dumps({"ship": "Heron", "crew": crew, "year": 1999, "old log": [{"day": 1}]}, ensure_ascii=False)
    assert sections(text, encoding) == [
        ("$", "ship: Heron\nyear: 1999"),
        ("$.crew[0]", "crew.name: Zoë\ncrew.pets[0].kind: cat"),
        ("$.crew[1]", "crew.name: Al\ncrew.tags: a, b"),
        ('$["old log"][0]', "old log.day: 1"),
    ]


def test_values_are_as_typed_and_repeated_keys_are_kept():
    text = '{"a": 1.10, "a": 1E3, "b": [true, false, null, NaN], "c": {}, "d": [], "e": "\\ud800"}'
    assert sections(text) == [("$", "a: 1.10\na: 1E3\nb: true, false, null, NaN\nc: {}\nd: []\ne: \ud800")]
    assert sections("9" * 5_000) == [("$", "9" * 5_000)]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.ndjson"])
def test_the_content_decides_between_json_and_json_lines(name):
    assert sections('{"a": 1}\r\n\r\n{"a": [{"b": 2}]}\r\n', name=name) == [
        ("line 1, $", "a: 1"),
        ("line 3, $", "a[0].b: 2"),
    ]
    assert sections('[\n{"a": 1}\n]', name=name) == [("$[0]", "a: 1")]
    assert sections(" \n", name=name) == []


def test_a_long_string_is_whole_and_the_other_fields_stay_together():
    body = "A line.\n" * 500
    assert sections(json.dumps([{"id": 1, "body": body, "by": "Al"}])) == [
        ("$[0]", "id: 1\nby: Al"),
        ("$[0].body", f"body: {body}"),
    ]


def test_a_long_array_of_scalars_is_packed():
    found = sections(json.dumps({"n": list(range(1_000))}))
    assert len(found) == 5
    numbers = []
    for place, text in found:
        run = text.removeprefix("n: ").split(", ")
        assert place == f"$.n[{run[0]}] to [{run[-1]}]"
        assert len(text.encode()) <= PASSAGE_BYTES
        numbers += map(int, run)
    assert numbers == list(range(1_000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n "a": 1,\n "b" 2\n}', "at line 3, column 6 "),
        ('{"a": 1}\n\n{"a": oops}\n', "at line 3, column 7 "),
        ('{"a": 1}\n{"a": 2\n{"a": 3}\n', "at line 3, column 1, in the record that starts on line 2"),
    ],
)
def test_a_syntax_error_names_its_place(text, message):
    with pytest.raises(SourceError, match=message):
        sections(text)


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_nesting_has_a_limit(opening, closing):
    leaf = "x" * 2_000
    assert sections(f'{opening * 200}"{leaf}"{closing * 200}')[0][1].endswith(leaf)
    for depth in (201, 100_000):
        with pytest.raises(SourceError, match="deeper than the limit of 200 levels"):
            sections(f"{opening * depth}1{closing * depth}")


def keys_and_leaves(value):
    if isinstance(value, dict | list):
        for member in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from keys_and_leaves(member)
    else:
        yield value if isinstance(value, str) else json.dumps(value)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text().map(lambda text: text * 90)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=8), inner))


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(VALUES, max_size=3), st.sampled_from([None, 2]))
@pytest.mark.slow
def test_whatever_json_writes_comes_back(values, indent):
    found = sections("\n".join(json.dumps(value, indent=indent) for value in values))
    text = "\n".join(text for _, text in found)
    assert [part for part in keys_and_leaves(values) if part not in text] == []
