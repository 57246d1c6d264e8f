"""The open demo, through the command line."""

import gzip
import json
import shutil
import subprocess
import sys

import pytest

from runner.build.mimic import build_mimic
from runner.cases import load_dataset
from runner.codes import load_vocabulary


@pytest.fixture(scope="module")
def built(shared_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "my demo"
    arguments = [
        "mimic",
        shared_data / "mimic-iv-demo",
        "--out",
        out,
        "--vocab",
        shared_data / "vocab",
        "--json",
    ]
    command = [sys.executable, "-m", "runner", "build", *arguments]
    return out, subprocess.run(command, capture_output=True, text=True, check=True)


def test_counts_are_those_of_an_independent_query(built):
    data = list(load_dataset(built[0]))
    expected = {
        "diagnoses": (123, 2313),
        "procedures": (76, 169),
        "labs": (109, 5110),
        "prescriptions": (105, 1773),
    }
    for task, counts in expected.items():
        gold = [case.gold[task] for case in data if task in case.gold]
        assert (len(gold), sum(map(len, gold))) == counts
        assert tuple(json.loads(built[1].stdout)["counts"]["test"]["tasks"][task].values()) == counts
        vocabulary = load_vocabulary(task, built[0])
        assert all(vocabulary.title(code) for codes in gold for code in codes)


def test_the_command_shows_progress_counts_and_what_to_run_next(built):
    out, done = built
    assert "Reading labevents" in done.stderr and "5,110" in done.stderr
    assert f"python -m runner --data '{out}'" in done.stderr


def test_the_demo_is_open_until_a_table_differs(built, shared_data, tmp_path):
    assert not load_dataset(built[0]).restricted
    root = tmp_path / "demo"
    for path in (shared_data / "mimic-iv-demo").glob("*/*.gz"):
        (root / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, root / path.parent.name / path.name)
    packed = root / "ed/triage.csv.gz"
    text = gzip.decompress(packed.read_bytes())
    packed.unlink()
    for content, restricted in ((text, False), (text.replace(b"Dyspnea", b"Cough"), True)):
        (root / "ed/triage.csv").write_bytes(content)
        assert build_mimic(root, tmp_path / "out", vocab=shared_data / "vocab")["restricted"] is restricted
