"""Read one sheet of an Excel workbook, with each cell as the text that a CSV file would hold."""

import logging
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from runner import limits
from runner.cases.cells import plain
from runner.cases.columns import field_of
from runner.cases.headings import TITLE_ROWS, Cells, key_column, under_headings
from runner.cases.names import field_name
from runner.cases.opening import parsing
from runner.errors import InputError
from runner.text import with_line_feeds

_LAST_ROW = 1 << 20
_FULL_CELL = 32_767
_CELL_BYTES = 32


def sheet_rows(
    file: IO[bytes], path: Path, keys: Collection[str], sheet: str | None
) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of `sheet`, else of the one visible sheet that has a column among `keys`."""
    with parsing(path, "an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and features that it drops.
        with zipfile.ZipFile(file) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(
                    f"{path} is a zip archive but no .xlsx workbook. Unpack it, or save it as one."
                )
            limits.check_unpacked(
                sum(part.file_size for part in archive.infolist()), limits.TABLE_BYTES, path
            )
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
            rows = list(_cells(_choose(book.worksheets, path, keys, sheet), path))
    if not rows:
        return iter(())
    start = _headings_at(rows, keys)
    if start is None:
        start = max(range(len(rows[:TITLE_ROWS])), key=lambda at: sum(map(bool, rows[at][1])))
    rows[start][1].extend([""] * (max(len(cells) for _, cells in rows) - len(rows[start][1])))
    _warn_of_losses(rows[start:], path)
    return under_headings(rows[start:], f"{path}, row")


def _choose(sheets: list[Any], path: Path, keys: Collection[str], name: str | None) -> Any:
    if name is not None:
        if named := [sheet for sheet in sheets if sheet.title.casefold() == name.casefold()]:
            return named[0]
        raise InputError(f"{path} has no sheet {name!r}. Its sheets are {_titles(sheets)}.")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tops = {sheet: top for sheet in visible if (top := list(islice(_cells(sheet, path), TITLE_ROWS)))}
    headings = {
        sheet: top[at][1] for sheet, top in tops.items() if (at := _headings_at(top, keys)) is not None
    }
    # A sheet that explains the columns has "id" in a row too, but beside no other field of ours.
    tables = [sheet for sheet, cells in headings.items() if _has_another_field(cells, keys)]
    tables = tables or list(headings) or list(tops)
    if len(tables) > 1:
        raise InputError(
            f"{path} has several sheets that could be meant: {_titles(tables)}. "
            f'Name one, as in "{path}#{tables[0].title}".'
        )
    return (tables or sheets)[0]


def _has_another_field(headings: list[str], keys: Collection[str]) -> bool:
    return any(name not in keys and field_of(name) for name in map(field_name, headings))


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _headings_at(rows: list[Cells], keys: Collection[str]) -> int | None:
    top = enumerate(cells for _, cells in rows[:TITLE_ROWS])
    return next((at for at, cells in top if len(cells) > 1 and key_column(cells, keys) is not None), None)


def _cells(sheet: Any, path: Path) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    size = 0
    for number, row in enumerate(islice(sheet.iter_rows(), _LAST_ROW), 1):
        cells, used = [""] * len(row), [(at, cell) for at, cell in enumerate(row) if cell.value is not None]
        size += _CELL_BYTES * len(row)
        # A text is stored once, however many cells show it, so the archive's size is no bound.
        size += sum(len(cell.value) for _, cell in used if isinstance(cell.value, str))
        limits.check_unpacked(size, limits.TABLE_BYTES, path)
        for at, cell in used:
            cells[at] = _text(cell, path)
        if any(cells[at].strip() for at, _ in used):
            yield number, cells


def _text(cell: Any, path: Path) -> str:
    if isinstance(value := cell.value, str):
        return with_line_feeds(unescape(value)) if "_x" in value or "\r" in value else value
    if isinstance(value, bool):
        return str(value).lower()
    text = str(plain(value, path)).removesuffix(".0")
    # The format 0000000 shows the number 210093 as the code that was typed.
    return text.zfill(len(cell.number_format)) if re.fullmatch("0+", cell.number_format or "") else text


def _warn_of_losses(rows: list[Cells], path: Path) -> None:
    def first(is_lost: Any) -> int | None:
        return next((number for number, cells in rows if any(map(is_lost, cells))), None)

    warn = logging.getLogger(__name__).warning
    if number := first(lambda cell: len(cell) == _FULL_CELL):
        warn("%s, row %d: a cell has the most text that Excel allows, so it was probably cut.", path, number)
    if number := first(re.compile(r"#(?:NAME\?|REF!|VALUE!|DIV/0!|NUM!)").fullmatch):
        warn("%s, row %d: a cell holds a formula's error, such as #NAME?, in place of a value.", path, number)
