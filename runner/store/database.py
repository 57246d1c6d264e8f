"""Open the store, and write to it in short transactions."""

import os
import shlex
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock
from sqlite_utils import Database

from runner.errors import InputError, StoreError
from runner.store.owners import Owners
from runner.store.read_only import ReadOnlySource, connect, is_writable
from runner.store.schema import APPLICATION_ID, FORMAT, migrations
from runner.store.views import VIEWS

FILE_NAME = "clibench.db"
VECTORS_FOLDER = f"{FILE_NAME}.vectors"
"""Of training notes. It is in the store's folder, since a note's vector is as private as the note."""
_IGNORED = f"\n/{FILE_NAME}*\n/owners/\n".encode()
_BUSY_TIMEOUT_S = 120
_READER_PATIENCE_S = 3
_NETWORK_FILESYSTEMS = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "panfs", "9p", "fuse.")


class Store:
    """A folder with one SQLite file, which several processes may share. Use it from one thread."""

    def __init__(self, folder: Path | str, *, create: bool = True, read_only: bool = False) -> None:
        """A store that cannot be written is opened as with `read_only`, which leaves its files alone."""
        self.folder = Path(folder).expanduser()
        self.path = self.folder / FILE_NAME
        self._erasing = self.folder / f"{FILE_NAME}.erasing"
        self._reader: ReadOnlySource | None = None
        with self._errors(), ExitStack() as opened:
            exists = self.path.is_file()
            if not (exists or (create and not read_only)):
                raise InputError(f"There is no store in {self.folder}. Name its folder with --cache.")
            self.read_only = read_only or (exists and not is_writable(self.path))
            self.owners = Owners(self.folder / "owners", read_only=self.read_only)
            if self.read_only:
                self._open_to_read(opened)
            else:
                self._open_to_write(opened)
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close()
        if error is None:
            self.check_undisturbed()

    def close(self) -> None:
        self.owners.leave()
        self._opened.close()

    def require_writable(self) -> None:
        if self.read_only:
            raise StoreError(
                f"The store in {self.folder} is read-only, and this command must write to it. To work on a "
                f"copy: python -m runner merge {shlex.quote(str(self.folder))} --cache NEW_FOLDER"
            )

    def check_undisturbed(self) -> None:
        if self._reader and self._reader.was_disturbed:
            raise StoreError(
                f"The store in {self.folder} is read-only here, and its owner changed it while it was being "
                "read. Disregard any output, and run the command again."
            )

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
        self.require_writable()
        with self._transaction() as db:
            yield db

    @contextmanager
    def erasing(self) -> Iterator[sqlite3.Connection]:
        """A transaction after which no file holds what it deleted. If killed, the next to open finishes."""
        self.require_writable()
        with self._errors():
            if not self._empty_log():
                raise StoreError(f"Another program is reading {self.path}. Close it, and try again.")
            self._connection.execute("pragma main.secure_delete = on").fetchall()
            with FileLock(self.folder / f"{FILE_NAME}.lock", mode=0o600):
                self._erasing.touch(0o600)
                with self._transaction() as db:
                    yield db
                if not self._erase():
                    raise StoreError(
                        f"Another program is reading {self.path}, so what was removed is still in its files. "
                        "Close that program. The next command on this store then finishes the job."
                    )

    def _erase(self) -> bool:
        """Rewrite the file from its live rows, since old text lingers in free pages and inside used ones."""
        self._connection.execute("vacuum main")
        if done := self._empty_log():
            self._erasing.unlink()
        return done

    def _empty_log(self) -> bool:
        self._connection.execute(f"pragma busy_timeout = {_READER_PATIENCE_S * 1000}").fetchall()
        busy, *_ = self._connection.execute("pragma main.wal_checkpoint(truncate)").fetchone()
        self._connection.execute(f"pragma busy_timeout = {_BUSY_TIMEOUT_S * 1000}").fetchall()
        return not busy

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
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
            self._connection.execute("attach ? as other", [other._uri])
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

    def _connect(self, uri: str, opened: ExitStack) -> None:
        self._uri = uri
        self._connection = opened.enter_context(closing(connect(uri, _BUSY_TIMEOUT_S)))

    def _open_to_write(self, opened: ExitStack) -> None:
        self._make_private()
        self._connect(self.path.resolve().as_uri(), opened)
        # Two processes must not both find a migration pending.
        with FileLock(self.folder / f"{FILE_NAME}.lock", mode=0o600):
            self._check_format()
            self._choose_journal()
            self._migrate()
            if self._erasing.exists():
                self._erase()

    def _open_to_read(self, opened: ExitStack) -> None:
        if not os.access(self.path, os.R_OK):
            raise StoreError(f"You have no permission to read {self.path}. A store is private to its owner.")
        reader = self._reader = opened.enter_context(closing(ReadOnlySource(self.path, _BUSY_TIMEOUT_S)))
        self._connect(reader.uri, opened)
        self._check_format()
        if migrations.pending(Database(self._connection, execute_plugins=False)):
            reader.use_copy(self._connection)
            self._connection.close()
            self._connect(reader.uri, opened)
            self._migrate()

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
                with self._transaction() as db:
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
