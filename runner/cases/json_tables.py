"""Find the rows of a table that is saved as one JSON object."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from runner.cases.names import field_name, holds_restricted
from runner.errors import InputError


def table_in(whole: Mapping[str, Any], path: Path, keys: Collection[str]) -> list[dict[str, Any]]:
    """The rows, or none if `whole` is no table. `keys` are the names that an id may have."""
    parts = list(whole.values())
    if ids := [part for name, part in whole.items() if field_name(name) in keys]:
        # By column: pandas' default, {"id": {"0": "a1"}}, or {"id": ["a1"]}.
        if isinstance(ids[0], dict) and all(isinstance(part, dict) for part in parts):
            return [{name: part.get(key) for name, part in whole.items()} for key in ids[0]]
        if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
            return [dict(zip(whole, cells, strict=True)) for cells in zip(*parts, strict=True)]
        return []
    if _are_records(parts, keys):  # By row: {"0": {"id": "a1"}}.
        return parts
    lists = [name for name, part in whole.items() if isinstance(part, list) and _are_records(part, keys)]
    if len(lists) > 1:
        raise InputError(f"{path} holds {len(lists)} lists of rows. Save each as a file of its own.")
    if lists and holds_restricted({name: part for name, part in whole.items() if name not in lists}):
        raise InputError(f"{path}: the flag 'restricted' counts only at the top level of a case.")
    return whole[lists[0]] if lists else []  # Wrapped: {"cases": [...]}.


def _are_records(values: list[Any], keys: Collection[str]) -> bool:
    if not values or not all(isinstance(each, dict) for each in values):
        return False
    return any(field_name(name) in keys for name in values[0])
