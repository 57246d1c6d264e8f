import pytest

from runner.codes import load_vocabulary, normalise
from runner.codes.editions import successors
from runner.scoring.counts import Gold
from tests.rigs.decisions import scored


@pytest.mark.parametrize(
    ("task", "answer", "gold"),
    [
        ("diagnoses", "Depression", "F32.9"),
        ("diagnoses", "F32.A", "F32.9"),
        ("diagnoses", "Type 2 myocardial infarction (I21.A1)", "I21.4"),
        ("diagnoses", "Clostridioides difficile colitis", "A04.7"),
        ("diagnoses", "Z79.84", "Z79.899"),
    ],
)
def test_a_later_code_counts_as_the_one_that_it_took_over_from(task, answer, gold):
    assert all(level == [1, 0, 0] for level in scored(task, answer, gold=[gold]).counts)


def test_gold_of_the_later_edition_keeps_the_codes_apart():
    vocabulary = load_vocabulary("diagnoses")
    assert Gold(["F32.A", "F32.9"], vocabulary).count(["F32.A"], 0)[-1] == [1, 0, 1]
    assert Gold(["F32.A"], vocabulary).count(["F32.9"], 0)[-1] == [0, 1, 1]
    assert Gold(["F32.9"], vocabulary).count(["F32.A", "F32.9"], 0)[-1] == [1, 0, 0]


def test_the_table_holds_real_diagnosis_codes():
    vocabulary, table = load_vocabulary("diagnoses"), successors("diagnoses")
    assert len(table) > 150
    assert [code for code in table if normalise("diagnoses", code) != code] == []
    assert [code for later in table.values() for code in later if not vocabulary.is_valid(code)] == []
