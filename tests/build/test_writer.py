import errno
import hashlib
import json
import os
import subprocess
import sys

import pytest

from runner.build.writer import new_dataset, write_manifest
from runner.cases import Case, load_dataset
from runner.cases.lines import case_line
from runner.errors import InputError


def build(out, note="Cough", *, error=None):
    with new_dataset(out) as folder:
        (folder / "test.jsonl").write_bytes(case_line(Case("a", "p", {"diagnoses": ("R05",)}, note=note)))
        (folder / "pools").mkdir()
        (folder / "pools" / "labs.json").write_text("{}")
        if error:
            raise error
        return write_manifest(folder, {"name": "ward", "restricted": True})


def content(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_dataset_loads_and_is_the_same_wherever_it_is_built(tmp_path):
    manifest = build(tmp_path / "a" / "b")
    build(tmp_path / "c")
    assert content(tmp_path / "a" / "b") == content(tmp_path / "c")
    assert manifest == json.loads((tmp_path / "c" / "manifest.json").read_text())
    assert manifest["format"] == 2
    assert manifest["files"]["pools/labs.json"] == hashlib.sha256(b"{}").hexdigest()
    assert load_dataset(tmp_path / "c").get("a").restricted


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_dataset_is_private_and_ignored_by_git(tmp_path):
    build(tmp_path / "out")
    assert (tmp_path / "out" / ".gitignore").read_text() == "*\n"
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}


def test_rebuild_replaces_and_leaves_nothing_beside(tmp_path):
    (tmp_path / "out").mkdir()
    build(tmp_path / "out")
    build(tmp_path / "out", "Fever")
    assert load_dataset(tmp_path / "out").get("a").note == "Fever"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize(
    ("error", "raised", "words"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (InputError("No table."), InputError, "No table"),
        (OSError(errno.ENOSPC, "No space left on device"), InputError, "out: No space left on device"),
    ],
)
def test_failure_leaves_the_earlier_dataset(tmp_path, error, raised, words):
    build(tmp_path / "out")
    before = content(tmp_path)
    for name in ("out", "fresh-out"):
        with pytest.raises(raised, match=words):
            build(tmp_path / name, "Fever", error=error)
    assert content(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_next_build_clears_what_a_killed_one_left(tmp_path):
    build(tmp_path / "out")
    script = (
        "import os, pathlib; from runner.build.writer import new_dataset\n"
        "with new_dataset(pathlib.Path('out')) as folder: (folder / 'half').touch(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert load_dataset(tmp_path / "out").get("a").note == "Cough"
    build(tmp_path / "out")
    assert list(tmp_path.rglob("half")) == []


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "test.jsonl"])
def test_someone_elses_folder_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="not a dataset built by"):
        build(tmp_path)
    assert (tmp_path / name).read_text() == "{}"


def test_file_added_to_our_dataset_is_never_lost(tmp_path):
    build(tmp_path / "out")
    (tmp_path / "out" / "results.csv").touch()
    with pytest.raises(InputError, match=r"results\.csv"):
        build(tmp_path / "out")


def test_second_build_of_one_folder_is_refused(tmp_path):
    with new_dataset(tmp_path / "out") as folder:
        (folder / "test.jsonl").touch()
        with pytest.raises(InputError, match="Another build"):
            build(tmp_path / "out")
    assert (tmp_path / "out" / "test.jsonl").exists()
