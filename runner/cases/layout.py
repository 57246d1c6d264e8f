"""From a table as it was laid out to one row for each case or answer."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from runner.cases.names import ID_NAMES, field_name, holds_restricted
from runner.cases.rows import Row, scan
from runner.errors import InputError


def records(file: IO[bytes], path: Path, *, head: re.Pattern[bytes] | None = None) -> Iterator[Row]:
    """The rows of `scan`, or those inside the one JSON object that holds a whole table."""
    rows = scan(file, path, head=head)
    first = list(islice(rows, 1))
    if first and (inner := _table_in(first[0].fields, path)):
        first += islice(rows, 1)
        if len(first) == 1:
            return (Row(number, fields, unit="entry") for number, fields in enumerate(inner, 1))
    return chain(first, rows)


def _table_in(whole: Mapping[str, Any], path: Path) -> list[dict[str, Any]]:
    parts = list(whole.values())
    if ids := [part for name, part in whole.items() if field_name(name) in ID_NAMES]:
        # By column: pandas' default, {"id": {"0": "a1"}}, or {"id": ["a1"]}.
        if isinstance(ids[0], dict) and all(isinstance(part, dict) for part in parts):
            return [{name: part.get(key) for name, part in whole.items()} for key in ids[0]]
        if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
            return [dict(zip(whole, cells, strict=True)) for cells in zip(*parts, strict=True)]
        return []
    if _are_records(parts):  # By row: {"0": {"id": "a1"}}.
        return parts
    lists = [name for name, part in whole.items() if isinstance(part, list) and _are_records(part)]
    if len(lists) > 1:
        raise InputError(f"{path} holds {len(lists)} lists of rows. Save each as a file of its own.")
    if lists and holds_restricted({name: part for name, part in whole.items() if name not in lists}):
        raise InputError(f"{path}: the flag 'restricted' counts only at the top level of a case.")
    return whole[lists[0]] if lists else []  # Wrapped: {"cases": [...]}.


def _are_records(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(each, dict) for each in values) and _has_id(values[0])


def _has_id(names: Iterable[str]) -> bool:
    return not ID_NAMES.isdisjoint(map(field_name, names))
