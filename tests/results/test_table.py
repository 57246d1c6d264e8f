import json
import tarfile
from pathlib import Path

import pytest

from runner.cases import Case
from runner.results.load import load_summary
from runner.results.shared_cases import advise, share
from runner.store import Store, runs
from tests.conftest import SHARED
from tests.rigs.stores import DRUGS, always, drug_cases, listing, record
from tests.rigs.workbench import MODEL, levels

RIGHT, HALF, WRONG = listing(*DRUGS[:2]), listing(DRUGS[0], DRUGS[2]), listing(*DRUGS[2:4])
BASELINE = {"baseline/frequent": always(WRONG)}


def board(output):
    return {each["label"]: (each["scored"], each["micro_f1"]) for each in output["results"]}


def test_a_table_is_what_one_run_of_every_model_would_give(store, cli):
    cases = drug_cases(12)
    a = {"a": lambda case, *_: HALF if case.id < "case-4" else RIGHT}
    b = {"b": lambda case, *_: WRONG if case.id < "case-2" else HALF}
    ids = [record(store, cases, models | BASELINE).id for models in (a, b)]
    table = cli("show", "--all", "--json").json
    assert table == cli("show", *ids, "--json").json
    assert table["runs"] == ids[::-1] and {"label": "baseline/frequent", "runs": ids[::-1]} in table["rows"]
    pairs = cli("compare", *ids, "--against", "baseline/frequent", "--json").json["comparisons"]
    record(store, cases, a | BASELINE | b)
    alone = cli("show", "--leaderboard", "--json").json
    assert (table["results"], table["overall"]) == (alone["results"], alone["overall"])
    assert pairs == cli("compare", "--against", "baseline/frequent", "--json").json["comparisons"]


def test_a_row_has_the_union_of_its_answers(store, cli):
    cases = drug_cases(6)
    record(store, cases[:4], {"a": always(RIGHT)})
    record(store, cases[:2], {"a": always(RIGHT)})
    record(store, cases[3:], {"a": always(RIGHT)} | BASELINE)
    record(store, cases, {"b": always(HALF)} | BASELINE, repeats=2)
    table = cli("show", "--all", "--json").json
    assert board(table) == {"a": (6, 1), "b": (6, 0.5), "baseline/frequent": (6, 0)}
    assert [len(each["repeat_f1"]) for each in table["results"]] == [0, 0, 2]
    assert len(cli("export", "--all", "--cases", "--format", "jsonl").out.splitlines()) == 24


def test_a_small_row_is_named_with_the_way_out(store, cli):
    record(store, drug_cases(9), {"a": always(RIGHT), "b": always(HALF)})
    record(store, drug_cases(2), {"tiny": always(WRONG)})
    shown = cli("show", "--all").out
    assert "7 of 9 for prescriptions" in shown and "by tiny" in shown and "--min-cases 9" in shown
    assert board(cli("show", "--all", "--json").json) == {"a": (2, 1), "b": (2, 0.5), "tiny": (2, 0)}
    wide = cli("show", "--all", "--min-cases", 9, "--json").json
    assert board(wide) == {"a": (9, 1), "b": (9, 0.5)} and wide["suggested_min_cases"] is None
    assert [each["label"] for each in wide["left_out"]["rows"]] == ["tiny"]
    assert board(cli("show", "--all", "--model", "a", "--model", "b", "--json").json) == board(wide)
    assert "tiny (fewer cases" in cli("compare", "--all", "--min-cases", 9).err


def test_a_small_run_takes_no_case_from_the_pairs_of_a_named_one(store, cli):
    wide = record(store, drug_cases(9), {"a": always(RIGHT), "b": always(HALF)})
    tiny = record(store, drug_cases(2), {"tiny": always(WRONG)})

    def pairs(*arguments):
        found = cli("compare", *arguments, "--json").json["comparisons"]
        return {(each["a"], each["b"]): (each["cases"], each["difference"]) for each in found}

    expected = {("a", "b"): (9, 0.5), ("a", "tiny"): (2, 1), ("b", "tiny"): (2, 0.5)}
    assert pairs(wide.id, tiny.id) == expected
    assert pairs("--all") == expected | {("a", "b"): (2, 0.5)}


def test_rows_that_would_leave_no_case_are_left_out():
    shared = share({"none": set(), "apart": {"x"}, "wide": {"a", "b", "c"}, "narrow": {"a", "b"}})
    assert (shared.labels, shared.cases, shared.other_cases) == (["wide", "narrow"], {"a", "b"}, 1)
    assert list(shared.left_out) == ["apart", "none"]
    assert advise({"labs": {"wide": {"a", "b", "c"}, "narrow": {"a", "b"}}}, 1) is None
    assert share({"only": {"a"}}, min_cases=100).labels == ["only"]


