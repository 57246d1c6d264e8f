"""Keep cases on disk, and fetch any one of them again."""

import tempfile
import threading
import weakref
import zlib
from array import array
from typing import IO, Any

from runner.cases.case import Case
from runner.cases.lines import case_line
from runner.cases.rows import parse_line
from runner.errors import ClibenchError, InputError

_IN_MEMORY_BYTES = 16 << 20


class CaseFileIndex:
    """Lines of JSON by position: in the user's own file where it is JSON Lines, else in a private copy.

    It holds the file open, so renaming, replacing or deleting it changes nothing. An edit in place is caught.
    """

    def __init__(self, name: str, file: IO[bytes] | None = None) -> None:
        self._name = name
        self._file = file
        self._copy: IO[bytes] | None = None
        self._places = array("Q")
        self._lock = threading.Lock()
        if file:
            weakref.finalize(self, file.close)

    def point_at(self, offset: int, line: bytes) -> None:
        """Remember a line of the user's file."""
        self._places.extend((offset, len(line), zlib.crc32(line)))

    def copy(self, case: Case) -> None:
        """Keep a case that has no line of its own. One index either points or copies."""
        if self._copy is None:
            self._copy = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._copy.close)
        line = case_line(case)
        self.point_at(self._copy.tell(), line)
        try:
            written = 0
            while written < len(line):
                written += self._copy.write(line[written:])
        except OSError as error:
            raise InputError(
                f"Cannot keep a working copy of {self._name} in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space, set TMPDIR, or use plain JSON Lines, which needs no copy."
            ) from None

    def fetch(self, position: int) -> dict[str, Any]:
        offset, size, checksum = self._places[3 * position : 3 * position + 3]
        file = self._copy or self._file
        assert file is not None
        try:
            with self._lock:
                file.seek(offset)
                line = file.read(size)
        except OSError as error:
            raise ClibenchError(f"Cannot read {self._name} any more: {error.strerror}.") from None
        if zlib.crc32(line) != checksum:
            raise ClibenchError(
                f"{self._name} changed while it was in use. Run the command again: stored replies are reused."
            )
        fields: dict[str, Any] = parse_line(line, self._name)
        return fields
