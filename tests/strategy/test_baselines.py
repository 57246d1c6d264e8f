import json

import pytest

import runner
from runner.strategy.baselines import FREQUENT, HISTORY, Baselines


def case(id, patient, codes, **fields):
    return {"id": id, "patient": patient, "note": "n", "gold": {"diagnoses": codes.split()}, **fields}


CASES = [
    case(
        "a", "p1", "I10 J18.9 R51", history=["Old ICD-9 title", "e119", "I10 Hypertension", "E11.9", "N17.9"]
    ),
    case("b", "p1", "J18.9 R51 K35.80"),
    case("c", "p2", "I10 E11.9"),
    case("d", "p3", "I10 N17.9"),
]


def predicted(dataset, name, id):
    return [
        item.code
        for item in Baselines(dataset, ["diagnoses"]).answer(name, dataset.get(id), "diagnoses").items
    ]


def test_frequent_never_counts_the_patients_own_stays():
    dataset = runner.load_cases(CASES)
    assert predicted(dataset, FREQUENT, "a") == ["I10", "E11.9"]
    assert predicted(dataset, FREQUENT, "c") == ["I10", "J18.9", "R51"]


def test_history_gives_the_latest_codes_up_to_the_average_size():
    dataset = runner.load_cases(CASES)
    assert predicted(dataset, HISTORY, "a") == ["E11.9", "I10"]
    assert predicted(dataset, HISTORY, "c") == []


def test_a_training_split_takes_the_place_of_other_patients(tmp_path):
    for name, cases in (("test", CASES), ("train", [case("t", "p9", "A41.9")])):
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in cases))
    assert predicted(runner.load_cases(tmp_path), FREQUENT, "a") == ["A41.9"]


def test_the_limit_changes_no_prediction(bench):
    texts = []
    for limit in (1, 4):
        bench.evaluate(data=CASES, models=FREQUENT, limit=limit)
        texts.append(set(bench.query("select case_id, text from answers")))
    assert texts[0] < texts[1]


def test_the_demo_gives_the_independently_computed_scores(bench, shared_data):
    from runner.build.mimic import build_mimic

    build_mimic(shared_data / "mimic-iv-demo", bench.folder / "demo", vocab=shared_data / "vocab")
    results = bench.evaluate(data="demo", models=FREQUENT)["results"]
    assert [it["code_f1"] for it in results] == pytest.approx([0.20, 0.11, 0.68, 0.43], abs=0.01)
