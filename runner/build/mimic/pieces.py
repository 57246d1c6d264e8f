"""Read a CSV table once, as pieces of whole rows.

DuckDB can read gzip itself, but five times more slowly than ISA-L, on one thread, and without a sure
check of the stream's end. One pass here unpacks the table, verifies it and takes its checksum.
"""

import codecs
import csv
import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import igzip, isal_zlib

from runner.cases.delimited import find_headings
from runner.errors import InputError
from runner.text import decode

PIECE_BYTES = 96 << 20
_BLOCK_BYTES = 1 << 20
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    """In lower case."""
    delimiter: str
    crlf: bool


@dataclass(frozen=True)
class Piece:
    path: Path
    lines_before: int
    bytes_read: int
    """How far into the table's file, as it lies on disk, this piece ends."""


class _Hashing(io.RawIOBase):
    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self.hash = hashlib.sha256()
        self.bytes_read = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._file.readinto(buffer)
        self.hash.update(memoryview(buffer)[:size])
        self.bytes_read += size
        return size


class TableReader:
    """One table's file, packed or not, whatever its name says. Read `header` first, then `pieces`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> "TableReader":
        with self._explained():
            self._file = self.path.open("rb")
            packed = self._file.peek(2).startswith(_GZIP)
        self._raw = _Hashing(self._file)
        buffered = io.BufferedReader(self._raw, _BLOCK_BYTES)
        self._text: IO[bytes] = igzip.open(buffered) if packed else buffered  # type: ignore[no-untyped-call]
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def sha256(self) -> str:
        """The file's checksum, once every piece has been read."""
        return self._raw.hash.hexdigest()

    def header(self) -> Header:
        with self._explained():
            line = self._text.readline(_BLOCK_BYTES)
        if not line.strip():
            raise InputError(f"{self.path} has no header row. Download it again.")
        if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InputError(f"{self.path} is in UTF-16. Save it as UTF-8, or use the file as downloaded.")
        text = decode(line, self.path, bare_utf16=False).strip("\r\n")
        if "\r" in text:
            raise InputError(f"{self.path} ends its lines with a bare CR. Use the file as downloaded.")
        _, delimiter = find_headings([text])
        names = next(csv.reader([text[:10_000]], delimiter=delimiter), [])
        return Header(tuple(name.strip().lower() for name in names), delimiter, line.endswith(b"\r\n"))

    def pieces(self, stem: Path) -> Iterator[Piece]:
        """Write the rows to numbered files, one for each step. There is always one, perhaps empty."""
        lines, number, block = 1, 0, self._read()
        while block or number == 0:
            path = stem.with_name(f"{stem.name}-{number}.csv")
            lines_before, quotes = lines, 0
            with path.open("wb") as piece:
                while block:
                    cut = _row_end(block, quotes) if piece.tell() + len(block) > PIECE_BYTES else 0
                    written = block[:cut] if cut else block
                    piece.write(written)
                    characters = np.frombuffer(written, np.uint8)
                    quotes += int(np.count_nonzero(characters == ord('"')))
                    lines += int(np.count_nonzero(characters == ord("\n")))
                    block = block[len(written) :] or self._read()
                    if cut:
                        break
            yield Piece(path, lines_before, self._raw.bytes_read)
            number += 1

    def _read(self) -> bytes:
        with self._explained():
            return self._text.read(min(_BLOCK_BYTES, PIECE_BYTES))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise InputError(f"{self.path} is truncated: its gzip ends early. Download it again.") from None
        except (igzip.BadGzipFile, isal_zlib.error):  # type: ignore[misc]  # Its stub mistypes `error`.
            raise InputError(f"{self.path} is a damaged or truncated gzip. Download it again.") from None
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from None


def _row_end(block: bytes, quotes_before: int) -> int:
    """Just past the block's first line break that is outside quotes, or 0 if it has none."""
    start, quotes = 0, quotes_before
    while end := block.find(b"\n", start) + 1:
        quotes += block.count(b'"', start, end)
        if quotes % 2 == 0:
            return end
        start = end
    return 0
