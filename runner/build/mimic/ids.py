"""Read a user's list of test stays."""

import re
from pathlib import Path

from runner.cases.delimited import csv_cells
from runner.cases.opening import open_seekable, reading, unpacked
from runner.cases.rows import is_json, json_values, table_text
from runner.errors import InputError

_LARGEST_BYTES = 256 << 20
_HEADER = re.compile(r"hadm[ _-]?ids?|ids?", re.I)
_NUMBER = re.compile(r"([0-9]{1,18})(?:[.,]0+)?")  # pandas writes 20044587.0 when a column has gaps.


def read_ids(path: Path) -> set[int]:
    """The `hadm_id`s in a file: a plain list, a table with that column, or JSON or JSON Lines of either."""
    with reading(path), open_seekable(path) as file:
        data = unpacked(file).read(_LARGEST_BYTES + 1)
    if len(data) > _LARGEST_BYTES:
        raise InputError(f"{path} is over {_LARGEST_BYTES >> 20} MB. Give a file of hadm_id values alone.")
    text = table_text(data, path).rstrip("\x1a")
    ids = _from_json(path, text) if is_json(text) else _from_table(path, text)
    if not ids:
        raise InputError(f"{path} holds no hadm_id.")
    return ids


def _from_json(path: Path, text: str) -> set[int]:
    values = [
        entry.get("hadm_id", entry.get("id")) if isinstance(entry, dict) else entry
        for _, entry in json_values(text, path)
    ]
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    return {_id(str(value), f"{path}, entry {number}") for number, value in enumerate(values, 1)}


def _from_table(path: Path, text: str) -> set[int]:
    rows = [(line, [cell.strip() for cell in row]) for line, row in csv_cells(text, path)]
    rows = [(line, row) for line, row in rows if not row[0].startswith(("#", "sep="))]
    for index, (_, row) in enumerate(rows):
        if named := [(cell.lower(), place) for place, cell in enumerate(row) if _HEADER.fullmatch(cell)]:
            place = min(named)[1]  # hadm_id before id.
            cells = [(line, "".join(row[place : place + 1])) for line, row in rows[index + 1 :]]
            return {
                _id(cell, f"{path}, line {line}")
                for line, cell in cells
                if cell and not _HEADER.fullmatch(cell)
            }
    if len(rows) > 1 and any(sum(map(bool, row)) > 1 for _, row in rows):
        raise InputError(f"{path} has several columns, and none is headed hadm_id.")
    return {_id(word, f"{path}, line {line}") for line, row in rows for cell in row for word in cell.split()}


def _id(cell: str, place: str) -> int:
    if not (number := _NUMBER.fullmatch(cell.strip())):
        raise InputError(
            f"{place}: expected a hadm_id, which is a whole number such as 20044587. "
            "A table needs a column headed hadm_id."
        )
    return int(number[1])
