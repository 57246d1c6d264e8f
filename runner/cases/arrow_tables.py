"""Read Parquet and Feather files, and tables that speak Arrow."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, feather, parquet

from runner import limits
from runner.cases.cells import plain
from runner.cases.headings import check_distinct
from runner.cases.opening import check_size, parsing

_ROWS_AT_ONCE = 256
_VALUE_BYTES = 8
_FRAME_MAGICS = (0x184D2204, 0xFD2FB528)  # LZ4 and Zstandard.


def parquet_rows(file: IO[bytes], path: Path) -> Iterator[dict[str, Any]]:
    with parsing(path, "a Parquet file"):
        reader = parquet.ParquetFile(file, pre_buffer=False)
        _check_parquet(file, reader.metadata, path)
        yield from _rows(reader.iter_batches(_ROWS_AT_ONCE, use_threads=False), reader.schema_arrow, path)


def feather_rows(file: IO[bytes], path: Path) -> Iterator[dict[str, Any]]:
    with parsing(path, "a Feather file"):
        check_size(file, limits.TABLE_BYTES, path)
        limits.check_unpacked(_declared_bytes(file), limits.TABLE_BYTES, path)
        table = feather.read_table(pa.BufferReader(file.read()), use_threads=False)
        table.validate(full=True)
        limits.check_unpacked(_table_bytes(table), limits.TABLE_BYTES, path)
        yield from table_rows(table, path)


def table_rows(table: Any, source: object) -> Iterator[dict[str, Any]]:
    """The rows of a pyarrow table, a Polars DataFrame, or whatever else has Arrow's stream interface."""
    table = pa.table(table)
    return _rows(table.to_batches(_ROWS_AT_ONCE), table.schema, source)


def _rows(batches: Iterable[Any], schema: Any, source: object) -> Iterator[dict[str, Any]]:
    check_distinct(schema.names, str(source))
    # pandas stores an index of evenly spaced numbers, such as ids from 1, as a range and not as a column.
    ranges = {
        str(index["name"]): count(index["start"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index["name"] is not None
    }
    for batch in batches:
        for row in zip(*map(_values, batch.columns), strict=True):
            index = {name: next(numbers) for name, numbers in ranges.items()}
            yield index | {name: plain(value, source) for name, value in zip(schema.names, row, strict=True)}


def _values(column: Any) -> list[Any]:
    if pa.types.is_timestamp(column.type):  # Python's dates have no nanoseconds.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    elif pa.types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    return list(column.to_pylist(maps_as_pydicts="strict"))


def _check_parquet(file: IO[bytes], metadata: Any, path: Path) -> None:
    """Refuse by the sizes that the file states, then by the size of the text that its dictionaries repeat."""
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    columns = [group.column(number) for group in groups for number in range(group.num_columns)]
    stated = sum(column.total_uncompressed_size + _VALUE_BYTES * column.num_values for column in columns)
    limits.check_unpacked(stated, limits.TABLE_BYTES, path)
    # pyarrow cannot read a column with a delta encoding as a dictionary.
    deltas = {column.path_in_schema for column in columns if "DELTA" in "".join(column.encodings)}
    repeated = {column.path_in_schema for column in columns if column.has_dictionary_page} - deltas
    reader = parquet.ParquetFile(file, metadata=metadata, read_dictionary=list(repeated), pre_buffer=False)
    size = 0
    for number in range(len(groups)):
        size += _table_bytes(reader.read_row_group(number, use_threads=False))
        limits.check_unpacked(size, limits.TABLE_BYTES, path)


def _declared_bytes(file: IO[bytes]) -> int:
    """What a Feather file's compressed buffers unpack to, which pyarrow does not tell before it unpacks them.

    In Arrow's format each begins at a multiple of 8 bytes, with that size and then the codec's magic number.
    """
    size, last = 0, b""
    while block := file.read(1 << 20):
        words = np.frombuffer(last + block[: len(block) // 8 * 8], "<u8")
        sizes = words[:-1][np.isin(words[1:] & 0xFFFFFFFF, _FRAME_MAGICS)]
        size, last = size + int(sizes[sizes < 1 << 44].sum()), block[-8:]
    file.seek(0)
    return size


def _table_bytes(table: Any) -> int:
    return sum(_array_bytes(chunk) for column in table.columns for chunk in column.chunks)


def _array_bytes(array: Any) -> int:
    """Its size with each dictionary entry written out wherever it is used."""
    if pa.types.is_dictionary(array.type) and array.type.value_type in (
        pa.string(), pa.large_string(), pa.binary(), pa.large_binary()
    ):  # fmt: skip
        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return int(compute.sum(lengths, min_count=0).as_py()) + len(array)
    if pa.types.is_struct(array.type):
        return sum(map(_array_bytes, array.flatten()))
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _array_bytes(array.values) + len(array)
    return max(int(array.nbytes), len(array))
