"""What a release stored must open in every later one, and its replies must still hit.

`released/format-N.sql` is a dump of a store made from CASES and each of RUNS, against the stand-in provider.
Never regenerate one. If this fails, the change would make users pay again, or needs a migration.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

import runner
from runner.store import Store
from runner.store.result_ids import fingerprint
from runner.store.schema import FORMAT
from tests.conftest import SHARED

DUMPS = Path(__file__).parent / "released"
CASES = [
    {
        "id": "a",
        "profile": {"age": 71, "sex": "F"},
        "note": "Ten days of dyspnea and leg swelling – worse at night. " * 60,
        "labs": "Sodium: 131 mEq/L, low. " * 80,
        "radiology": "Pulmonary edema.",
        "history": ["I10", "Gout"],
        "gold": {
            "diagnoses": ["I50.23", "I10"],
            "procedures": ["5A09357"],
            "labs": ["2951-2"],
            "prescriptions": ["C03CA"],
        },
    }
]
COMMON = {"models": "openai/gpt-6-luna", "api_base": "http://127.0.0.1:18080/v1"}
RUNS = [
    {},
    {"window": 1500, "max_tokens": 100, "tasks": "diagnoses"},
    {"strategy": "agent", "tasks": "diagnoses", "format": "json", "repeats": 2, "params": {"seed": 1}},
    {"strategy": "workflow", "window": 2500, "max_tokens": 100},
]


@pytest.fixture(params=range(1, FORMAT + 1))
def cache(request, tmp_path):
    with closing(sqlite3.connect(tmp_path / "clibench.db")) as db:
        db.executescript((DUMPS / f"format-{request.param}.sql").read_text("utf-8"))
    return tmp_path


def test_its_results_are_there(cache):
    results = runner.load_results(cache=cache)
    assert results.complete and [row["scored"] for row in results.rows()] == [1] * 4
    assert results.as_json()["cost_usd"] > 0


def test_the_ids_of_its_results_still_follow_from_their_answers(cache):
    with Store(cache) as store:
        stored = dict(store.rows("select id, result from invocations"))
        found = {each: fingerprint(store.rows, each, (0, 1), kept=True).result for each in stored}
    assert stored and found == stored


@pytest.mark.parametrize("options", RUNS)
def test_every_reply_still_hits(cache, options):
    with closing(sqlite3.connect(cache / "clibench.db")) as db, db:
        db.execute("delete from answers")  # So that each conversation is replayed from its prompts.
    lines = runner.quote(CASES, cache=cache, **COMMON, **options)["lines"]
    assert all(line["cached"] == line["requests"] > 0 for line in lines)


def fields(value, path=""):
    """The path of every field in a JSON value."""
    if isinstance(value, list):
        return {field for each in value for field in fields(each, path)}
    if isinstance(value, dict):
        return {field for name, each in value.items() for field in fields(each, f"{path}.{name}")} | {path}
    return {path}


def test_the_commands_of_the_last_release_replay_with_nothing_sent(tmp_path, monkeypatch):
    from runner.cli.app import make_app

    if not (archive := SHARED / "released" / "6bc7bdb.tar.xz").is_file():
        pytest.skip("needs the release's store in ../shared/released, which is not part of the project")
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("runner.provider.client.Client.prepare", lambda *_: pytest.fail("It would send."))
    commands = json.loads(Path("commands.json").read_text("utf-8"))
    assert len(commands) == 11
    with closing(sqlite3.connect("cache/clibench.db")) as db, db:
        db.execute("update answers set scorer = 'older'")  # So that each conversation is replayed.
    for command in commands:
        result = CliRunner().invoke(make_app(), ["run", *command["args"]], catch_exceptions=False)
        output = json.loads(result.stdout)
        assert (result.exit_code, output["run"], output["spent_now_usd"]) == (0, command["run"], 0)
        assert fields(command["json"]) <= fields(output)
