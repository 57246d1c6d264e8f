import random

import numpy as np
import pytest

from runner.codes import load_vocabulary
from runner.parsing import Item
from runner.scoring.bulk import BulkGold, Predictions
from runner.scoring.counts import Gold, pooled
from runner.scoring.label_set import LabelSet, labels_in
from runner.scoring.scorer import load_scorer


def scorer(task, labels):
    plain = load_scorer(task, None, "clinical", "all-MiniLM-L6-v2")
    return plain.adjusted(LabelSet(task, frozenset(labels.split())), None)


@pytest.mark.parametrize(
    ("task", "labels", "gold", "written", "finest"),
    [
        ("diagnoses", "I10 E11.9", "I10 N17.9", "I10 J18.9 K21.9", [1, 0, 0]),
        ("diagnoses", "I10 E11.9", "I10", "E11.9", [0, 1, 1]),
        ("diagnoses", "I10", "N17.9", "I10", [0, 1, 0]),
        ("diagnoses", "I10", "N17.9", "N17.9", [0, 0, 0]),
        ("diagnoses", "I50", "I50.23 I50.33", "I50.9", [1, 0, 0]),
        ("diagnoses", "I50.23", "I50.23", "I50", [0, 0, 1]),
        ("diagnoses", "F32.9", "F32.9", "F32.A", [1, 0, 0]),
        ("diagnoses", "F32.9 I10", "I10", "F32.A", [0, 1, 1]),
        ("diagnoses", "F32.9 F32.A", "F32.9 F32.A", "F32.A", [1, 0, 1]),
        ("prescriptions", "C03CA", "C03CA B01AB", "C03CA01", [1, 0, 0]),
        ("labs", "2160-0 718-7", "2160-0 777-3", "51990-0", [1, 0, 0]),
        ("labs", "51990-0 718-7", "718-7", "51990-0", [0, 1, 1]),
    ],
)
def test_gold_and_answers_are_both_taken_within_the_set(task, labels, gold, written, finest):
    items = [Item(code, None) for code in written.split()]
    assert scorer(task, labels).score(items, gold.split()).counts[-1] == finest


def test_an_item_that_matches_nothing_is_no_label():
    items = [Item("I10", None), Item("I10.99", None), Item(None, "Follow up in two weeks")]
    score = scorer("diagnoses", "I10").score(items, ["I10"])
    assert score.counts == [[1, 0, 0]] * 5
    assert len(score.items) == 3


def test_it_equals_filtering_both_sides():
    chance, vocabulary = random.Random(0), load_vocabulary("labs")
    codes = sorted(vocabulary.pool.titles)[:30]
    for _ in range(100):
        labels, gold, predicted = (set(chance.sample(codes, 10)) for _ in range(3))
        own = Gold(gold, vocabulary, LabelSet("labs", frozenset(labels)))
        assert own.count(predicted, 2) == Gold(gold & labels, vocabulary).count(predicted & labels, 0)
        given = Predictions(np.array([0]), np.array([0]), [predicted])
        assert BulkGold([gold], vocabulary, LabelSet("labs", frozenset(labels))).count(given, [2]) == pooled(
            own.count(predicted, 2)
        )


def test_the_set_is_part_of_the_scorer():
    one, other = scorer("diagnoses", "I10"), scorer("diagnoses", "I10 E11.9")
    assert len({one.id, other.id, one.adjusted(None, None).id}) == 3
    assert labels_in(one.description, "diagnoses") == one.labels
