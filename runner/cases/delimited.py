"""Cut the text of a CSV or TSV file into rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.cases.names import ID_NAMES, field_name, quoted
from runner.errors import InputError

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20
_BLANK = re.compile(r"[\s\ufeff\x1a]*")

_Cells = tuple[int, list[str]]


def csv_rows(text: str, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the headings, stripped and in lower case, with the line it begins on."""
    headings: list[str] = []
    for line, cells in csv_cells(text, path):
        if not headings:
            headings = _headings(cells, f"{path}, line {line}")
        elif any(cell.strip() for cell in cells[len(headings) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(headings)} headings. "
                "Put quotes around a cell that holds the mark which separates the columns."
            )
        else:
            cells += [""] * (len(headings) - len(cells))
            # A column with no heading counts only where it holds something.
            named = (
                (heading or f"column {number}", cell)
                for number, (heading, cell) in enumerate(zip(headings, cells, strict=False), 1)
                if heading or cell.strip()
            )
            yield line, dict(named)


def csv_cells(text: str, path: Path) -> Iterator[_Cells]:
    """The cells of each row that holds something, from the headings on, with the line it begins on."""
    csv.field_size_limit(2**31 - 1)
    lines = text.split("\n")
    start, delimiter = find_headings(lines)
    rows = _quoted_rows(lines, start, delimiter, path)
    # Databases and scripts write tab-separated files with no quoting, in which a quote is only text.
    if delimiter == "\t" and len({line.count("\t") for line in lines[start:] if line.strip()}) == 1:
        try:
            rows = iter(list(rows))
        except InputError:
            rows = ((number, line.split("\t")) for number, line in enumerate(lines[start:], start + 1))
    return (row for row in rows if not all(map(_BLANK.fullmatch, row[1])))


def find_headings(lines: Sequence[str]) -> tuple[int, str]:
    """How many lines of titles stand above the headings, and the delimiter.

    >>> find_headings(["Ward 9, 2026", "id;note"])
    (1, ';')
    """
    top = lines[:_TITLE_ROWS]
    for start, line in enumerate(top):
        for delimiter in _DELIMITERS:
            if delimiter in line and _id_column(line.split(delimiter, 1000)) is not None:
                return start, delimiter
    first = next((line for line in top if line.strip()), "")
    return 0, max(_DELIMITERS, key=first.count)


def _id_column(headings: Sequence[str]) -> int | None:
    names = (field_name(heading.strip().strip('"')) for heading in headings)
    return next((place for place, name in enumerate(names) if name in ID_NAMES), None)


def _quoted_rows(lines: list[str], start: int, delimiter: str, path: Path) -> Iterator[_Cells]:
    ended = (line + "\n" for line in lines[start:])
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    headings, first = lines[start].split(delimiter), start
    try:
        for cells in reader:
            last = start + reader.line_num
            if last > first + 1 and _are_rows(lines[first:last], headings, delimiter):
                raise InputError(
                    f"{path}, line {first + 1}: a quote that opens here is closed on line {last}, and the "
                    "lines between look like rows of their own. Put quotes around each cell that holds a "
                    "quote, and double that quote."
                )
            yield first + 1, cells
            first = last
    except csv.Error:
        raise InputError(
            f"{path}, line {first + 1}: broken CSV (a quoted cell is not closed, or a quote inside it is "
            "not doubled)."
        ) from None


def _are_rows(lines: Sequence[str], headings: Sequence[str], delimiter: str) -> bool:
    """Whether two stray quotes made one row of these lines: each has every column, and an id of its own."""
    rows = [line.split(delimiter) for line in lines if line.strip()]
    if any(len(row) != len(headings) for row in rows) or (column := _id_column(headings)) is None:
        return False
    ids = {row[column].strip() for row in rows}
    if len(ids) < 2 or any(len(each.split()) != 1 for each in ids):
        return False
    # Commas are common in text, so there the ids must also differ in their digits alone.
    return (delimiter == "\t" and len(headings) > 2) or len({re.sub(r"\d", "", each) for each in ids}) == 1


def _headings(cells: list[str], where: str) -> list[str]:
    headings = [cell.strip().lower() for cell in cells]
    for heading in headings:
        if heading and headings.count(heading) > 1:
            raise InputError(f"{where}, field {quoted(heading)}: two columns have this heading.")
    return headings
