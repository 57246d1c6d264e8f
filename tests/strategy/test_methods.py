import shutil

import pytest

import runner
from runner.folders import shipped
from runner.matching.embedder import Embedder
from runner.prompting.templates import Prompts
from runner.results.rescore import rescore
from runner.store import Store
from runner.store.purge import carry_out, plan_purge
from runner.store.runs import find_run
from tests.rigs.workbench import MODEL, levels

CASE = {"id": "a", "note": "NOTE-TEXT", "gold": {"diagnoses": ["Q21.3", "I10"]}}


def leaves(output):
    return {label: counts[-1] for (label, _), counts in levels(output).items()}


@pytest.mark.parametrize("form", ["text", "json"])
def test_chain_of_thought_scores_the_list_and_not_the_reasoning(bench, form):
    bench.server.answer = lambda seen: "- I10" if len(seen.messages) > 2 else "- E11.9 is possible"
    output = bench.evaluate(data=[CASE], strategy="chain-of-thought", format=form)
    first, second = bench.server.seen
    assert "step by step" in first.prompt and "E11.9 is possible" in second.messages[2]["content"]
    assert ["response_format" in seen.body for seen in (first, second)] == [False, form == "json"]
    assert list(leaves(output).values()) == [(1, 0, 1)]


def test_its_template_is_outside_the_prompts_checksum_until_it_is_changed(bench):
    own = shutil.copytree(shipped("prompts"), bench.folder / "own")
    assert Prompts(own).checksum == Prompts().checksum
    (own / "chain-of-thought.jinja").unlink()
    assert Prompts(own).checksum == Prompts().checksum
    (own / "chain-of-thought.jinja").write_text("Step: {{ step }}")
    assert Prompts(own).checksum != Prompts().checksum
    bench.evaluate(data=[CASE], strategy="chain-of-thought", prompts=own)
    assert bench.server.seen[0].prompt.endswith("Step: reason")


def test_self_consistency_votes_by_code_over_the_repeats(bench):
    samples = [
        "- Hypertension\n- E11.9\n- Hypertension, essential",
        "- I10\n- Q21.3",
        "- Tetralogy of Fallot\n- J18.9",
    ]
    bench.server.answer = lambda seen: samples[seen.number]
    bench.evaluate(data=[CASE], repeats=3)
    output = bench.evaluate(data=[CASE], repeats=3, strategy="self-consistency,zero-shot")
    voted = f"{MODEL} [self-consistency, 3 votes]"
    assert leaves(output)[voted] == (2, 0, 0) and sum(leaves(output)[MODEL][::2]) == 2
    assert len(bench.server.seen) == 3
    with Store("cache") as store:
        by_codes = rescore(store, find_run(store, output["run"]), notation="codes").summary.as_json()
        assert leaves(by_codes)[voted] == (0, 0, 2)
        assert levels(rescore(store, find_run(store, output["run"])).summary.as_json()) == levels(output)


def test_a_refusal_has_no_vote_and_a_tie_loses(bench):
    samples = ["- I10\n- Q21.3", "I'm sorry, but I can't help with that.", "- I10"]
    bench.server.answer = lambda seen: samples[seen.number]
    output = bench.evaluate(data=[CASE], repeats=3, strategy="self-consistency")
    assert list(leaves(output).values()) == [(1, 0, 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"strategy": "self-consistency"}, "Add --repeats"), ({"examples": "similar"}, "needs --shots")],
)
def test_a_method_without_its_size_is_refused(bench, options, message):
    with pytest.raises(runner.InputError, match=message):
        bench.evaluate(**options)


def test_similar_examples_are_of_other_patients_and_replay_from_the_store(bench, monkeypatch):
    chest = "Crushing chest pain spreading to the left arm, with sweating."
    notes = [
        ("same", chest),
        ("heart", "Sudden chest pain and sweating, spreading to the arm."),
        ("heart", "Tight chest pain on climbing stairs."),
        ("ankle", "Twisted her ankle playing tennis."),
        ("rash", "An itchy rash on both hands."),
    ]
    train = [{**CASE, "id": f"t{n}", "patient": who, "note": note} for n, (who, note) in enumerate(notes)]
    (folder := bench.folder / "set").mkdir()
    bench.write(train, folder / "train.jsonl")
    test = [{**CASE, "patient": "same", "note": chest}, {**CASE, "id": "b", "note": "A sprained ankle."}]
    bench.write(test, folder / "test.jsonl")
    monkeypatch.setattr("runner.strategy.similar._CASES_PER_FILE", 2)
    options = {"data": folder, "shots": 2, "examples": "similar"}
    output = bench.evaluate(**options)
    assert output["results"][0]["variant"] == "2-shot similar"
    by_case = {chest in seen.messages[-1]["content"]: seen for seen in bench.server.seen}
    assert notes[1][1] in by_case[True].messages[3]["content"]
    assert by_case[True].prompt.count(chest) == 1 and notes[2][1] not in by_case[True].prompt
    assert notes[3][1] in by_case[False].messages[3]["content"]
    with pytest.raises(runner.InputError, match="too few"):
        bench.evaluate(**options | {"shots": 4})

    other = bench.evaluate(**options | {"shots": 1, "limit": 1})
    assert list((bench.folder / "cache" / "clibench.db.vectors").iterdir())
    with Store("cache") as store:
        carry_out(store, plan_purge(store, [other["run"]], data=None, model=None))
    assert not (bench.folder / "cache" / "clibench.db.vectors").exists()
    bench.query("delete from answers")
    monkeypatch.delattr(Embedder, "_encode")
    again = bench.evaluate(seed=5, **options)
    assert (again["run"], again["complete"], len(bench.server.seen)) == (output["run"], True, 3)
