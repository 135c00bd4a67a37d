"""Evidence recall on BEAM, whose histories have a few very long conversations.

Usage: python -m benchmarks.beam FOLDER [HOMES], where FOLDER holds one .json.gz file for each history.
The imported histories are kept in HOMES for the next run.
"""

import sys

from benchmarks.evidence import EXCERPT_CHARACTERS, read_histories, report


def main(folder: str, homes: str = "") -> None:
    report(read_histories(folder), homes, EXCERPT_CHARACTERS)


if __name__ == "__main__":
    main(*sys.argv[1:])
