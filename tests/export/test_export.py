import csv
import io
import json
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from runner.cases import Case
from runner.export import FORMATS, TABLES
from runner.export.escaping import for_latex, for_spreadsheet
from runner.export.names import display_names
from runner.export.notebook import html_table
from runner.results.load import load_summary
from runner.store.records import LeaderboardRow
from tests.rigs.stores import DRUGS, always, drug_cases, listing, record

HALF = listing(DRUGS[0], *DRUGS[2:4])
HOSTILE = r"=1+1|<b>x</b>_[a](b)*\input{x}%&#$^~`"


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def is_private(path):
    return stat.S_IMODE(Path(path).stat().st_mode) == 0o600


@pytest.fixture
def run(store):
    gold = {"prescriptions": tuple(DRUGS[:2]), "diagnoses": ("I10",)}
    cases = [Case(f"c{n}", f"p{n}", gold, groups={"ward": (HOSTILE,)}) for n in range(3)]
    model = {HOSTILE: lambda _, task, __: HALF if task == "prescriptions" else "- I10"}
    return record(store, cases, model | {"baseline/frequent": always("None")})


def test_released_columns_keep_their_places(run, cli):
    for line in Path(__file__).with_name("released_columns.txt").read_text("utf-8").splitlines():
        table, columns = line.split(": ")
        heading = cli("export", *[f"--{table}"] * (table != "results")).out.splitlines()[0]
        assert f"{heading},".startswith(f"{columns},")


@pytest.mark.parametrize("table", TABLES)
def test_csv_and_json_lines_hold_the_same_rows_and_pages_have_straight_columns(run, cli, table):
    flag = [] if table == "results" else [f"--{table}"]
    texts = {name: cli("export", "--format", name, *flag).out for name in FORMATS}
    records = [json.loads(line) for line in texts["jsonl"].splitlines()]
    assert records and [list(row) for row in rows(texts["csv"])] == [list(each) for each in records]
    assert not any(cell.startswith("=") for row in rows(texts["csv"]) for cell in row.values())
    page = MarkdownIt("commonmark").enable("table").render(texts["markdown"])
    assert set(re.findall(r"<(\w+)", page)) <= {"p", "table", "thead", "tbody", "tr", "th", "td", "strong"}
    assert r"\label{tab:clibench-invented-" in texts["latex"] and "clinical matcher" in texts["latex"]
    assert "baseline/frequent" not in texts["latex"] and "from 3 patients" in texts["latex"]
    assert HOSTILE.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") in page
    assert r"\input" not in texts["latex"]
    for columns, body in re.findall(r"begin\{tabular\}\{(\w+)\}(.*?)\\bottomrule", texts["latex"], re.DOTALL):
        lines = [line for line in body.splitlines() if line.endswith(r"\\")]
        widths = {len(re.split(r"(?<!\\)&", line)) + 2 * line.count("multicolumn") for line in lines}
        assert widths == {len(columns)}


def test_latex_has_the_papers_layout(run, cli):
    cli("export", "--out", "table.tex")
    text = re.sub(r"\\textbf\{([\d.]+)\}", r"\1", Path("table.tex").read_text())
    assert r"Model & P & R & F1 & P & R & F1 & P & R & F1 & P & R & F1 & Mean F1 \\" in text
    assert " & 33.33 & 50.00 & 40.00" * 4 + r" & 40.00 \\" in text
    assert r"\multicolumn{3}{c}{Subcategory}" in text


@pytest.fixture
def many_wards(store):
    """More subgroups than a page has lines."""
    wards = [HOSTILE, "≥ 80", "Armengol-Estapé", *(f"ward{n}" for n in range(67))]
    cases = [
        Case(f"c{n}", f"p{n}", {"diagnoses": ("I10",)}, groups={"ward": (it,)}) for n, it in enumerate(wards)
    ]
    return record(store, cases, {HOSTILE: always("- I10")})


