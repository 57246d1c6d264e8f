"""Tell which of the processes that share a store are still alive.

Each holds a file lock for as long as it works. The system frees the lock however the process ends, so a
rerun after `kill -9` need not wait for a lease to run out.
"""

import shutil
import sys
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

_SPARE_BYTES = 8 * 2**20


class Owners:
    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self._read_only = read_only
        self.me = uuid.uuid4().hex[:16]
        self._folder = folder
        self._lock = self._lock_of(self.me)

    def join(self) -> None:
        """Announce this process, and clear away what dead ones left."""
        # Without this, another process could take a lock file just made, and not yet locked, for dead.
        with self.joining_lock():
            for path in list(self._folder.glob("*.lock")):
                if not self.is_alive(path.stem):
                    self._remove(path.stem)
            self._lock.acquire()

    def joining_lock(self) -> FileLock:
        """No other process starts work while it is held."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return FileLock(self._folder / "joining", mode=0o600)

    def others_at_work(self) -> list[str]:
        owners = (path.stem for path in self._folder.glob("*.lock"))
        return [owner for owner in owners if owner != self.me and self.is_alive(owner)]

    def leave(self) -> None:
        if self._lock.is_locked:
            self._lock.release(force=True)
            self._remove(self.me)

    def is_alive(self, owner: str) -> bool:
        if owner == self.me:
            return True
        if self._read_only:
            return _is_locked(self._folder / f"{owner}.lock")
        if not (self._folder / f"{owner}.lock").exists():
            return False
        try:
            with self._lock_of(owner).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def set_space_aside(self) -> None:
        """Set disk space aside, to be given up for replies in flight if the disk fills."""
        with suppress(OSError):
            size = min(_SPARE_BYTES, shutil.disk_usage(self._folder).free // 4)
            (self._folder / f"{self.me}.spare").write_bytes(bytes(size))

    def release_space(self) -> None:
        (self._folder / f"{self.me}.spare").unlink(missing_ok=True)

    def _lock_of(self, owner: str) -> FileLock:
        return FileLock(self._folder / f"{owner}.lock", mode=0o600, thread_local=False)

    def _remove(self, owner: str) -> None:
        for path in list(self._folder.glob(f"{owner}.*")):
            with suppress(OSError):
                path.unlink()


def _is_locked(path: Path) -> bool:
    """filelock opens a file to write it. One that cannot even be read counts as free."""
    if sys.platform == "win32":
        return path.exists()
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
