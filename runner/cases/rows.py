"""The one reader of users' tables: JSON Lines, JSON, CSV, Excel, Parquet, Feather and DataFrames."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple

from runner import limits
from runner.cases.delimited import csv_rows
from runner.cases.frames import Frame, frame_rows
from runner.cases.names import ID_NAMES, quoted
from runner.cases.opening import check_size, open_seekable, peek, reading, unpacked
from runner.errors import InputError
from runner.text import decode, with_line_feeds

_FENCED = re.compile(r"(\s*)```\w*[ \t]*(\n.*\n)```\s*", re.DOTALL)
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_OPENS_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{(?!\0)")
TYPED_TABLES = (b"PK\x03\x04", b"PAR1", b"ARROW1", b"FEA1")
"""How Excel, Parquet and Feather files begin."""
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an .xls workbook or one with a password",
    b"PAR1": "a Parquet file",
    b"ARROW1": "a Feather file",
    b"FEA1": "a Feather file",
    b"%PDF-": "a PDF",
    b"SQLite format": "a database",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
}


class InputRow(NamedTuple):
    number: int
    fields: dict[str, Any]
    place: tuple[int, bytes] | None = None
    """The row's offset and bytes, where `parse_line` can read it again from the file itself."""
    unit: str = "line"
    """What `number` counts."""

    @property
    def where(self) -> str:
        return f"{self.unit} {self.number}"


def read_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row with the number of the line it begins on. Raises InputError, which quotes no value.

    A CSV row holds a string for every column, under its heading stripped and in lower case.
    """
    with reading(path), open_seekable(path) as file:
        for row in scan(file, path):
            yield row.number, row.fields


def scan(
    file: IO[bytes],
    path: Path,
    *,
    head: re.Pattern[bytes] | None = None,
    keys: Collection[str] = ID_NAMES,
    sheet: str | None = None,
) -> Iterator[InputRow]:
    """The rows of an open file, whose content tells its format. A format's library is imported on its use.

    The headings are the first row with a name among `keys`. Of a JSON line that `head` matches, only the
    matched fields are read.
    """
    content = unpacked(file)
    magic = peek(content, 8)
    if magic.startswith(TYPED_TABLES) and content is not file:
        check_size(content, limits.TABLE_BYTES, path)
        content = BytesIO(content.read())
    if magic.startswith(b"PK\x03\x04"):
        from runner.cases.workbook import sheet_rows

        return (InputRow(*row, unit="row") for row in sheet_rows(content, path, keys, sheet))
    if sheet is not None:
        raise InputError(f"{path} is no Excel workbook, so it has no sheet {sheet!r}.")
    if magic.startswith((b"PAR1", b"ARROW1", b"FEA1")):
        from runner.cases.arrow_tables import feather_rows, parquet_rows

        return _numbered((parquet_rows if magic.startswith(b"PAR1") else feather_rows)(content, path))
    if _is_json_lines(content, path):
        if content is not file:
            check_size(content, limits.STREAM_BYTES, path)
        return _json_lines(content, path, head, in_place=content is file)
    check_size(content, limits.TABLE_BYTES, path)
    text = table_text(content.read(), path)
    if is_json(text) or path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson")):
        return (InputRow(line, _object(value, path, line)) for line, value in json_values(text, path))
    return (InputRow(*row) for row in csv_rows(text, path, keys))


def scan_frame(frame: Frame, source: str) -> Iterator[InputRow]:
    """The rows of a DataFrame, as `scan` gives those of a file."""
    return _numbered(frame_rows(frame, source))


def _numbered(rows: Iterable[dict[str, Any]]) -> Iterator[InputRow]:
    return (InputRow(number, fields, unit="row") for number, fields in enumerate(rows, 1))


def table_text(data: bytes, path: Path) -> str:
    """A file's text, with every kind of line end as a line feed, and without a Markdown fence around it."""
    for magic, kind in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise InputError(f"{path} is {kind}, not text. Save it as CSV or JSON Lines.")
    # A table in UTF-16 has a zero byte in every mark and line end.
    text = with_line_feeds(decode(data, path, bare_utf16=b"\0" in data))
    return fenced[1] + fenced[2] if (fenced := _FENCED.fullmatch(text)) else text


