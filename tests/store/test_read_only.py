"""Reading commands on a store that cannot be written."""

import os
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from runner.errors import StoreError
from runner.store import Store
from tests.rigs.stores import DRUGS, always, drug_cases, listing, record
from tests.store.test_released import DUMPS

NOBODY = 65534
READING = (
    ["runs", "--json"],
    ["show", "--json"],
    ["compare", "--json"],
    ["export", "--format", "csv"],
    ["report", "--cases", "--out", "report.html"],
    ["show", "--all"],
    ["budget", "--json"],
)


def files_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture
def read_only(monkeypatch):
    """Take away the right to write a folder's files, itself or both. Root also becomes another user."""
    is_root = os.geteuid() == 0

    @contextmanager
    def restrict(folder, *, files=0o444, folders=0o555):
        paths = [Path(folder), *Path(folder).rglob("*")]
        for path in paths:
            path.chmod(folders if path.is_dir() else files)
        before = files_of(folder)
        with as_another_user() if is_root else monkeypatch.context():
            yield
        assert files_of(folder) == before
        for path in paths:
            path.chmod(0o700)

    with tempfile.TemporaryDirectory() as shared:  # pytest's own folders are closed to other users.
        Path(shared).chmod(0o777)
        monkeypatch.chdir(shared)
        yield restrict


@contextmanager
def as_another_user():
    os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


def fill(folder="cache"):
    models = {"a/one": always(listing(*DRUGS[:2])), "a/two": always(listing(DRUGS[0]))}
    store = Store(folder)
    record(store, drug_cases(12), models)
    return store


def outputs(cli, cache, commands=READING):
    outcomes = [cli(*command, "--cache", cache) for command in commands]
    assert [each.status for each in outcomes] == [0] * len(commands), outcomes
    Path("report.html").unlink(missing_ok=True)
    return [each.out.replace(cache, "cache") for each in outcomes]


@pytest.mark.parametrize("modes", [{}, {"files": 0o666}, {"folders": 0o777}])
def test_reading_commands_and_merge_work_and_change_nothing(read_only, cli, modes):
    fill().close()
    expected = outputs(cli, "cache")
    assert cli("merge", "cache", "--cache", "warm").status == 0
    with read_only("cache", **modes):
        assert outputs(cli, "cache") == expected
        assert cli("merge", "cache", "--cache", "merged").status == 0
        assert outputs(cli, "merged") == expected


def test_a_command_that_must_write_says_so_and_a_quote_need_not(read_only, cli):
    fill().close()
    run = ["run", "--models", "openai/gpt-6-luna", "--tasks", "labs", "--limit", 1]
    assert cli(*run, "--dry-run", "--cache", "warm").status == 0
    commands = [run, ["merge", "other"], ["score", cli("runs", "--json").json["runs"][0]["run"]]]
    commands[2] += ["--read", "codes"]
    commands += [["budget", 5], ["purge", "--model", "a/one", "--yes"]]
    fill("other").close()
    assert cli(*commands[4], "--cache", "other", "--dry-run").status == 0
    assert cli(*commands[2], "--cache", "other").status == 0
    for path in (Path("other"), *Path("other").iterdir()):
        path.chmod(0o755)
    with read_only("cache"):
        assert cli(*run, "--dry-run").status == 0
        for command in commands:
            outcome = cli(*command)
            assert outcome.status == 2 and "is read-only, and this command must write" in outcome.err


@pytest.mark.parametrize("left", [["-wal", "-shm"], ["-wal"]])
def test_replies_that_a_killed_run_left_in_the_log_are_read(read_only, cli, left):
    Path("killed").mkdir()
    with fill():
        expected = outputs(cli, "cache", READING[:2])
        for ending in ("", *left):
            shutil.copy(f"cache/clibench.db{ending}", "killed")
    assert Path("killed/clibench.db-wal").stat().st_size > Path("killed/clibench.db").stat().st_size
    with read_only("killed"):
        assert outputs(cli, "killed", READING[:2]) == expected


def test_a_store_of_format_1_is_read_and_stays_as_it_was(read_only, cli):
    Path("old").mkdir()
    with closing(sqlite3.connect("old/clibench.db")) as db:
        db.executescript((DUMPS / "format-1.sql").read_text("utf-8"))
        db.execute("pragma journal_mode = wal")
    shutil.copytree("old", "migrated")
    commands = [READING[0], READING[1], READING[4]]
    expected, before = outputs(cli, "migrated", commands), files_of("old")
    assert cli("merge", "old", "--cache", "warm").status == 0 and files_of("old") == before
    with read_only("old"):
        assert outputs(cli, "old", commands) == expected
        assert cli("merge", "old", "--cache", "merged").status == 0
        assert outputs(cli, "merged", commands) == expected


def test_the_store_of_the_last_release_is_read(read_only, cli, released_data):
    with tarfile.open(released_data / "6bc7bdb.tar.xz") as packed:
        packed.extractall(filter="data")
    shutil.copytree("cache", "migrated")
    expected = outputs(cli, "migrated", READING[:3])
    with read_only("cache"):
        assert outputs(cli, "cache", READING[:3]) == expected


def test_a_reader_sees_who_is_at_work(tmp_path):
    with Store(tmp_path) as worker, Store(tmp_path, read_only=True) as reader:
        worker.owners.join()
        assert reader.owners.is_alive(worker.owners.me) and not reader.owners.is_alive("gone")


def test_a_change_under_a_reader_with_no_lock_is_reported(read_only):
    fill().close()
    with read_only("cache"):
        reader = Store("cache")
    with Store("cache") as owner:
        record(owner, drug_cases(3), {"a/three": always("none")})
    with pytest.raises(StoreError, match="changed it while it was being read"), reader:
        pass