@pytest.mark.parametrize("command", ["show", "report", "export"])
def test_other_data_is_never_ranked_in_silence(store, cli, command):
    other = record(store, drug_cases(3), {"a": always(RIGHT)}, data="e" * 64, run={"data_name": "ward"})
    latest = record(store, drug_cases(3), {"b": always(HALF)})
    refused = cli(command, other.id, latest.id)
    assert refused.status == 2 and "different data" in refused.err
    found = cli(command, "--all")
    assert found.status == 0 and "1 run on other data: ward" in found.out + found.err
    assert list(board(cli("show", other.id, "--all", "--json").json)) == ["a"]


@pytest.mark.parametrize(
    ("change", "labels"),
    [
        ({"prompts": "q" * 64}, ["m [prompts=pppppp]", "m [prompts=qqqqqq]"]),
        ({"reprompts": 0}, ["m [reprompts=2]", "m [reprompts=0]"]),
        ({"own": {"parameters": {"max_tokens": 50}}}, ["m", "m [max_tokens=50]"]),
        ({"own": {"endpoint": "http://ann:secret@gpu:8000/v1"}}, ["m", "m [endpoint=gpu:8000]"]),
        ({"own": {"window": 2000}}, ["m", "m [window=2000]"]),
    ],
)
def test_rows_are_labelled_by_what_differs(store, cli, change, labels):
    first = record(store, drug_cases(3), {"m": always(RIGHT)} | BASELINE)
    second = record(store, drug_cases(3), {"m": always(HALF)} | BASELINE, **change)
    expected = {labels[0]: (3, 1), "baseline/frequent": (3, 0), labels[1]: (3, 0.5)}
    assert board(cli("show", "--all", "--json").json) == expected
    chosen = ["--model", f"m @{first.id}", "--model", labels[1]]
    [pair] = cli("compare", first.id, second.id, *chosen, "--json").json["comparisons"]
    assert (pair["a"], pair["b"]) == (f"m @{first.id}", f"m @{second.id}")
    assert [pair["label_a"], pair["label_b"]] == labels


def test_the_usual_setting_goes_without_saying(store):
    for name, reprompts in (("a", 2), ("b", 2), ("c", 0)):
        record(store, drug_cases(2), {name: always(RIGHT)}, reprompts=reprompts)
    assert [row.label for row in load_summary(store, every=True).run.rows] == ["a", "b", "c [reprompts=0]"]


def test_rows_that_differ_where_no_label_shows_it_stay_apart(store):
    for path in ("one", "two"):
        record(store, drug_cases(2), {"m": always(RIGHT)}, own={"endpoint": f"http://gpu/{path}"})
    assert len({row.label for row in load_summary(store, every=True).run.rows}) == 2


def test_imported_answers_join_in(store, cli):
    cases = [{"id": n, "note": "Rash", "gold": {"prescriptions": DRUGS[:2]}} for n in range(3)]
    Path("data.json").write_text(json.dumps(cases))
    for codes in (DRUGS[:2], DRUGS[1:3]):
        Path("mine.json").write_text(json.dumps([{"id": n, "codes": codes} for n in range(3)]))
        assert cli("score", "mine.json", "--data", "data.json").status == 0
    found = board(cli("show", "--all", "--json").json)
    assert list(found.values()) == [(3, 1), (3, 0.5)]
    assert all(label.startswith("mine [answers ") for label in found)


def test_rows_with_other_tasks_are_ranked_where_they_can_be(store, cli):
    both = [Case(f"c{n}", f"p{n}", {"diagnoses": ("I10",), "prescriptions": ("A02BC",)}) for n in range(3)]
    record(store, both, {"a": always("None")})
    record(store, [Case(it.id, it.patient, {"diagnoses": ("I10",)}) for it in both], {"b": always("- I10")})
    assert [each["label"] for each in cli("show", "--all", "--json").json["overall"]] == ["a"]
    assert "for lack of a task: b" in cli("show", "--all").out
    overall = cli("show", "--all", "--tasks", "diagnoses", "--json").json["overall"]
    assert [each["label"] for each in overall] == ["b", "a"]


def test_one_runs_leaderboard_takes_model(store, cli):
    record(store, drug_cases(3), {"one": always(RIGHT), "two": always(HALF)})
    assert board(cli("show", "--leaderboard", "--model", "tw", "--json").json) == {"two": (3, 0.5)}
    assert "one" not in cli("export", "--model", "tw").out


