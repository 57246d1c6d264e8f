"""Read a DataFrame. pandas is never imported: whoever has one of its frames has it already."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeGuard

from runner.cases.cells import plain
from runner.cases.headings import check_distinct
from runner.errors import InputError


class Frame(Protocol):
    """A DataFrame of pandas or Polars, or a pyarrow table."""

    @property
    def columns(self) -> Any: ...


def is_frame(value: object) -> TypeGuard[Frame]:
    return hasattr(value, "columns") and (hasattr(value, "iloc") or hasattr(value, "__arrow_c_stream__"))


def frame_rows(frame: Any, source: str) -> Iterator[dict[str, Any]]:
    """A named index counts as a column. One with no name is the column `_index`."""
    if not is_frame(frame):
        raise InputError(
            f"{source}: expected a path, a dictionary or a DataFrame, not {type(frame).__name__}."
        )
    return _pandas_rows(frame, source) if hasattr(frame, "iloc") else _arrow_rows(frame, source)


def _arrow_rows(frame: Any, source: str) -> Iterator[dict[str, Any]]:
    from runner.cases.arrow_tables import table_rows

    return table_rows(frame, source)


def _pandas_rows(frame: Any, source: str) -> Iterator[dict[str, Any]]:
    # Not through Arrow, which refuses a column that mixes lists and text.
    columns = [(_heading(name), column.array) for name, column in frame.items()]
    check_distinct((name for name, _ in columns), source)
    index = {
        "_index" if name is None else str(name): frame.index.get_level_values(level)
        for level, name in enumerate(frame.index.names)
    }
    table = index | dict(columns)
    return (
        {name: plain(value, source) for name, value in zip(table, row, strict=True)}
        for row in zip(*table.values(), strict=True)
    )


def _heading(name: object) -> str:
    """Columns on two levels, such as ("gold", "labs"), are joined with a dot."""
    return ".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
