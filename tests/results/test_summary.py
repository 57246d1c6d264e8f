import io
import json
import random

import numpy as np
import pytest
from rich.console import Console
from sklearn.metrics import f1_score, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from runner.cases import Case
from runner.results.short_names import short_names
from runner.results.summary import summarise
from runner.scoring.precision import half_width
from runner.store import runs
from runner.terminal.leaderboard import print_leaderboard
from tests.rigs.simulated_run import fill_store
from tests.rigs.stores import DRUGS, Said, always, drug_cases, listing, record

CLASSES = ["C03CA", "C03DA", "C07AB", "C07AG", "B01AB", "B01AC", "N02BE", "N02AA", "A02BC"]
RIGHT, HALF, WRONG = listing(*DRUGS[:2]), listing(DRUGS[0], DRUGS[2]), listing(*DRUGS[2:4])


def results(store, run, **options):
    return {each["label"]: each for each in summarise(store, run, **options).as_json()["results"]}


def varied(count):
    chance = random.Random(1)
    cases = [
        Case(f"c{n}", f"p{n // 2}", {"prescriptions": tuple(chance.sample(CLASSES, chance.randint(1, 5)))})
        for n in range(count)
    ]
    return cases, {case.id: chance.sample(CLASSES, chance.randint(1, 5)) for case in cases}


def test_figures_are_the_same_however_many_cases_are_in_memory(store, monkeypatch):
    cases, said = varied(30)
    run = record(store, cases, {"m": lambda case, *_: listing(*said[case.id]), "half": always(HALF)})
    whole = summarise(store, run).rows()
    monkeypatch.setattr("runner.store.results._PAGE", 7)
    monkeypatch.setattr("runner.results.figures._CASES_IN_MEMORY", 11)
    assert summarise(store, run).rows() == [pytest.approx(row) for row in whole]


def test_figures_match_scikit_learn(store):
    cases, said = varied(60)
    found = results(store, record(store, cases, {"m": lambda case, *_: listing(*said[case.id])}))["m"]
    sides = [case.gold["prescriptions"] for case in cases], list(said.values())
    matrices = []
    for level, length in zip(found["levels"], (1, 3, 4, 5), strict=True):
        binarizer = MultiLabelBinarizer().fit([{code[:length] for code in CLASSES}])
        gold, predicted = (
            binarizer.transform([{code[:length] for code in own} for own in side]) for side in sides
        )
        expected = precision_recall_fscore_support(gold, predicted, average="micro")[:3]
        assert (level["precision"], level["recall"], level["f1"]) == pytest.approx(expected)
        assert level["ci"][0] < level["f1"] < level["ci"][1]
        matrices.append((gold, predicted))
    gold, predicted = map(np.hstack, zip(*matrices, strict=True))
    assert found["micro_f1"] == pytest.approx(f1_score(gold, predicted, average="micro"))
    assert found["macro_f1"] == pytest.approx(f1_score(gold, predicted, average="samples"))
    assert found["mean_f1"] == pytest.approx(np.mean([level["f1"] for level in found["levels"]]))
    assert found["code_f1"] == found["levels"][-1]["f1"]


def test_a_task_stopped_early_reports_the_interval_that_stopped_it(store):
    cases, said = varied(130)
    run = record(store, cases, {"a": always(HALF), "m": lambda case, *_: listing(*said[case.id])})
    runs.cut_selection(store, runs.invocations(store, run.id)[0], "prescriptions", 100)
    summary = summarise(store, run)
    counts = summary.counts["prescriptions"].rows[1].counts.sum(axis=1).tolist()
    found = results(store, run)["m"]
    arm = max(found["micro_f1"] - found["ci"][0], found["ci"][1] - found["micro_f1"])
    assert arm == half_width(counts, [case.patient for case in cases[:100]])
    assert (found["cases"], found["scored"], found["drawn"], found["stopped_early"]) == (100, 100, 130, True)
    assert found["cost_usd"] == 1.0
    assert summary.complete


