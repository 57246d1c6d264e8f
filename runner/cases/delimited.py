"""Cut the text of a CSV or TSV file into rows."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from runner import limits
from runner.cases.headings import TITLE_ROWS, Cells, filled, key_column, under_headings
from runner.cases.names import ID_NAMES
from runner.errors import InputError

_DELIMITERS = ",;\t|"


def csv_rows(text: str, path: Path, keys: Collection[str] = ID_NAMES) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the headings, stripped and in lower case, with the line it begins on."""
    return under_headings(csv_cells(text, path, keys), f"{path}, line")


def csv_cells(text: str, path: Path, keys: Collection[str] = ID_NAMES) -> Iterator[Cells]:
    """The cells of each row that holds something, from the headings on, with the line it begins on."""
    csv.field_size_limit(2**31 - 1)
    lines = text.split("\n")
    longest = max(lines, key=len)
    limits.check_line(len(longest), path, lines.index(longest) + 1)
    start, delimiter = find_headings(lines, keys)
    rows = _quoted_rows(lines, start, delimiter, path, keys)
    # Databases and scripts write tab-separated files with no quoting, in which a quote is only text.
    if delimiter == "\t" and len({line.count("\t") for line in lines[start:] if line.strip()}) == 1:
        try:
            rows = iter(list(rows))
        except InputError:
            rows = ((number, line.split("\t")) for number, line in enumerate(lines[start:], start + 1))
    return filled(rows)


def find_headings(lines: Sequence[str], keys: Collection[str] = ID_NAMES) -> tuple[int, str]:
    """How many lines of titles stand above the headings, one of which is among `keys`, and the delimiter.

    >>> find_headings(["Ward 9, 2026", "id;note"])
    (1, ';')
    """
    top = lines[:TITLE_ROWS]
    for start, line in enumerate(top):
        for delimiter in _DELIMITERS:
            if delimiter in line and key_column(line.split(delimiter, 1000), keys) is not None:
                return start, delimiter
    first = next((line for line in top if line.strip()), "")
    return 0, max(_DELIMITERS, key=first.count)


def _quoted_rows(
    lines: list[str], start: int, delimiter: str, path: Path, keys: Collection[str]
) -> Iterator[Cells]:
    ended = (line + "\n" for line in lines[start:])
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    headings, first = lines[start].split(delimiter), start
    try:
        for cells in reader:
            last = start + reader.line_num
            if last > first + 1 and _are_rows(lines[first:last], headings, delimiter, keys):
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


def _are_rows(lines: Sequence[str], headings: Sequence[str], delimiter: str, keys: Collection[str]) -> bool:
    """Whether two stray quotes made one row of these lines: each has every column, and an id of its own."""
    rows = [line.split(delimiter) for line in lines if line.strip()]
    if any(len(row) != len(headings) for row in rows) or (column := key_column(headings, keys)) is None:
        return False
    ids = {row[column].strip() for row in rows}
    if len(ids) < 2 or any(len(each.split()) != 1 for each in ids):
        return False
    # Commas are common in text, so there the ids must also differ in their digits alone.
    return (delimiter == "\t" and len(headings) > 2) or len({re.sub(r"\d", "", each) for each in ids}) == 1
