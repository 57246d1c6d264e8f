"""Read a database without changing its folder, and without needing to."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_JOURNALS = ("-wal", "-journal")


def is_writable(path: Path) -> bool:
    """SQLite needs the folder too, for its journals."""
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def connect(uri: str, timeout_s: float) -> sqlite3.Connection:
    return sqlite3.connect(uri, timeout=timeout_s, isolation_level=None, uri=True)


class ReadOnlySource:
    """Finds the `uri` by which to read a database: the file itself if that can be done, else a copy."""

    def __init__(self, path: Path, timeout_s: float) -> None:
        self._path, self._timeout_s = path.resolve(), timeout_s
        self._scratch: TemporaryDirectory[str] | None = None
        self._unlocked: tuple[int, int] | None = None
        """The file's size and time, while it is read with no lock to keep a writer off."""
        self.uri = self._path.as_uri()
        if is_writable(path):
            return
        journals = [it for end in _JOURNALS if (it := Path(f"{self._path}{end}")).exists()]
        if not journals:  # In WAL mode, SQLite would have to make its shared memory here.
            self.uri, self._unlocked = f"{self.uri}?immutable=1", self._stamp()
            return
        self.uri += "?mode=ro&readonly_shm=1"
        with suppress(sqlite3.OperationalError), closing(connect(self.uri, timeout_s)) as db:
            db.execute("select 1 from sqlite_master").fetchall()
            return
        # A killed writer's journal holds replies, and only a copy can be recovered.
        copy = self._new_copy()
        for source in (self._path, *journals):
            shutil.copyfile(source, f"{copy}{source.name.removeprefix(self._path.name)}")

    def use_copy(self, source: sqlite3.Connection) -> None:
        """Make `uri` that of a private copy, which may be migrated."""
        if self._scratch is None:
            with closing(connect(self._new_copy().as_uri(), self._timeout_s)) as copy:
                source.backup(copy)

    @property
    def was_disturbed(self) -> bool:
        """Whether a writer may have spoilt what was read."""
        return self._unlocked is not None and self._unlocked != self._stamp()

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def _new_copy(self) -> Path:
        self._scratch = TemporaryDirectory(prefix="clibench-")
        copy = Path(self._scratch.name).resolve() / self._path.name
        self.uri = copy.as_uri()
        return copy

    def _stamp(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_size, status.st_mtime_ns
