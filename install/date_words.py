"""Writes memorybot/dates/date_words.json: the words for past dates in other languages, from Unicode's CLDR.

Usage: uv run --with babel python install/date_words.py

Babel holds the same data, but is 30 MB, and loading its locales would slow a first turn.
"""

import json
from pathlib import Path

from babel import Locale

LANGUAGES = "de es fr hi it ja nl pl pt ru tr zh".split()
UNITS = ("day", "week", "month", "year")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
AMBIGUOUS = {"hier"}  # "yesterday" in French, but "here" in German and Dutch


def main() -> None:
    months, weekdays, back, ago, last_weekdays = {}, {}, {}, {}, {}
    for locale in map(Locale, LANGUAGES):
        fields = locale._data["date_fields"]
        for context in ("format", "stand-alone"):
            months |= {name.lower(): number for number, name in locale.months[context]["wide"].items()}
        weekdays |= {name.lower(): number for number, name in locale.days["format"]["wide"].items()}
        last_weekdays |= {fields[day]["relative"][-1].lower(): number for number, day in enumerate(WEEKDAYS)}
        for unit in UNITS:
            back |= {words.lower(): f"{-step} {unit}" for step, words in fields[unit]["relative"].items() if step <= 0}
            ago |= {pattern.lower(): unit for pattern in fields[unit]["past"].values() if "{0}" in pattern}
    words = {
        "source": "Unicode CLDR, through Babel. Copyright Unicode, Inc., under the Unicode License v3",
        "months": {name: number for name, number in months.items() if not name[0].isdigit()},
        "weekdays": weekdays,
        "last_weekdays": last_weekdays,
        "back": {phrase: meaning for phrase, meaning in back.items() if phrase not in AMBIGUOUS},
        "ago": ago,
    }
    text = json.dumps(words, ensure_ascii=False, indent=1, sort_keys=True)
    (Path(__file__).parent.parent / "memorybot/dates/date_words.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