def test_a_long_latex_table_is_split_into_pages_with_every_row(many_wards, cli):
    text = cli("export", "--subgroups", "--format", "latex").out
    bodies = re.findall(r"\\midrule\n(.*?)\\bottomrule", text, re.DOTALL)
    assert [body.count("\n") for body in bodies] == [30, 30, 10]
    assert (text.count(r"\label"), text.count("continued")) == (1, 2)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_every_latex_table_compiles_and_fits_its_pages(many_wards, cli):
    flags = [[] if table == "results" else [f"--{table}"] for table in TABLES]
    tables = "".join(cli("export", "--format", "latex", *flag).out for flag in flags)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text(f"{preamble}\n{tables}\\end{{document}}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout
    assert b"Float too large" not in done.stdout


def test_tasks_chooses_the_tasks_of_an_export_and_of_a_report(run, cli):
    assert {row["task"] for row in rows(cli("export", "--tasks", "diagnoses").out)} == {"diagnoses"}
    pages = {}
    for task in ("diagnoses", "prescriptions"):
        assert cli("report", "--tasks", task, "--out", "report.html").status == 0
        pages[task] = Path("report.html").read_text(encoding="utf-8")
    assert DRUGS[1] in pages["prescriptions"] and DRUGS[1] not in pages["diagnoses"]


def test_a_notebook_gives_no_cost_for_a_row_with_nothing_scored(store):
    record(store, drug_cases(2), {"m": always(None)})
    assert "<td>0 of 2</td><td>-</td>" in html_table(load_summary(store))


def test_a_model_keeps_its_provider_only_where_two_would_read_alike():
    rows = [
        ("openai/a", "zero-shot"),
        ("azure/a", "zero-shot"),
        ("openai/a", "agent"),
        ("x/y/b", "zero-shot"),
    ]
    names = display_names(LeaderboardRow(model, variant, ()) for model, variant in rows)
    assert list(names.values()) == ["openai/a", "azure/a", "a (agent)", "b"]


def test_case_rows_add_up_to_the_results(run, cli):
    cases, results = rows(cli("export", "--cases").out), rows(cli("export").out)
    for result in results:
        own = [row for row in cases if (row["label"], row["task"]) == (result["label"], result["task"])]
        for name in ("level_1_tp", "level_4_fp", "level_4_fn"):
            assert sum(int(row[name]) for row in own) == int(result[name])
    assert json.loads(cases[0]["gold"]) == ["I10"]


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@x", "\t=1", " =1", "\n=1", "＝1"])
def test_a_formula_stays_text(text):
    assert for_spreadsheet(text) == f"'{text}"


def test_latex_specials_are_spelled_out():
    assert (
        for_latex("[a]_\\x\n\n^^5c--%")
        == r"{[}a{]}\_\textbackslash{}x \textasciicircum{}\textasciicircum{}5c-{}-\%"
    )


def test_restricted_rows_are_for_the_owner_even_over_an_older_file(store, cli):
    record(store, drug_cases(2), {"m": always(HALF)}, run={"restricted": True})
    Path("cases.csv").write_text("old")
    Path("cases.csv").chmod(0o644)
    assert "restricted" in cli("export", "--cases", "--out", "cases.csv").err
    assert is_private("cases.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "a.xlsx"], "Cannot tell the format"),
        (["--format", "pdf"], "Unknown format"),
        (["--out", "cache"], "is a folder"),
        (["--out", "cache/clibench.db", "--format", "csv"], "part of the store"),
        (["--out", "cache/clibench.db/x.csv"], "Cannot write"),
        (["--cases", "--errors"], "one table at a time"),
        (["--training"], "needs --data"),
        (["--training", "--data", "sample"], "needs a training split"),
    ],
)
def test_bad_options_are_refused(run, cli, arguments, message):
    found = cli("export", *arguments)
    assert found.status == 2 and message in found.err


def test_the_training_split_becomes_chats(store, cli):
    Path("set").mkdir()
    for split in ("train", "test"):
        gold = {"diagnoses": ["I10"], "prescriptions": ["C03CA"]}
        case = {"id": split, "note": f"A note for {split}ing.", "gold": gold, "restricted": split == "train"}
        Path(f"set/{split}.jsonl").write_text(json.dumps(case))
    training = ["export", "--training", "--data", "set"]
    assert cli(*training, "--tasks", "diagnoses", "--out", "chats.jsonl").status == 0
    [chat] = map(json.loads, Path("chats.jsonl").read_text().splitlines())
    assert [message["role"] for message in chat["messages"]] == ["system", "user", "assistant"]
    assert "A note for training." in chat["messages"][1]["content"]
    assert chat["messages"][2]["content"].startswith("I10")
    assert is_private("chats.jsonl")
    assert len(cli(*training).out.splitlines()) == 2
    assert "part of the store or of the data" in cli(*training, "--out", "set/train.jsonl").err
    assert "no case with gold for labs" in cli(*training, "--tasks", "labs").err
