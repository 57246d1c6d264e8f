"""Named rows: variants side by side in one run."""

import json
from collections import Counter

import pytest

import runner
from runner.store import Store
from runner.store.runs import find_run
from tests.rigs.loopback import Answer
from tests.rigs.workbench import CLAUDE, MODEL, invented_cases, levels

STUDY = f"""
data = "../cases.jsonl"
models = ["{MODEL}", "baseline/history"]
[rows.plain]
[rows.terse]
prompts = "terse"
without = "profile"
[rows."low effort"]
params = {{ reasoning_effort = "low" }}
[rows."high effort"]
param = {{ reasoning_effort = "high", extra_body = {{ user = "ann-secret" }} }}
max-tokens = 900
"""


@pytest.fixture
def study(bench):
    (bench.folder / "study/terse").mkdir(parents=True)
    (bench.folder / "study/terse/role.jinja").write_text("Be terse.")
    (path := bench.folder / "study/run.toml").write_text(STUDY)
    return path


def labels(quote):
    return list(dict.fromkeys(line["label"] for line in quote["lines"]))


def test_rows_make_one_table_from_the_replies_already_stored(bench, study, cli):
    plain = bench.evaluate()
    bench.evaluate(params={"reasoning_effort": "low"})
    bench.server.seen.clear()
    assert [line["cached"] for line in runner.quote(config=study)["lines"]] == [6, 0, 6, 0]
    output = bench.evaluate(config=study)
    names = ["plain", "terse", "low effort", "high effort"]
    assert [it["label"] for it in output["results"]] == [
        *(f"{MODEL} [{name}]" for name in names),
        "baseline/history",
    ]
    assert levels(output)[f"{MODEL} [plain]", "diagnoses"] == levels(plain)[MODEL, "diagnoses"]
    sent = Counter(
        ("Be terse." in json.dumps(seen.body), seen.body.get("reasoning_effort"), seen.max_tokens)
        for seen in bench.server.seen
    )
    assert sent == {(True, None, 8192): 6, (False, "high", 900): 6}

    study.write_text(STUDY.replace("rows.terse", "rows.short"))
    renamed = bench.evaluate(config=study)
    assert renamed["run"] != output["run"] and renamed["complete"] and len(bench.server.seen) == 12

    assert cli("report", "--out", "report.html").status == 0
    page = (bench.folder / "report.html").read_text("utf-8")
    assert "reasoning_effort=high" in page and "reasoning_effort=low" in page and "ann-secret" not in page
    with Store("cache") as store:
        run = find_run(store)
    checksums = {run.settings_of(row)["prompts"] for row in run.rows if not row.is_baseline}
    assert len(checksums) == 2 and all(checksum[:12] in page for checksum in checksums)


def test_a_row_asks_its_own_model_or_every_listed_one(bench):
    rows = [{"name": "any", "format": "json"}, {"name": "own", "model": "openai/gpt-6-sol"}]
    quote = runner.quote(bench.data, models=[MODEL, CLAUDE], rows=rows)
    assert labels(quote) == [f"{MODEL} [any]", f"{CLAUDE} [any]", "openai/gpt-6-sol [own]"]
    quote = runner.quote(bench.data, models=[MODEL, CLAUDE], rows={"own": {"model": "gpt-6-luna"}})
    assert labels(quote) == [f"{MODEL} [own]", CLAUDE]


def test_flags_choose_among_the_rows_and_never_change_what_one_sets(bench, capsys):
    (bench.folder / "run.toml").write_text(
        f'[[row]]\nname = "a"\nmodel = "{MODEL}"\nmax_tokens = 300\n'
        f'[[row]]\nname = "b"\nmodel = "{MODEL}"\n[[row]]\nname = "c"\nmodel = "{CLAUDE}"\n'
    )
    bench.evaluate(config="run.toml", models=MODEL, max_tokens=200, limit=1, quiet=False)
    assert sorted(seen.max_tokens for seen in bench.server.seen) == [200, 300]
    said = " ".join(capsys.readouterr().err.split())
    assert "no model in this run: c." in said and "Row 'a' keeps its own max_tokens" in said