def test_overall_scales_a_stopped_task_and_needs_every_task(store):
    cases = [Case(f"c{n}", f"p{n}", {"diagnoses": ("I10",), "prescriptions": ("C03CA",)}) for n in range(2)]
    models = {
        "m": lambda _, task, __: listing("I10" if task == "diagnoses" else "N02BE"),
        "baseline/history": always(listing("I10")),
    }
    run = record(store, cases, models, sizes={"diagnoses": 6, "prescriptions": 2})
    [overall] = summarise(store, run).as_json()["overall"]
    # Diagnoses: 10 true positives, times 3. Prescriptions: 8 false positives and 8 false negatives.
    assert (overall["model"], overall["micro_f1"]) == ("m", pytest.approx(60 / 76))
    assert overall["mean_f1"] == 0.5
    assert overall["cost_usd"] == 0.02  # Here one reply serves both tasks, as in a workflow.


def test_nothing_scored_is_null_and_partial_rows_say_what_they_cover(store):
    models = {"none": always(None), "some": lambda case, *_: RIGHT if case.id < "case-3" else None}
    run = record(store, drug_cases(5), models)
    summary = summarise(store, run)
    json.dumps([summary.as_json(), summary.rows()], allow_nan=False)
    none, some = results(store, run).values()
    assert not summary.complete
    assert (some["cases"], some["scored"], some["micro_f1"]) == (5, 3, 1)
    assert {none[name] for name in ("micro_f1", "ci", "mean_f1", "macro_f1", "reprompt_rate", "rank")} == {
        None
    }
    assert {level[name] for level in none["levels"] for name in ("precision", "recall", "f1")} == {None}


def test_a_run_with_no_answer_at_all_can_be_shown(store, cli):
    record(store, drug_cases(2), {"a": always(None), "b": always(None)}, state="interrupted")
    assert "of 2" in cli("show", "--leaderboard").out
    for command in (["show"], ["show", "--errors"], ["show", "--subgroups"], ["export", "--format", "latex"]):
        assert cli(*command).status == 0
    assert "no scored case" in cli("report").err
    assert "no case in common" in cli("compare").err


def test_repeats_are_summed_and_a_case_waits_for_all_of_them(store):
    def model(case, _, repeat):
        return None if (case.id, repeat) == ("case-2", 1) else [RIGHT, HALF][repeat]

    run = record(store, drug_cases(3), {"m": model}, repeats=2)
    found = results(store, run)["m"]
    assert (found["scored"], found["micro_f1"], found["repeat_f1"]) == (2, 0.75, [1, 0.5])
    assert found["repeat_sd"] == pytest.approx(0.125**0.5)
    assert list(store.rows("select scored, micro_f1 from task_scores")) == [(2, 0.75)]


def test_reprompts_and_unknown_costs(store):
    models = {
        "m": lambda case, *_: Said(RIGHT, reprompts=2, cost_usd=None) if case.id == "case-0" else RIGHT,
        "baseline/frequent": always(HALF),
    }
    found = results(store, record(store, drug_cases(4), models))
    assert (found["m"]["reprompt_rate"], found["m"]["cost_usd"]) == (0.25, None)
    assert found["m"]["f1_before_reprompts"] == pytest.approx(12 / 14)
    assert found["baseline/frequent"]["cost_usd"] == 0


def test_a_shard_covers_its_own_positions(store):
    run = record(store, drug_cases(7), {"m": lambda case, *_: RIGHT if int(case.id[-1]) % 3 == 1 else None})
    assert summarise(store, run, shard=(1, 3)).complete
    assert [results(store, run, shard=(index, 3))["m"]["cases"] for index in range(3)] == [3, 2, 2]
    assert not summarise(store, run, shard=(0, 3)).complete


