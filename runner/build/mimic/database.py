"""A scratch DuckDB database that reads MIMIC's tables, and words its failures without record text."""

import errno
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from runner.build.mimic.pieces import Header, Piece, TableReader
from runner.build.mimic.tables import COLUMNS
from runner.errors import InputError

OnStep = Callable[[str, int, int], None]
"""Called with a step's name, how much of it is done, and its total."""

_MEMORY_LIMIT = "1500MB"
_MOST_THREADS = 4  # Each has buffers of its own, and unpacking cannot feed more.
_SHOWN_AS_WRITTEN = ("labevents", "discharge", "radiology")  # Large, and no text of theirs is a key.
_EXPECTED = {"BIGINT": "a whole number", "TIMESTAMP": "a date such as 2180-05-06 22:23:00"}


class Database:
    """In memory, spilling to the `work` folder. It never installs or loads an extension."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        work: Path,
        files: Mapping[str, Path],
        progress: OnStep | None,
    ) -> None:
        self._connection = connection
        self._work = work
        self._files = files
        self.progress: OnStep = progress or (lambda step, done, total: None)
        self.checksums: dict[str, str] = {}
        """Of each table that has been read."""

    def has(self, table: str) -> bool:
        return table in self._files

    def run(self, sql: str, **parameters: object) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, parameters or None).fetchall()

    def put(self, name: str, columns: Mapping[str, str], rows: Sequence[Sequence[object]]) -> None:
        """Make a table of Python rows, through JSON: binding them one by one is far slower."""
        self.run(
            f"CREATE TABLE {name} AS SELECT unnest(from_json($rows, $shape), recursive := true)",
            rows=json.dumps([dict(zip(columns, row, strict=True)) for row in rows]),
            shape=json.dumps([columns]),
        )

    def load(self, table: str, query: str = "FROM piece") -> None:
        """Make `table` from what `query` selects of each `piece` of its file."""

        def keep(number: int) -> None:
            self.run(f"INSERT INTO {table} {query}" if number else f"CREATE TABLE {table} AS {query}")

        self._scan(table, keep)

    def spool(self, table: str, query: str) -> None:
        """As `load`, for more rows than memory holds: `table` is a view of Parquet files."""
        parts = []

        def keep(number: int) -> None:
            parts.append(self._work / f"{table}-{number}.parquet")
            self.run(f"COPY ({query}) TO {_literal(str(parts[-1]))} (FORMAT parquet, COMPRESSION lz4_raw)")

        self._scan(table, keep)
        paths = ", ".join(_pattern(part) for part in parts)
        self.run(f"CREATE VIEW {table} AS FROM read_parquet([{paths}], hive_partitioning = false)")

    def _scan(self, table: str, keep: Callable[[int], None]) -> None:
        path = self._files[table]
        size = path.stat().st_size
        with TableReader(path) as reader, ThreadPoolExecutor(1) as unpacker:
            header = reader.header()
            pieces = reader.pieces(self._work / table)
            number, piece = 0, next(pieces, None)
            while piece:
                following = unpacker.submit(next, pieces, None)
                try:
                    self.run(f"CREATE OR REPLACE VIEW piece AS {_select(table, header, piece)}")
                    keep(number)
                except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
                    following.result()  # A damaged gzip is the better explanation.
                    raise InputError(_bad_row(table, path, piece, str(error))) from None
                piece.path.unlink()
                self.progress(f"Reading {table}", piece.bytes_read, size)
                number, piece = number + 1, following.result()
            self.checksums[table] = reader.sha256


def check_columns(files: Mapping[str, Path]) -> None:
    """Refuse a table that lacks a column now, and not after minutes of reading the others."""
    for table, path in files.items():
        with TableReader(path) as reader:
            names = reader.header().names
        if missing := [column for column in COLUMNS[table] if column not in names]:
            raise InputError(
                f"The table {table} ({path}) has no column {', '.join(missing)} in its first row. "
                "The build reads MIMIC-IV 2.2 to 3.1, as downloaded."
            )
        if repeated := [column for column in COLUMNS[table] if names.count(column) > 1]:
            raise InputError(f"The table {table} ({path}) has the column {repeated[0]} more than once.")


@contextmanager
def open_database(work: Path, files: Mapping[str, Path], progress: OnStep | None) -> Iterator[Database]:
    """A failed write leaves as an `OSError`, as Python's own would."""
    settings: dict[str, Any] = {
        "memory_limit": _MEMORY_LIMIT,
        "threads": min(os.cpu_count() or 1, _MOST_THREADS),
        "temp_directory": str(work / "spill"),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    try:
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
            connection.execute("SET enable_external_file_cache = false")
            yield Database(connection, work, files, progress)
    except duckdb.Error as error:
        message = str(error)
        for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(number) in message:
                raise OSError(number, os.strerror(number)) from None
        if "max_temp_directory_size" in message:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
        if isinstance(error, duckdb.OutOfMemoryException):
            raise InputError("The build ran out of memory. It needs up to 4 GB.") from None
        if isinstance(error, duckdb.IOException):
            raise OSError(errno.EIO, message) from None
        raise
    except RuntimeError as error:
        if "Query interrupted" in str(error):  # How DuckDB passes on Ctrl-C.
            raise KeyboardInterrupt from None
        raise


def _select(table: str, header: Header, piece: Piece) -> str:
    wanted = COLUMNS[table]
    names = [name if name in wanted else f"unused_{index}" for index, name in enumerate(header.names)]
    types = ", ".join(f"{name}: '{wanted.get(name, 'VARCHAR')}'" for name in names)
    trimmed = [name for name, kind in wanted.items() if kind == "VARCHAR" and table not in _SHOWN_AS_WRITTEN]
    columns = (f"nullif(trim({name}), '') AS {name}" if name in trimmed else name for name in wanted)
    line_end = r"\r\n" if header.crlf else r"\n"  # DuckDB would go by the first, even inside a note.
    return f"""
        SELECT {", ".join(columns)} FROM read_csv(
            {_pattern(piece.path)}, columns = {{{types}}}, delim = '{header.delimiter}', header = false,
            new_line = '{line_end}', auto_detect = false,
            quote = '"', escape = '"', hive_partitioning = false)"""


def _bad_row(table: str, path: Path, piece: Piece, message: str) -> str:
    """DuckDB's message quotes the row, so only its line number and a known column's name are taken."""
    line = re.search(r"CSV Error on Line: (\d+)", message)
    place = f"{path}, near line {piece.lines_before + int(line[1]):,}" if line else str(path)
    column = re.search(r'Error when converting column "(\w+)"', message)
    if column and (expected := _EXPECTED.get(COLUMNS[table].get(column[1], ""))):
        cause = f"{column[1]} is not {expected}"
    elif "Invalid unicode" in message:
        cause = "the text is not UTF-8"
    elif "Expected Number of Columns" in message:
        cause = "a row has more or fewer columns than the header, so the file may be truncated"
    else:
        cause = "a row is not valid CSV (a stray quote, mixed line endings, or a truncated file)"
    return f"{place}: {cause}. Use the table as PhysioNet gives it."


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _pattern(path: Path) -> str:
    """DuckDB reads a path as a glob."""
    return _literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path)))
