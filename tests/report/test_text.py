"""What the report says in words: its findings, its methods, and the records of imported answers."""

import html
import json
import re
from dataclasses import asdict
from pathlib import Path

import pytest

from runner.cases import Case
from runner.prompting.templates import Prompts
from runner.store import runs
from runner.strategy.setup import Variant
from tests.rigs.stores import DRUGS, Said, always, drug_cases, listing, record

RIGHT, HALF = listing(*DRUGS[:2]), listing(DRUGS[0], DRUGS[2])


def part(cli, opening, *options):
    assert cli("report", "--out", "r.html", *options).status == 0
    found = re.search(f"{opening}(.*?)</", Path("r.html").read_text(encoding="utf-8"), re.DOTALL)
    return html.unescape(found[1])


def methods(cli, *options):
    return part(cli, "<blockquote>", *options)


def import_answers(cli, name="elsewhere"):
    cases = [
        {"id": f"c{n}", "note": f"Record of c{n}.", "gold": {"prescriptions": DRUGS[:2]}} for n in range(3)
    ]
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    Path("said.jsonl").write_text("\n".join(json.dumps({"id": f"c{n}", "text": HALF}) for n in range(2)))
    return cli("score", "said.jsonl", "--data", "cases.jsonl", "--name", name, "--json").json


@pytest.mark.parametrize("name", ["fig.pdf", "fig.PNG", "table.csv"])
def test_an_ending_that_is_not_html_is_refused(store, cli, name):
    record(store, drug_cases(2), {"m": always(RIGHT)})
    found = cli("report", "--out", name)
    assert found.status == 2 and "must end in .html" in found.err and not Path(name).exists()


def test_an_exact_tie_has_no_winner(store, cli):
    record(store, drug_cases(20), {"a": always(RIGHT), "b": always(RIGHT), "c": always(HALF)})
    assert part(cli, 'class="lead">') == (
        "a and b tie for the highest micro F1 on prescriptions: 1.000. "
        "They can be told apart from every other row."
    )


def test_the_methods_of_a_run_that_stopped_early(store, cli):
    def model(case, *_):
        number = int(case.id.rpartition("-")[2])
        return Said(RIGHT if number % 2 else HALF, reprompts=int(number < 3), truncated=number == 0)

    variants = [asdict(Variant(shots=2, without=("labs",)))]
    models = {"m": model, "baseline/frequent": always(HALF)}
    run = record(
        store,
        drug_cases(10),
        models,
        sizes={"prescriptions": 50},
        prompts=Prompts().checksum,
        variants=variants,
    )
    with store.writing() as db:
        db.execute("update invocations set settings = json_set(settings, '$.precision', 0.2)")
    text = methods(cli)
    for claim in (
        f"(result {runs.invocations(store, run.id)[0].result})",
        "10 cases scored, from 10 patients (stopped early, of 50 drawn)",
        "within ±0.2",
        "m (version version-2026-01)",
        "with 2 examples from the training split, without the record's labs, with the tool's own prompts",
        "reprompted up to 2 times",
        "Of 10 answers, 3 were reprompted, 1 was given on a record shortened",
        "none was cut off",
        f"clinical matcher (version {runs.invocations(store, run.id)[0].scorers['prescriptions']['version']}",
        "2,000 Poisson bootstrap resamples of patients",
        "Holm's correction for the 1 single-task comparison",
        "not comparable",
    ):
        assert claim in text
    assert not re.search("zero-shot|imported|incomplete", text)


def test_the_methods_claim_nothing_of_how_imported_answers_were_asked(store, cli):
    import_answers(cli)
    text = methods(cli)
    for claim in ("2 of 3 cases scored", "incomplete", "elsewhere were made elsewhere", "No intervals"):
        assert claim in text
    assert not re.search("zero-shot|asked|reprompted|Holm|bootstrap", text)


def test_the_methods_of_a_table_give_each_row_its_own_settings(store, cli):
    made = import_answers(cli)
    data = runs.find(store).run.identity["data"]
    gold = {"prescriptions": tuple(DRUGS[:2])}
    cases = [Case(f"c{n}", f"c{n}", gold) for n in range(3)]
    strict = record(store, cases, {"a": always(RIGHT)}, data=data, reprompts=0)
    twice = record(store, cases, {"b": always(HALF)}, data=data, repeats=2, prompts=Prompts().checksum)
    record(store, cases, {"c": always(HALF)}, run={"data_name": "another-ward"})
    text = methods(cli, strict.id, "--all", "--cases")
    for claim in (
        f"(runs {made['run']}, {strict.id}, {twice.id})",
        "left out: 1 for prescriptions",
        "2 cases scored, from 2 patients",
        "Of 6 answers",
        "elsewhere were made elsewhere",
    ):
        assert claim in text
    assert re.search(r"\. a \[[^.]* custom prompts [^.]*; [^.]* was not reprompted\.", text)
    assert re.search(r"\. b \[[^.]* own prompts [^.]* 2 times for each case[^.]* up to 2 times\.", text)
    page = Path("r.html").read_text(encoding="utf-8")
    assert "Record of c0." in page and "another-ward" not in page


def test_imported_answers_show_their_record_or_say_that_it_has_moved(store, cli):
    run = import_answers(cli)["run"]
    assert "Record of" not in part(cli, 'id="content">')
    browser = json.loads(part(cli, 'id="case-content">', "--cases"))
    for case in browser["cases"]:
        role, text = (browser["texts"][place] for place in case["answers"][0]["steps"][0])
        assert role == "record" and f"Record of {case['id']}." in text
    assert re.search("record\n.*Record of c1", cli("show", "--case", "c1").out, re.DOTALL)

    Path("cases.jsonl").rename("moved.jsonl")
    [answer] = cli("show", "--case", "c1", "--json").json["answers"]
    assert answer["record"] is None and "has moved" in answer["record_missing"]
    assert "has moved" in part(cli, 'id="case-content">', "--cases")
    cli("score", run, "--data", "moved.jsonl")
    assert "Record of c1." in cli("show", "--case", "c1", "--json").json["answers"][0]["record"]


@pytest.mark.parametrize(
    ("matcher", "version", "named"),
    [("clinical", "2+a", False), ("clinical", "1+a", True), ("nearest", "2+a", True)],
)
def test_the_embedding_model_is_named_only_if_it_was_used(store, cli, matcher, version, named):
    record(store, drug_cases(2), {"m": always(RIGHT)}, matcher=matcher)
    with store.writing() as db:
        db.execute(
            "update invocations set scorers = json_set(scorers, '$.prescriptions.version', ?)", [version]
        )
    assert ("MiniLM" in methods(cli)) == named
    assert ("MiniLM" in Path("r.html").read_text(encoding="utf-8")) == named
