"""Write a store that holds some runs alone, to give to someone else."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from runner.codes import load_vocabulary
from runner.codes.pool import pool_file
from runner.digest import canonical
from runner.errors import InputError
from runner.store import contents, scrubbing
from runner.store.database import FILE_NAME, Store
from runner.store.pools import save_pool, stored_pools
from runner.store.records import Run
from runner.store.runs import invocations, save_run
from runner.store.scrubbing import Secrets

COPIED_TABLES = {**contents.NEEDED, "calls": contents.OF_RUNS}
OMITTED_TABLES = ("spend", "jobs", "uploads", "budget")
"""Triggers fill `spend`. The others are about the owner's accounts."""


@dataclass(frozen=True)
class BundledRun:
    run: Run
    """As the bundle has it."""
    command: str
    """What replays it."""
    files: list[str]
    """What that needs besides the data."""
    has_pools: bool
    """False if the run's data had code pools of its own, and they could not be found."""
    had_secrets: bool


@dataclass(frozen=True)
class Bundle:
    folder: Path
    runs: list[BundledRun]
    replies: int
    size: int
    """In bytes."""


def write_bundle(store: Store, runs: Sequence[Run], folder: Path, secrets: Collection[str]) -> Bundle:
    """Write it whole or not at all. `secrets` are values of parameters, which it must not hold."""
    folder = folder.expanduser()
    shown = {secret: f"(hidden {number})" for number, secret in enumerate(sorted(secrets), 1)}
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is not an empty folder. Give --out a new name.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".part-", dir=folder) as scratch:
            with Store(scratch) as bundle, bundle.attached(store), bundle.erasing() as db:
                _copy(db, runs, shown)
                bundled = [_add_run(bundle, db, run, folder.resolve().name, shown) for run in runs]
                store.check_undisturbed()
                (replies,) = bundle.row("select count(*) from main.replies")
            for name in (".gitignore", FILE_NAME):
                Path(scratch, name).rename(folder / name)
        return Bundle(folder, bundled, replies, (folder / FILE_NAME).stat().st_size)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from None


def _copy(db: sqlite3.Connection, runs: Sequence[Run], secrets: Secrets) -> None:
    contents.trace(db, "other", [(run, row) for run in runs for row in run.rows])
    for table, needed in COPIED_TABLES.items():
        db.execute(f"insert into main.{table} select * from other.{table} where {needed}")
    contents.blank_rejected_prompts(db)
    db.execute("update main.calls set job = null")
    for (parameters,) in db.execute("select distinct parameters from main.requests").fetchall():
        scrubbed = canonical(scrubbing.without_secrets(json.loads(parameters), secrets))
        if scrubbed != parameters:
            db.execute("update main.requests set parameters = ? where parameters = ?", [scrubbed, parameters])


def _add_run(bundle: Store, db: sqlite3.Connection, run: Run, name: str, secrets: Secrets) -> BundledRun:
    has_pools, known = _add_pools(bundle, run), invocations(bundle, run.id)
    scrubbed = scrubbing.scrubbed_run(run, secrets)
    had_secrets = scrubbed != run
    # With no path, scoring goes by the pools that the store has. With one that is missing, it asks for it.
    scrubbed = scrubbing.without_paths(scrubbed, "" if has_pools else scrubbing.file_name(run.data_path))
    save_run(bundle, scrubbed)
    for old, new in zip(run.rows, scrubbed.rows, strict=True):
        if old != new:
            for table in ("answers", "revisions"):
                db.execute(
                    f"update main.{table} set label = ? where run = ? and label = ?",
                    [new.label, run.id, old.label],
                )
    commands = [scrubbing.scrubbed_command(each.command, name, secrets) for each in known]
    for each, command in zip(known, commands, strict=True):
        settings, scorers = (canonical(scrubbing.without_folders(it)) for it in (each.settings, each.scorers))
        db.execute(
            "update invocations set command = ?, settings = ?, scorers = ?, problems = '[]' where id = ?",
            [command, settings, scorers, each.id],
        )
    return BundledRun(scrubbed, commands[0], scrubbing.files_named(known[0].command), has_pools, had_secrets)


def _add_pools(bundle: Store, run: Run) -> bool:
    """Add the code pools of a run's data. False if it had one of its own that is no longer to be found."""
    path, data, found = Path(run.data_path), run.identity["data"], True
    for task, scorer in invocations(bundle, run.id)[0].scorers.items():
        folder = path if path.is_dir() else path.parent
        if run.data_path and pool_file(folder, task).is_file():
            # The pools beside a single file are its own only if it is a dataset's split.
            if folder == path or load_vocabulary(task, folder).checksum == scorer.get("pool"):
                save_pool(bundle, data, task, pool_file(folder, task).read_bytes())
        elif not (path.exists() or stored_pools(bundle, data, task)):
            found = found and load_vocabulary(task).checksum == scorer.get("pool")
    return found