@pytest.fixture
def two_scorers(store, cli):
    """An older version scored the first run, and gave it nothing."""
    first = record(store, drug_cases(3), {"a": always(RIGHT)})
    with store.writing() as db:
        db.execute("update answers set scorer = 'old', counts = '[[0,0,2],[0,0,2],[0,0,2],[0,0,2]]'")
        db.execute(
            "update invocations set scorers = json_set(scorers, '$.prescriptions.id', 'old', "
            "'$.prescriptions.parser', '0')"
        )
    old = runs.end_invocation(store, runs.invocations(store, first.id)[0], "complete").result
    return first.id, old, record(store, drug_cases(3), {"b": always(HALF)}).id


def test_older_scores_are_worked_out_again_and_kept(cli, two_scorers):
    first, old, second = two_scorers
    found = cli("show", "--all", "--json")
    assert board(found.json) == {"a": (3, 1), "b": (3, 0.5)} and "Scoring 3 stored answers" in found.err
    assert (found.json["rescored"], found.json["scoring_warnings"]) == ([first], [])
    again = cli("show", "--all", "--json")
    assert (again.json, again.err) == (found.json, "")
    assert board(cli("show", old, second, "--json").json) == board(found.json)
    assert board(cli("show", first, "--leaderboard", "--json").json) == {"a": (3, 0)}


def test_a_store_that_cannot_be_written_gives_the_same_table(store, cli, two_scorers):
    with Store(store.folder, read_only=True) as reading:
        table = load_summary(reading, every=True).as_json()
    assert store.row("select count(*) from main.answers") == (6,)
    assert table == cli("show", "--all", "--json").json


def test_a_result_in_a_table_brings_only_its_own_answers(store, cli):
    run = record(store, drug_cases(2), {"a": always(HALF)})
    quick = runs.invocations(store, run.id)[0].result
    record(store, drug_cases(5), {"a": always(RIGHT)})
    other = record(store, drug_cases(5), {"b": always(RIGHT)}).id
    assert board(cli("show", quick, other, "--json").json) == {"a": (2, 0.5), "b": (2, 1)}
    assert board(cli("show", run.id, other, "--json").json) == {"a": (5, 1), "b": (5, 1)}


def test_every_view_works_on_a_table(store, cli):
    for name, text in (("a", RIGHT), ("b", HALF)):
        record(store, drug_cases(3, groups={"sex": ("F",)}), {name: always(text)})
    for flags, field in (
        (["--errors"], "errors"),
        (["--subgroups"], "subgroups"),
        (["--case", "case-1"], "answers"),
    ):
        assert [each["label"] for each in cli("show", "--all", *flags, "--json").json[field]] == ["a", "b"]
    assert Path(cli("report", "--all", "--cases", "--json").json["report"]).stat().st_size
    assert r"\toprule" in cli("export", "--all", "--format", "latex").out


def test_two_runs_of_one_row_can_still_be_compared(store, cli):
    ids = [record(store, drug_cases(3), {"m": always(HALF)}, labels=[name]).id for name in "xy"]
    [pair] = cli("compare", *ids, "--json").json["comparisons"]
    assert {pair["a"], pair["b"]} == {f"m @{each}" for each in ids}
    assert cli("compare", "--all").status == 2


def test_a_named_row_is_the_row_that_was_asked_in_the_same_way(bench):
    def run_file(**rows):
        tables = (
            f'[rows.{name}]\nmodel = "{MODEL}"\nparams = {{seed = {seed}}}\n' for name, seed in rows.items()
        )
        (bench.folder / "run.toml").write_text("".join(tables))
        return bench.folder / "run.toml"

    bench.evaluate(params={"seed": 1})
    bench.evaluate(config=run_file(one=1, two=2), limit=2)
    bench.evaluate(config=run_file(two=3), limit=3)
    with Store("cache") as store:
        summary = load_summary(store, every=True)
    assert [(row.variant, len(summary.table.rows[row.label])) for row in summary.run.rows] == [
        ("one", 2), ("two, seed=2", 1), ("two, seed=3", 1),
    ]  # fmt: skip
    assert summary.table.shared["diagnoses"].other_cases == 4


def test_the_releases_store_makes_one_table_under_todays_scorer(cli, tmp_path, monkeypatch):
    if not (archive := SHARED / "released" / "6bc7bdb.tar.xz").is_file():
        pytest.skip("needs the release's store in ../shared/released, which is not part of the project")
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    released = json.loads(Path("commands.json").read_text("utf-8"))[1]
    listed = {each["run"]: each["result"] for each in cli("runs", "--json").json["runs"]}
    table = cli("show", released["run"], "--all", "--json").json
    assert (len(table["runs"]), len(table["left_out"]["runs"]), table["scoring_warnings"]) == (6, 5, [])
    today = levels(cli("score", released["run"], "--json").json)
    assert len(today) == 8 and today.items() <= levels(table).items()
    cited = cli("show", listed[released["run"]], "--leaderboard", "--json").json
    assert levels(cited) == levels(released["json"]) and "older version" in cited["scoring_warnings"][0]
