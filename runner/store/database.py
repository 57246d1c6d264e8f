"""Open the store, and write to it in short transactions."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock
from sqlite_utils import Database

from runner.errors import InputError, StoreError
from runner.store.owners import Owners
from runner.store.schema import APPLICATION_ID, FORMAT, migrations
from runner.store.views import VIEWS

FILE_NAME = "clibench.db"
_IGNORED = f"\n/{FILE_NAME}*\n/owners/\n".encode()
_BUSY_TIMEOUT_S = 120
_NETWORK_FILESYSTEMS = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "panfs", "9p", "fuse.")


class Store:
    """A folder with one SQLite file, which several processes may share. Use it from one thread."""

    def __init__(self, folder: Path | str, *, create: bool = True) -> None:
        self.folder = Path(folder).expanduser()
        self.path = self.folder / FILE_NAME
        if not create and not self.path.is_file():
            raise InputError(f"There is no store in {self.folder}. Name its folder with --cache.")
        self.owners = Owners(self.folder / "owners")
        with self._errors():
            self._make_private()
            self._connection = sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT_S, isolation_level=None)
            try:
                # Two processes must not both find a migration pending.
                with FileLock(self.folder / f"{FILE_NAME}.lock", mode=0o600):
                    self._check_format()
                    self._choose_journal()
                    self._migrate()
            except BaseException:
                self._connection.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.owners.leave()
        self._connection.close()

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        """Stream a query's rows as tuples."""
        with self._errors():
            yield from self._connection.execute(sql, parameters)

    def row(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """A query's first row, or None."""
        try:
            return self._connection.execute(sql, parameters).fetchone()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction. It takes the write lock first: a deferred one would fail, not wait, in WAL."""
        if self._connection.in_transaction:
            yield self._connection
            return
        with self._errors():
            self._connection.execute("begin immediate")
            try:
                yield self._connection
                self._connection.execute("commit")
            finally:
                if self._connection.in_transaction:
                    self._connection.execute("rollback")

    @contextmanager
    def attached(self, other: "Store") -> Iterator[None]:
        """Make another store's tables readable as `other.NAME`."""
        with self._errors():
            self._connection.execute("attach ? as other", [str(other.path)])
            try:
                yield
            finally:
                self._connection.execute("detach other")

    def sync_every_commit(self) -> None:
        """Make commits survive a power cut, as a budget's reservations must. Any commit survives a kill."""
        self._connection.execute("pragma synchronous = full")

    def sync(self) -> None:
        """Put what has been committed on the disk."""
        with self._errors():
            self._connection.execute("pragma wal_checkpoint(passive)").fetchall()

    def make_room(self) -> None:
        """On a full disk, free what we can for the replies that are already paid for."""
        self.owners.release_space()
        with suppress(sqlite3.Error):
            self._connection.execute("pragma wal_checkpoint(restart)").fetchall()

    def _make_private(self) -> None:
        if not self.folder.is_dir():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            # SQLite gives its journals the database's permissions.
            os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
            ignore = self.folder / ".gitignore"
            if not ignore.exists():
                ignore.write_bytes(b"/.gitignore" + _IGNORED)
            elif _IGNORED not in ignore.read_bytes():
                with ignore.open("ab") as file:
                    file.write(_IGNORED)

    def _check_format(self) -> None:
        (version,) = self.row("pragma user_version")
        (application,) = self.row("pragma application_id")
        has_tables = self.row("select 1 from sqlite_master where tbl_name != '_sqlite_migrations'")
        if application != APPLICATION_ID and has_tables:
            raise StoreError(f"{self.path} is another program's database. Choose another --cache folder.")
        if version > FORMAT:
            raise StoreError(
                f"{self.path} has store format {version}, from a newer clibench-eval; this one reads up to "
                f"{FORMAT}. It was left as it is. Upgrade, or choose another --cache folder."
            )

    def _choose_journal(self) -> None:
        """WAL needs shared memory, which some filesystems lack and no two machines have in common."""
        mode = None
        if os.environ.get("CLIBENCH_JOURNAL", "").lower() != "delete" and not _on_network(self.folder):
            with suppress(sqlite3.OperationalError):
                (mode,) = self._connection.execute("pragma journal_mode = wal").fetchone()
        if mode == "wal":
            self._connection.execute("pragma synchronous = normal")
        else:
            with suppress(sqlite3.OperationalError):  # Another process has it open in WAL, which then works.
                self._connection.execute("pragma journal_mode = delete").fetchall()

    def _migrate(self) -> None:
        migrations.apply(Database(self._connection, execute_plugins=False))
        present = dict(self.rows("select name, sql from sqlite_master where type = 'view'"))
        for name, query in VIEWS.items():
            if present.get(name) != (statement := f"CREATE VIEW {name} AS {query.strip()}"):
                with self.writing() as db:
                    db.execute(f"drop view if exists {name}")
                    db.execute(statement)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> StoreError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return StoreError(
                f"The store {self.path} is corrupt ({error}). It was left as it is. Restore it from a "
                "backup, rescue its replies with the sqlite3 shell's `.recover`, or choose another --cache."
            )
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return StoreError(f"Cannot write the store {self.path}: the disk is full or failing ({error}).")
        return StoreError(f"Cannot use the store {self.path}: {error}.")


def _on_network(folder: Path) -> bool:
    try:
        mounts = [line.split() for line in Path("/proc/mounts").read_text("utf-8", "replace").splitlines()]
    except OSError:
        return False
    resolved = folder.resolve()
    holding = [(len(point), kind) for _, point, kind, *_ in mounts if resolved.is_relative_to(point)]
    return bool(holding) and max(holding)[1].startswith(_NETWORK_FILESYSTEMS)
