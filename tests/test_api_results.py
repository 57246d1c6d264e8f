import gc
import json
import re
import stat
from pathlib import Path

import pytest

import runner
from tests.rigs.workbench import MODEL, invented_cases

ROOT = Path(__file__).parent.parent


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_manuals_examples_run(bench, capsys):
    for block in blocks("python.md"):
        exec(block, {"__name__": "__main__"})
    assert "K35" in capsys.readouterr().out
    assert "top_three" in Path("answers.csv").read_text() and "top_three" in Path("report.html").read_text()
    assert len({seen.prompt for seen in bench.server.seen}) == len(bench.server.seen)
    [shown] = blocks("strategies.md")
    assert shown in (ROOT / "examples" / "retrieval.py").read_text(encoding="utf-8")


def test_the_manual_names_every_public_name():
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    members = [name for name in vars(runner.Results) if not name.startswith("_")]
    assert [name for name in (*runner.__all__, *members) if f"`{name}" not in manual] == []


def answers(text, **options):
    cases = invented_cases(6, gold={"diagnoses": ["I10", "I50.23"]}, **options.pop("fields", {}))
    return runner.score_texts({case["id"]: text for case in cases}, cases, **options)


def test_rows_exports_and_comparisons_are_those_of_the_commands(bench):
    good = answers("- Hypertension\n- I50.22", name="good", cache="cache")
    poor = answers("- J18.9", name="poor", cache="cache")
    items = [(it["phrase"], it["codes"], it["verdicts"]) for it in good.rows("items") if it["id"] == "c0"]
    assert items == [("Hypertension", ["I10"], ["right"]), (None, ["I50.22"], ["same subcategory"])]
    assert [row["predicted"] for row in poor.rows("cases")] == [["J18.9"]] * 6
    assert bench.cli("export", good.run, "--items")[1] == good.export("items.csv", "items").read_text()
    assert good.compare(poor) == json.loads(bench.cli("compare", good.result, poor.result, "--json")[1])

    table = runner.load_results(all=True)
    assert table.result is None and len(table.rows("cases")) == 12
    assert table.compare()["comparisons"][0]["a"] == "good"
    assert {row["model"] for row in runner.load_results(all=True, models="poor").rows("items")} == {"poor"}
    with pytest.raises(runner.InputError, match="The tables are"):
        good.rows("case")
    with pytest.raises(runner.InputError, match="different stores"):
        good.compare(answers("- I10"))


@pytest.mark.parametrize("first", [{"limit": 2}, {"shard": "0/3"}])
def test_results_keep_their_cases_when_the_run_goes_on(bench, monkeypatch, first):
    early = runner.evaluate(bench.data, models="baseline/frequent", quiet=True, **first)
    runner.evaluate(bench.data, models="baseline/frequent", quiet=True)
    monkeypatch.chdir(bench.folder.parent)
    assert len(early.rows("cases")) == 2


def test_without_a_cache_the_store_lasts_as_long_as_the_results(tmp_path):
    results = answers("- I10", fields={"restricted": True})
    assert stat.S_IMODE(results.export(tmp_path / "items.jsonl", "items").stat().st_mode) == 0o600
    folder = results._origin.cache
    del results
    gc.collect()
    assert not folder.exists()


def test_the_table_for_jupyter_is_escaped():
    html = answers("- I10\n- I50.23", name="<script>x</script>")._repr_html_()
    assert "<td>&lt;script&gt;x&lt;/script&gt;</td><td>1.000</td>" in html and "<script" not in html


def test_runs_shows_the_call_with_no_record_or_credential(bench):
    async def mine(question, ask):
        return await ask(question.messages)

    address = bench.server.url.replace("://", "://me:hidden@") + "/v1"
    options = {"model": {MODEL: {"api_base": address}}, "budget": 0, "price": "1,1"}
    runner.evaluate(invented_cases(2), models=MODEL, strategy=mine, quiet=True, **options)
    out = bench.cli("runs")[1]
    assert f"runner.evaluate(data=cases, models='{MODEL}', strategy=mine, " in out
    assert re.search(r"budget=0\.\d+\)", out) and "hidden" not in out and "cough" not in out


def test_version(bench):
    assert bench.cli("--version")[:2] == (0, f"clibench-eval {runner.__version__}\n")
