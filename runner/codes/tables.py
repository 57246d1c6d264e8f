"""Read the project's tables: tab-separated text whose opening comment says who labelled it."""

import re
from pathlib import Path

DATA = Path(__file__).with_name("data")
_CREDIT = re.compile(r"model-labelled|labelled by \S", re.IGNORECASE)


def read_table(path: Path, *, columns: int = 0) -> list[tuple[str, ...]]:
    """The rows of a table, cells stripped, without blank lines and lines that begin with `#`.

    The opening comment must say "model-labelled", or "labelled by" and who. Empty cells that a row leaves
    off its end are filled in, up to `columns`.
    """
    lines = path.read_text(encoding="utf-8").splitlines()
    if not any(line.startswith("#") and _CREDIT.search(line) for line in lines[:3]):
        raise ValueError(f'{path} must open with a comment that says "model-labelled" or "labelled by NAME".')
    rows = (line.split("\t") for line in lines if line.strip() and not line.startswith("#"))
    return [(*map(str.strip, row), *[""] * (columns - len(row))) for row in rows]


def alternatives(cell: str) -> list[str]:
    """The values of a cell that lists several, separated by `|`."""
    return [value.strip() for value in cell.split("|") if value.strip()]
