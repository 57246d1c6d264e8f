import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from runner.store import Store, decisions, runs
from runner.store.merge import merge_into
from tests.rigs.stores import DRUGS, always, drug_cases, listing, record

RIGHT, HALF = listing(*DRUGS[:2]), listing(DRUGS[0], DRUGS[2])
WHOLE = {"z": always(RIGHT)}


def result_of(store, run):
    return runs.invocations(store, run.id)[0].result


def everything(cli, *ids):
    """All that the commands show of some results."""
    shown = [cli("show", *ids, flag, "--json").json for flag in ("--leaderboard", "--errors")]
    answers = cli("export", *ids, "--cases", "--format", "jsonl").out
    return [{**each, "wider_result": None} for each in shown], answers


def test_a_quick_run_leaves_the_full_result_under_its_id(store, cli):
    run = record(store, drug_cases(6), {"m": always(HALF)})
    full, before = result_of(store, run), everything(cli)
    record(store, drug_cases(2), {"m": always(HALF)})
    quick = cli("show", run.id, "--leaderboard", "--json").json
    assert (quick["results"][0]["cases"], quick["wider_result"]) == (2, full)
    assert quick["result"] not in (None, full)
    assert f"wider result: {full} (cases: 6 for prescriptions)" in cli("show", "--leaderboard").out
    assert everything(cli, full) == before
    [listed] = cli("runs", "--json").json["runs"]
    assert [(each["result"], each["cases"]) for each in listed["results"]] == [
        (quick["result"], {"prescriptions": 2}), (full, {"prescriptions": 6}),
    ]  # fmt: skip
    assert f"result {full}: 6 cases" in cli("runs").out
    assert result_of(store, record(store, drug_cases(6), {"m": always(HALF)})) == full


@pytest.mark.parametrize("change", ["added", "replaced", "dropped", "gold", "scored again"])
def test_a_result_stays_as_it_was(store, cli, change):
    cases = drug_cases(4)
    run = record(
        store, cases, WHOLE | {"m": lambda case, *_: None if case.id == "case-3" else HALF}, repeats=2
    )
    first, before = result_of(store, run), everything(cli)
    if change == "scored again":
        cli("score", "--read", "words")
    elif change == "dropped":
        for (key,) in list(store.rows("select key from requests where repeat = 1")):
            decisions.take(store, run.id, [(key, "reprompt")])
        cli("score")
    else:
        cases = drug_cases(4, DRUGS[2:4]) if change == "gold" else cases
        second = RIGHT if change == "replaced" else HALF
        record(store, cases, WHOLE | {"m": lambda case, _, repeat: second if repeat else HALF}, repeats=2)
    assert result_of(store, run) != first and everything(cli) != before
    assert everything(cli, first) == before


def test_scoring_there_and_back_gives_the_same_id(store, cli):
    first = result_of(store, record(store, drug_cases(3), {"m": always(HALF)}))
    assert first not in cli("score", "--read", "codes").out
    assert f"Result {first}" in cli("score").out


@pytest.mark.parametrize("command", ["compare", "show", "report", "export", "score"])
def test_every_command_takes_the_start_of_a_result_id(store, cli, command):
    models = {"a": always(HALF), "b": always(RIGHT)}
    full = result_of(store, record(store, drug_cases(5), models))
    record(store, drug_cases(2), models)
    found = cli(command, f"{full[:4]}-{full[11:15]}".upper(), *["--json"] * (command != "export"))
    assert found.status == 0 and (",5,5," if command == "export" else full) in found.out
    missing = cli(command, f"{full[:4]}-0000000")
    assert missing.status == 2 and "no result" in missing.err and full in missing.err


def test_a_result_whose_answers_are_gone_is_refused(store, cli):
    run = record(store, drug_cases(3), {"m": always(HALF)})
    with store.writing() as db:
        db.execute("delete from answers where case_id = 'case-1'")
    found = cli("show", result_of(store, run))
    assert found.status == 2 and "no longer holds" in found.err
    assert cli("show", run.id, "--json").json["result"] is None


def test_merged_stores_keep_both_results_where_their_answers_differ(store, cli):
    ours = result_of(store, record(store, drug_cases(3), {"m": always(HALF)}))
    with Store("other") as other:
        theirs = result_of(other, record(other, drug_cases(3, DRUGS[1:3]), {"m": always(RIGHT)}))
        before = everything(cli, ours), everything(cli, theirs, "--cache", "other")
        merge_into(store, other)
        merge_into(store, other)
    assert (everything(cli, ours), everything(cli, theirs)) == before


def test_a_shard_has_its_own_result_and_score_names_the_whole(store, cli):
    run = record(store, drug_cases(4), {"m": always(HALF)})
    whole = runs.invocations(store, run.id)[0]
    part = runs.begin_invocation(
        store, run.id, {"prescriptions": [case.id for case in drug_cases(4)]},
        command="", settings={"shard": [1, 2]}, scorers=whole.scorers, prices={},
    )  # fmt: skip
    part = runs.end_invocation(store, part, "complete")
    assert [each["id"] for each in cli("show", part.result, "--json").json["cases"]] == ["case-1", "case-3"]
    assert cli("score", "--json").json["result"] == whole.result == result_of(store, run)


def test_results_of_format_1_get_ids_that_never_change(cli, tmp_path):
    with closing(sqlite3.connect(tmp_path / "clibench.db")) as db:
        db.executescript((Path(__file__).parents[1] / "store/released/format-1.sql").read_text("utf-8"))
    results = sorted(each["result"] for each in cli("runs", "--json", "--cache", tmp_path).json["runs"])
    assert results == ["57c04aed14-acce68", "8d7e3f971d-d7a9a2", "93af8f8edb-ac2af4", "acadcb9c0d-121ba8"]
    assert cli("show", results[0], "--leaderboard", "--json", "--cache", tmp_path).json["complete"]


def test_a_run_prints_its_result_and_points_to_a_wider_one(bench, cli, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    command = ["--data", bench.data, "--models", "baseline/frequent"]
    full = cli(*command, "--json").json["result"]
    quick = cli(*command, "--limit", 2).out
    assert f"wider result: {full}" in quick and f"Result {cli('show', '--json').json['result']}:" in quick
    assert f"Result {full}:" in cli(*command).out
