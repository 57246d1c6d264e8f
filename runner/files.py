"""Write a file whole or not at all."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

_Value = TypeVar("_Value")


@contextmanager
def replacing(path: Path, *, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` when the block ends. A failure leaves `path` as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def derived(path: Path, make: Callable[[], bytes], read: Callable[[bytes], _Value]) -> _Value:
    """A value that is slow to make, kept at `path`. A missing or damaged file is made again."""
    with suppress(OSError, ValueError, KeyError, TypeError, EOFError):
        return read(path.read_bytes())
    data = make()
    with suppress(OSError), replacing(path) as file:  # A read-only folder costs time, and nothing else.
        file.write(data)
    return read(data)
