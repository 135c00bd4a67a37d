"""Sources for the tests of reading."""

from tests.support.chat import write
from tests.support.pdfs import make_pdf

CODE = "class Timer:\n" + "".join(f"    def lap_{n}(self):\n        return self.seconds * {n}\n\n" for n in range(60))
GUIDE = """# Guide

## 1. Sowing

Sow the beans in April.

### Soil

Loam is best.

## 2. Harvest

Pick the beans in August.

### Soil

Dig it over.
"""


def page(number, lines=3):
    return "\n".join(f"Clause {number}.{line} of the lease covers topic{number}x{line}." for line in range(lines))


def lease(home, pages=12, lines=3, name="lease.pdf"):
    return write(home / "docs" / name, make_pdf([page(number, lines) for number in range(1, pages + 1)]))
