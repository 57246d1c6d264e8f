"""From a table as it was laid out to one row for each case or answer."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from runner.cases import values
from runner.cases.columns import ANSWER_FIELDS, IGNORE, Columns, Pairs, columns_found, parse_columns, renamed
from runner.cases.json_tables import table_in
from runner.cases.long_rows import gather_answers, gather_cases
from runner.cases.names import ID_NAMES, field_name, quoted
from runner.cases.rows import InputRow, scan
from runner.errors import InputError

_ROWS_SEARCHED = 100  # In JSON, the first row need not have every field.
_TOTAL = re.compile(r"\s*(?:(?:grand |sub-? ?)?totals?|sum|count|mean|average)\s*:?\s*", re.IGNORECASE)
_NUMBER = re.compile(r"\s*-?[\d\s.,]+%?")


@dataclass(frozen=True)
class Layout:
    """What `--columns`, `--long` and the name of a sheet say about a table."""

    columns: Pairs = ()
    long: bool = False
    sheet: str | None = None
    optional: Pairs = ()
    """Those of `columns` that the table may lack, because they can be meant for another."""

    @classmethod
    def of(cls, columns: Columns | None = None, long: bool = False, sheet: str | None = None) -> "Layout":
        """From options, or from what `as_json` gave. Raises InputError."""
        return cls(parse_columns(columns or ()), long, sheet)

    def as_json(self) -> dict[str, Any]:
        columns: dict[str, list[str]] = {}
        for field, column in self.columns:
            columns.setdefault(field, []).append(column)
        return {"columns": columns, "long": self.long, "sheet": self.sheet}

    def for_copy(self, path: str) -> "Layout":
        """For the same cases at another path, where they may also have been saved in another form."""
        is_workbook = path.lower().endswith((".xlsx", ".xlsm"))
        return replace(self, sheet=self.sheet if is_workbook else None, optional=self.columns)

    def for_cases(self) -> "Layout":
        """The cases' share, where one set of options describes both cases and answers."""
        shared = ("id", IGNORE, "task", "codes") if self.long else ("id", IGNORE)
        columns = tuple(pair for pair in self.columns if pair[0] in shared or pair[0] not in ANSWER_FIELDS)
        return replace(self, columns=columns, optional=tuple(pair for pair in columns if pair[0] in shared))

    def for_answers(self, cases: "Layout") -> "Layout":
        """The answers' share. They must have each column that the cases, read with `cases`, did not."""
        columns = tuple(pair for pair in self.columns if pair[0] in ANSWER_FIELDS)
        return replace(self, columns=columns, optional=cases.columns)


def input_rows(
    file: IO[bytes], path: Path, layout: Layout = Layout(), *, head: re.Pattern[bytes] | None = None
) -> Iterator[InputRow]:
    """The rows of `scan`, or those inside the one JSON object that holds a whole table."""
    keys = {*ID_NAMES, *(column for field, column in layout.columns if field == "id")}
    rows = scan(file, path, head=head, keys=keys, sheet=layout.sheet)
    first = list(islice(rows, 1))
    if first and first[0].unit == "line" and (inner := table_in(first[0].fields, path, keys)):
        first += islice(rows, 1)
        if len(first) == 1:
            return (InputRow(number, fields, unit="entry") for number, fields in enumerate(inner, 1))
    return chain(first, rows)


def case_rows(rows: Iterable[InputRow], layout: Layout, source: str) -> tuple[Iterator[InputRow], Layout]:
    """A row for each case, under our names, and as much of `layout` as applied."""
    for field, _ in layout.columns:
        if field == "model" or (field in ("task", "codes") and not layout.long):
            raise InputError(
                f"--columns: a case has no field {field}. Name gold by its task, as in diagnoses=COLUMN. "
                "With --long, task and code say which gold a row holds."
            )
    columns = tuple(("note" if field == "text" else field, column) for field, column in layout.columns)
    rows, layout = _mapped(iter(rows), replace(layout, columns=columns), source)
    return (gather_cases(_without_totals(rows, source), source) if layout.long else rows), layout


def answer_rows(rows: Iterable[InputRow], layout: Layout, source: str) -> Iterator[InputRow]:
    """A row for each answer, under our names."""
    rows, _ = _mapped(_without_totals(rows, source), layout, source)
    return gather_answers(rows, source) if layout.long else rows


def is_total(fields: Mapping[str, Any]) -> bool:
    """Whether a row sums up a spreadsheet: the word Total or its like, and otherwise only numbers.

    >>> is_total({"id": "Total", "age": "161", "note": ""})
    True
    """
    if not any(
        isinstance(cell, str) and len(cell) < 20 and _TOTAL.fullmatch(cell) for cell in fields.values()
    ):
        return False
    filled = (cell for cell in fields.values() if not values.is_missing(cell))
    return sum(not _NUMBER.fullmatch(str(cell)) for cell in filled) == 1


def warn_of_total(where: str) -> None:
    logging.getLogger(__name__).warning("%s: ignoring a row of totals.", where)


def _without_totals(rows: Iterable[InputRow], source: str) -> Iterator[InputRow]:
    for row in rows:
        if is_total(row.fields):
            warn_of_total(f"{source}, {row.where}")
        else:
            yield row


def _mapped(rows: Iterator[InputRow], layout: Layout, source: str) -> tuple[Iterator[InputRow], Layout]:
    wanted = {column for _, column in layout.columns}
    first: list[InputRow] = []
    found: dict[str, str] = {}
    while wanted - found.keys() and len(first) < _ROWS_SEARCHED and (row := next(rows, None)):
        first.append(row)
        found |= {field_name(str(name)): name for name in row.fields}
    for field, column in layout.columns:
        if first and column not in found and (field, column) not in layout.optional:
            raise InputError(
                f"{source} has no column {column!r}, which --columns names for {quoted(field)}. "
                f"{columns_found(found.values())}"
            )
    pairs = tuple(pair for pair in layout.columns if pair[1] in found)
    rows = chain(first, rows)
    if pairs:
        rows = (
            InputRow(n, renamed(fields, pairs, f"{source}, {unit} {n}"), unit=unit)
            for n, fields, _, unit in rows
        )
    return rows, replace(layout, columns=pairs, optional=())
