import pytest

from runner.cases import Case
from tests.rigs.stores import DRUGS, always, drug_cases, listing, record

RIGHT, HALF, WRONG = listing(*DRUGS[:2]), listing(DRUGS[0], DRUGS[2]), listing(*DRUGS[2:4])
THREE = {"a": always(RIGHT), "b": always(HALF), "c": always(WRONG)}


def test_every_pair_is_tested_and_corrected(store, cli):
    record(store, drug_cases(10), THREE)
    found = cli("compare", "--json").json
    assert found["warnings"] == []
    assert [(each["a"], each["b"], each["difference"]) for each in found["comparisons"]] == [
        ("a", "b", 0.5), ("a", "c", 1), ("b", "c", 0.5),
    ]  # fmt: skip
    assert {(each["p"], each["p_holm"]) for each in found["comparisons"]} == {(2 / 2**10, 6 / 2**10)}
    assert "3 of 3 pairs differ" in cli("compare").out


def test_fewer_comparisons_need_less_correction(store, cli):
    record(store, drug_cases(6), THREE)
    assert "so few patients" in cli("compare").out
    assert [each["family"] for each in cli("compare", "--against", "c", "--json").json["comparisons"]] == [
        2,
        2,
    ]
    [pair] = cli("compare", "--model", "a", "--model", "c", "--json").json["comparisons"]
    assert pair["significant"]


def test_overall_pairs_are_a_family_of_their_own(store, cli):
    cases = [Case(f"c{n}", f"p{n}", {"diagnoses": ("I10",), "prescriptions": ("A02BC",)}) for n in range(8)]
    record(
        store,
        cases,
        {"a": lambda _, task, __: "- I10" if task == "diagnoses" else RIGHT, "b": always("None")},
    )
    found = cli("compare", "--json").json["comparisons"]
    assert [(each["task"], each["family"], each["cases"], each["patients"]) for each in found] == [
        ("diagnoses", 2, 8, 8), ("prescriptions", 2, 8, 8), ("overall", 1, 16, 8),
    ]  # fmt: skip


def test_runs_are_compared_on_shared_cases_only(store, cli):
    cases = drug_cases(9)
    first = record(store, cases[:6], {"m": lambda case, *_: WRONG if case.id < "case-3" else RIGHT})
    second = record(store, cases[:2:-1], {"m": always(HALF)}, prompts="other", matcher="nearest")
    found = cli("compare", first.id[:5], second.id, "--json")
    [pair] = found.json["comparisons"]
    assert (pair["a"], pair["cases"], pair["f1_a"], pair["f1_b"]) == (f"m @{first.id}", 3, 1, 0.5)
    assert "prompts differ" in found.err and "matchers differ" in found.err and "data differ" not in found.err


def test_an_id_with_other_gold_is_another_case(store, cli):
    first = record(store, drug_cases(4), {"a": always(RIGHT)})
    second = record(store, drug_cases(1, DRUGS[3:]) + drug_cases(4)[1:], {"b": always(HALF)}, data="e" * 64)
    found = cli("compare", first.id, second.id, "--json")
    assert found.json["comparisons"][0]["cases"] == 3
    assert "data differ" in found.err and "1 case id(s) have different gold" in found.err


@pytest.mark.parametrize("other", [drug_cases(8)[4:], [Case("case-0", "patient-0", {"diagnoses": ("I10",)})]])
def test_runs_with_no_case_in_common_are_refused(store, cli, other):
    first = record(store, drug_cases(4), THREE)
    second = record(store, other, {"d": always("None")}, data="e" * 64)
    found = cli("compare", first.id, second.id, "--json")
    assert (found.status, found.out) == (2, "")
    assert "no case in common" in found.err


@pytest.mark.parametrize("command", ["compare", "show", "report", "export", "score"])
def test_an_unknown_run_or_store_gets_a_clear_message(store, cli, command, tmp_path):
    run = record(store, drug_cases(2), THREE)
    found = cli(command, "fffffff")
    assert found.status == 2 and "no run 'fffffff'" in found.err and run.id in found.err
    assert "no store in elsewhere" in cli(command, "--cache", "elsewhere").err
    assert not (tmp_path / "elsewhere").exists()


def test_one_model_has_nothing_to_compare_with(store, cli):
    record(store, drug_cases(2), {"a": always(RIGHT)})
    assert "only one model" in cli("compare").err