def is_json(text: str) -> bool:
    return text.startswith(("{", "["), _past_space(text, 0))


class _RepeatedKeyError(ValueError):
    pass


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        keys = [key for key, _ in pairs]
        raise _RepeatedKeyError(next(key for key in fields if keys.count(key) > 1))
    return fields


# pandas writes a missing value as NaN.
_JSON = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=lambda _: None, strict=False)


def parse_line(data: bytes, source: object) -> Any:
    """The value on one line of JSON Lines. Lines that we wrote are ASCII, and need no decoder."""
    return _JSON.decode(data.decode("ascii") if data.isascii() else decode(data, source, bare_utf16=False))


def json_values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """The items of a list, or values one after another, each with the line it begins on."""
    line, counted, at, in_list = 1, 0, 0, False
    while (at := _past_space(text, at)) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if text[at] == ("]" if in_list else "["):
            at, in_list = at + 1, not in_list
            continue
        try:
            value, end = _JSON.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise _broken(path, line, error) from None
        _check_depth(value, path, line)
        yield line, value
        at = _past_space(text, end)
        at += in_list and text.startswith(",", at)
    if in_list:
        raise InputError(f"{path}, line {line}: broken JSON (the list is never closed).")


def _past_space(text: str, at: int) -> int:
    return space.end() if (space := _SPACE.match(text, at)) else at


def _is_json_lines(file: IO[bytes], path: Path) -> bool:
    """Whether the first line is a whole object, in an encoding in which a line can be read alone."""
    if not _OPENS_OBJECT.match(peek(file, 256)):
        return False
    lines = iter(lambda: file.readline(limits.LINE_BYTES), b"")
    try:
        parse_line(next(line for line in lines if b"{" in line), path)
    except (ValueError, RecursionError):
        return False
    finally:
        file.seek(0)
    return True


def _json_lines(
    file: IO[bytes], path: Path, head: re.Pattern[bytes] | None, *, in_place: bool
) -> Iterator[InputRow]:
    offset = 0
    for line, data in enumerate(iter(lambda: file.readline(limits.LINE_BYTES + 1), b""), 1):
        limits.check_line(len(data), path, line)
        found = head.match(data) if head else None
        try:
            value = parse_line(found[0] + b"}" if found else data.rstrip(), path)
        except (ValueError, RecursionError) as error:
            if not _SPACE.fullmatch(decode(data, path, bare_utf16=False)):
                raise _broken(path, line, error) from None
        else:
            if data.count(b"[") + data.count(b"{") > limits.DEPTH:  # Counting is quicker than the check.
                _check_depth(value, path, line)
            yield InputRow(line, _object(value, path, line), (offset, data) if in_place else None)
        offset += len(data)


def _check_depth(value: object, path: Path, line: int) -> None:
    if limits.is_too_deep(value):
        raise _broken(path, line, RecursionError())


def _broken(path: Path, line: int, error: Exception) -> InputError:
    if isinstance(error, _RepeatedKeyError):
        return InputError(f"{path}, line {line}, field {quoted(error.args[0])}: it is given twice.")
    if isinstance(error, json.JSONDecodeError):
        position = f"line {error.lineno}" if error.lineno > line else f"column {error.colno}"
        reason = f"{error.msg.removesuffix(' at')} at {position}"
    else:
        reason = limits.TOO_DEEP if isinstance(error, RecursionError) else "a number is too long"
    return InputError(f"{path}, line {line}: broken JSON ({reason}).")


def _object(value: object, path: Path, line: int) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f'{path}, line {line}: expected a JSON object, such as {{"id": ...}}.')
    return value
