"""Open a user's file, be it a pipe or packed with gzip."""

import gzip
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from runner.errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Word a failure to read `path` for the user."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path} is a damaged or cut-off gzip file.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def open_seekable(path: Path) -> IO[bytes]:
    """The file, or a private copy of a pipe's content."""
    file = path.open("rb", buffering=1 << 16)
    if file.seekable():
        return file
    with file:
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy


def peek(file: IO[bytes], size: int) -> bytes:
    head = file.read(size)
    file.seek(0)
    return head


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """What `file` holds if it is a gzip, whatever its name says; else `file` itself."""
    return cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if peek(file, 2) == b"\x1f\x8b" else file
