"""How far the number can be trusted: flagged items, the two notations, and scores of an older version."""

import json

import pytest

from runner.cases import Case
from tests.rigs.stores import always, drug_cases, listing, record

LABS = listing(
    "BMP (51990-0)",
    "Fungal wound culture",
    "Hemoglobin (777-3)",
    "Creatinine (14682-9)",
    "Lipase (3040-3)",
)


@pytest.fixture
def run(store):
    cases = [Case(f"c{n}", f"p{n}", {"labs": ("2160-0", "2951-2", "718-7")}) for n in range(2)]
    return record(store, cases, {"m": always(LABS), "baseline/frequent": always("2160-0")})


def figures(result):
    return {each["model"]: each["micro_f1"] for each in result.json["results"]}


def test_flagged_items_are_counted_titled_and_explained(run, cli):
    [found] = cli("show", "--errors", "--model", "m", "--json").json["errors"]
    flagged = found["flagged"]
    assert {flag: each["items"] for flag, each in flagged.items()} == dict.fromkeys(
        ["outside", "panel", "unrecorded", "disagree"], 2
    )
    assert flagged["panel"]["codes"][0]["title"] == "Basic metabolic panel"
    assert flagged["outside"]["codes"][0]["title"].startswith("Creatinine")
    assert "Platelet" in (title := flagged["disagree"]["codes"][0]["title"]) and "718-7 Hemoglobin" in title
    shown = " ".join(cli("show", "--errors").out.split())
    assert "as with cultures" in shown and "51990-0 Basic metabolic panel" in shown
    assert "disagree)" in cli("show", "--case", "c0").out


@pytest.mark.parametrize("part", ["words", "codes"])
def test_a_run_read_by_one_part_gets_the_figure_of_the_error_analysis(run, cli, part):
    [found] = cli("show", "--errors", "--model", "m", "--json").json["errors"]
    whole = figures(cli("show", "--leaderboard", "--json"))
    again = cli("score", "--read", part, "--json")
    assert figures(again) == whole | {"m": pytest.approx(found[f"f1_by_{part}"])} != whole
    assert {each["read"] for each in again.json["results"]} == {part}
    assert f"by their {part} alone" in cli("show", "--leaderboard").out
    restored = cli("score", "--json")
    assert (figures(restored), restored.json["scoring_warnings"]) == (whole, [])


def test_results_of_an_older_version_say_so_until_they_are_scored_again(run, store, cli):
    [stored] = store.row("select scorers from invocations")
    older = {task: each | {"scoring": "1", "id": "old"} for task, each in json.loads(stored).items()}
    with store.writing() as db:
        db.execute("update invocations set scorers = ?", [json.dumps(older)])
        db.execute("update answers set scorer = 'old'")
    [warning] = cli("show", "--leaderboard", "--json").json["scoring_warnings"]
    assert "older version" in warning and f"score {run.id}" in warning
    for command in (["show"], ["show", "--errors"], ["export"], ["compare"]):
        shown = cli(*command)
        assert "An older version" in shown.out + shown.err, command
    assert cli("score", "--json").json["scoring_warnings"] == []


def test_half_of_a_surrogate_pair_in_a_stored_phrase_is_read(store, cli):
    record(store, drug_cases(1), {"m": always("- Zzyzx-qq")})
    with store.writing() as db:
        db.execute(r"update answers set items = replace(items, 'Zzyzx', 'Zzyzx\ud83d')")
    [found] = cli("show", "--errors", "--json").json["errors"]
    assert found["unmatched_phrases"][0]["name"] == "zzyzx\ud83d-qq"