def test_rows_share_their_models_limits_and_the_budget(bench):
    rows = {name: {"params": {"seed": seed}} for seed, name in enumerate("abc")}
    limited = {"models": MODEL, "model": {MODEL: {"rpm": 6}}}
    assert [it["seconds"] for it in runner.quote(bench.data, rows=rows, **limited)["lines"]] == [180] * 3
    bench.server.latency_s, bench.server.answer = 0.01, lambda _: Answer("- I10\n" * 25)
    options = {"price": "0,1000", "max_tokens": 100, "model": {MODEL: {"concurrency": 1}}}
    output = bench.evaluate(rows=rows, budget=0.3, **options)
    scored = [it["scored"] for it in output["results"]]
    assert not output["complete"] and output["cost_usd"] <= 0.3 and 0 < max(scored) <= min(scored) + 1
    assert bench.server.stats()["max_in_flight"] == 1
    resumed = bench.evaluate(rows=rows, budget=10, **options)
    assert (resumed["run"], resumed["complete"], len(bench.server.seen)) == (output["run"], True, 18)


def test_the_quote_goes_by_the_replies_to_each_rows_own_parameters(bench):
    bench.server.answer = lambda seen: Answer("- I10\n" * (50 if seen.body["seed"] else 1))
    rows = {"short": {"params": {"seed": 0}}, "long": {"params": {"seed": 1}}}
    bench.evaluate(rows=rows, limit=5)
    short, long = runner.quote(bench.data, models=MODEL, rows=rows)["lines"]
    assert long["output_tokens"] > 20 * short["output_tokens"] > 0


def test_the_guard_covers_a_rows_model_and_a_rows_examples(bench):
    (folder := bench.folder / "data").mkdir()
    bench.write(invented_cases(2), folder / "test.jsonl")
    bench.write(invented_cases(9, restricted=True)[2:], folder / "train.jsonl")
    assert runner.quote(folder, rows={"a": {"model": MODEL}})["lines"]
    with pytest.raises(runner.InputError, match=f"restricted, so it cannot go to {MODEL}"):
        bench.evaluate(data=folder, models="baseline/frequent", rows={"a": {"model": MODEL, "shots": 1}})
    assert not bench.server.seen


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[rows.a]\n[rows.b]\nshots = 0", r"\[a\] and .*\[b\] ask in the same way"),
        ("[rows.a]\nrpm = 5", r"key rows\.a\.rpm: .*model's table"),
        ("[rows.a]\nlimit = 5", "all rows share this"),
        ("[rows.a]\nshot = 5", "no such setting. It may set model"),
        ("[rows.a]\nstrategy = 'agent,workflow'", "one strategy"),
        ("strategy = 'agent,workflow'\n[rows.a]", "Row 'a' needs one strategy"),
        ("[rows.a]\nstrategy = 'agnt'", "Row 'a': Unknown strategy"),
        ("[rows.a]\nprompts = 'nowhere'", "Row 'a': .*not a folder"),
        ("[rows.a]\nparams = { temprature = 1 }", "Row 'a': .*temprature"),
        ("[rows.a]\nmodel = 'baseline/frequent'", "baseline has no variants"),
        ("[rows.'a]b']", "square bracket"),
        ("[rows]\nshots = 1", r"\[rows.NAME\]"),
        ("[[rows]]\nshots = 1", "needs a name"),
        ("[[rows]]\nname = 'a'\n[[rows]]\nname = 'a'", "same name"),
    ],
)
def test_a_faulty_row_is_named(bench, text, message):
    (bench.folder / "run.toml").write_text(f'models = "{MODEL}"\n{text}')
    with pytest.raises(runner.InputError, match=message):
        runner.quote(bench.data, config="run.toml")


def test_a_row_with_no_model_to_ask_is_refused(bench):
    with pytest.raises(runner.InputError, match="Row 'a' has no model"):
        runner.quote(bench.data, rows={"a": {}})


def test_of_two_folders_of_prompts_the_last_counts_with_a_warning(bench, study, cli):
    flags = ["--data", bench.data, "--models", MODEL, "--dry-run", "--json"]
    one = cli(*flags, "--prompts", "study/terse")
    two = cli(*flags, "--prompts", "first", "--prompts", "study/terse")
    assert one.json["run"] == two.json["run"] and "[rows.NAME]" in two.err and "Warning" not in one.err
