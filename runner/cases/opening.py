"""Open a user's file, be it a pipe or packed with gzip."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from isal import igzip, isal_zlib

from runner import limits
from runner.errors import InputError

_BLOCK_BYTES = 1 << 20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Word a failure to read `path` for the user."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (EOFError, isal_zlib.error, igzip.BadGzipFile):  # type: ignore[misc]  # Its stub mistypes `error`.
        raise InputError(f"{path} is a damaged or cut-off gzip file.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except MemoryError:
        raise InputError(
            f"{path} does not fit in memory. Save it as JSON Lines, which is read line by line."
        ) from None


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Word a library's failure to parse `path`. They raise errors of any type, which may quote a cell."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{path} cannot be read as {kind} ({type(error).__name__}). It may be damaged or cut off."
        ) from None


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """The workbook and the sheet that "cases.xlsx#Test" names. Any other path names no sheet."""
    for at, mark in enumerate(path.name):
        if at and mark == "#" and not path.exists() and (book := path.with_name(path.name[:at])).is_file():
            return book, path.name[at + 1 :]
    return path, None


def open_seekable(path: Path) -> IO[bytes]:
    """The file, or a private copy of a pipe's content."""
    file = path.open("rb", buffering=1 << 16)
    if file.seekable():
        return file
    with file:
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        while block := file.read(_BLOCK_BYTES):
            copy.write(block)
            limits.check_unpacked(copy.tell(), limits.STREAM_BYTES, path)
    copy.seek(0)
    return copy


@contextmanager
def open_table(source: Path) -> Iterator[tuple[IO[bytes], Path, str | None]]:
    """The open file that a user's path names, the file's own path, and the sheet if it names one."""
    with reading(source):
        path, sheet = split_sheet(source.expanduser())
        with open_seekable(path) as file:
            yield file, path, sheet


def peek(file: IO[bytes], size: int) -> bytes:
    head = file.read(size)
    file.seek(0)
    return head


def check_size(content: IO[bytes], limit: int, path: Path) -> None:
    """Refuse more than `limit` bytes, and keep none of them. A gzip does not state its size reliably."""
    size = 0
    while block := content.read(_BLOCK_BYTES):
        limits.check_unpacked(size := size + len(block), limit, path)
    content.seek(0)


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """What `file` holds if it is a gzip, whatever its name says; else `file` itself."""
    if peek(file, 2) != b"\x1f\x8b":
        return file
    return cast(IO[bytes], igzip.open(file, "rb"))  # type: ignore[no-untyped-call]