def test_ties_and_the_baseline_are_marked(store, cli):
    models = {
        "good": always(RIGHT),
        "nearly": lambda case, *_: HALF if case.id == "case-0" else RIGHT,
        "baseline/frequent": always(HALF),
        "poor": always(WRONG),
    }
    found = results(store, record(store, drug_cases(20), models))
    assert [each["rank"] for each in found.values()] == [[1, 2], [1, 2], [3, 3], [4, 4]]
    assert [each["beats_baseline"] for each in found.values()] == [True, True, None, False]
    assert found["good"]["tied_with"] == ["nearly"]
    shown = cli("show", "--leaderboard").out
    assert "1-2   good " in shown and "poor !" in shown and "good !" not in shown


def test_an_exact_tie_is_called_one(store, cli):
    models = {"a": always(RIGHT), "b": always(RIGHT), "c": always(WRONG)}
    found = results(store, record(store, drug_cases(20), models))
    assert [(each["rank"], each["equal_to"]) for each in found.values()] == [
        ([1, 2], ["b"]), ([1, 2], ["a"]), ([3, 3], []),
    ]  # fmt: skip
    shown = cli("show", "--leaderboard").out
    assert shown.count("=1 ") == 2 and "exact tie" in shown
    assert " tie " in cli("compare").out


def test_sizes_are_of_what_was_scored_and_few_patients_get_no_interval(store, cli):
    cases, said = varied(30)
    models = {
        name: lambda case, *_, last=last: listing(*said[case.id]) if int(case.id[1:]) < last else None
        for name, last in {"a": 8, "b": 12}.items()
    }
    found = results(store, record(store, cases, models))
    assert found["a"]["ci"] is found["a"]["levels"][0]["ci"] is None and found["b"]["ci"]
    shown = cli("show", "--leaderboard").out
    assert "8 to 12 of 30 cases scored, from 4 to 6 patients" in shown and "No interval" in shown


def test_the_order_of_rows_changes_no_figure(store):
    cases, said = varied(40)
    models = {"a": always(HALF), "b": lambda case, *_: listing(*said[case.id])}
    first = results(store, record(store, cases, models))
    second = results(store, record(store, cases, dict(reversed(models.items())), prompts="other"))
    for label in models:
        assert first[label].pop("macro_f1_ci") == pytest.approx(second[label].pop("macro_f1_ci"))
        assert first[label].pop("macro_f1") == pytest.approx(second[label].pop("macro_f1"))
    assert first == second


def test_sixteen_long_names_fit_80_columns_of_cp1252_and_the_views_agree(store):
    summary = summarise(store, fill_store(store, models=16, cases=8))
    console = Console(file=io.TextIOWrapper(io.BytesIO(), "cp1252"), width=80)
    print_leaderboard(console, summary)
    console.file.seek(0)
    lines = console.file.read().splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) < 9 * (16 + 5) + 8, "a row was folded"
    for each in summary.as_json()["results"]:
        assert any(
            f"{each['micro_f1']:.3f}  {each['ci'][0]:.3f}-{each['ci'][1]:.3f}" in line for line in lines
        )
        query = (
            "select level, tp, fp, fn, precision, recall, f1 from level_scores where model = ? and task = ?"
        )
        if each["model"].startswith("openai"):
            rows = store.rows(f"{query} order by depth", [each["label"], each["task"]])
            assert list(rows) == [tuple(level.values())[:7] for level in each["levels"]]
    assert len({tuple(row) for row in summary.rows()}) == 1
    assert not any(isinstance(value, list | dict) for row in summary.rows() for value in row.values())


def test_short_names_stay_distinct():
    labels = ["openai/gpt-6-luna", "azure/gpt-6-luna", *(f"x/{'a' * 20}{n}{'b' * 20}" for n in range(2))]
    assert len(set(short_names(labels, 16).values())) == 4
    assert (
        short_names(["fireworks_ai/accounts/fireworks/models/glm"], 20).popitem()[1] == "fireworks_ai/../glm"
    )
    variants = ["openai/gpt [agent, temperature=1]", "openai/gpt [temperature=1]", "baseline/frequent"]
    assert list(short_names(variants, 17).values()) == [
        "gpt [agent, ..]",
        "openai/gpt [..]",
        "baseline/frequent",
    ]
