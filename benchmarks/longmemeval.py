"""Evidence recall on LongMemEval-S, whose histories have about 50 conversations for each question.

Usage: python -m benchmarks.longmemeval FOLDER [HOMES], where FOLDER holds one .json.gz file for each history.
The imported histories are kept in HOMES for the next run. Their dates fit only the day of the import.
"""

import sys

from benchmarks.evidence import EXCERPT_CHARACTERS, read_histories, report


def main(folder: str, homes: str = "") -> None:
    report(read_histories(folder), homes, EXCERPT_CHARACTERS)


if __name__ == "__main__":
    main(*sys.argv[1:])
