"""From the cells of a CSV file or a sheet to rows under their headings."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from runner.cases.names import field_name, quoted
from runner.errors import InputError

TITLE_ROWS = 20
"""The headings are looked for in this many rows."""

Cells = tuple[int, list[str]]
"""A row's number and its cells."""

_BLANK = re.compile(r"[\s\ufeff\x1a]*")


def key_column(headings: Sequence[str], keys: Collection[str]) -> int | None:
    """The place of the first of `headings` that is among `keys`."""
    names = (field_name(heading[:200].strip().strip('"')) for heading in headings)
    return next((place for place, name in enumerate(names) if name in keys), None)


def filled(rows: Iterable[Cells]) -> Iterator[Cells]:
    return (row for row in rows if not all(map(_BLANK.fullmatch, row[1])))


def under_headings(rows: Iterable[Cells], where: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each later row under the first, stripped and in lower case. `where` is as in "a.csv, line"."""
    headings: list[str] = []
    for number, cells in rows:
        if not headings:
            headings = [cell.strip().lower() for cell in cells]
            check_distinct(headings, f"{where} {number}")
        elif any(cell.strip() for cell in cells[len(headings) :]):
            raise InputError(
                f"{where} {number}: {len(cells)} cells under {len(headings)} headings. "
                "Put quotes around a cell that holds the mark which separates the columns."
            )
        else:
            cells += [""] * (len(headings) - len(cells))
            # A column with no heading counts only where it holds something.
            named = (
                (heading or f"column {place}", cell)
                for place, (heading, cell) in enumerate(zip(headings, cells, strict=False), 1)
                if heading or cell.strip()
            )
            yield number, dict(named)


def check_distinct(headings: Iterable[str], where: str) -> None:
    for heading, count in Counter(headings).items():
        if heading and count > 1:
            raise InputError(f"{where}, field {quoted(heading)}: two columns have this heading.")
