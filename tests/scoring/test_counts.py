"""Each expected count was worked out from the definition, and not by running the code."""

import numpy as np
import pytest

from runner.codes import Pool, Vocabulary, load_vocabulary
from runner.matching import Matcher
from runner.parsing import Item
from runner.scoring.bulk import BulkGold, Predictions
from runner.scoring.counts import WRONG, Gold, f1, pooled
from runner.scoring.label_set import LabelSet
from runner.scoring.scorer import Scorer

EXAMPLES = {
    # Chapters {circulatory, endocrine} against {circulatory, respiratory}. I50.9 is right down to I50.
    "near miss": (
        "diagnoses", "I50.9 I10 J18.9", 0, "I50.23 I10 E11.9",
        [[1, 1, 1], [2, 1, 1], [2, 1, 1], [1, 2, 2], [1, 2, 2]],
    ),
    "siblings are one node above their level": (
        "diagnoses", "I50.21 I50.22 I50.23", 0, "I50.23",
        [[1, 0, 0], [1, 0, 0], [1, 0, 0], [1, 0, 0], [1, 2, 0]],
    ),
    "a category stands for itself below its level": (
        "diagnoses", "I50", 0, "I50.23",
        [[1, 0, 0], [1, 0, 0], [1, 0, 0], [0, 1, 1], [0, 1, 1]],
    ),
    "descendants of a gold code that is no longer a leaf count once": (
        "diagnoses", "N18.31 N18.32", 0, "N18.3", [[1, 0, 0]] * 5,
    ),
    "an empty prediction misses everything": (
        "diagnoses", "", 0, "I50.23 I10",
        [[0, 0, 1], [0, 0, 2], [0, 0, 2], [0, 0, 2], [0, 0, 2]],
    ),
    # Sections {0, 5} against {0}; body systems {0D, 5A} against {0D, 0B}.
    "procedures": (
        "procedures", "0DTJ0ZZ 0BH17EZ", 0, "0DTJ4ZZ 5A1945Z",
        [[1, 0, 1], [1, 1, 1], [1, 1, 1], [0, 2, 2]],
    ),
    "a four-character gold procedure": ("procedures", "0DTJ4ZZ", 0, "0DTJ", [[1, 0, 0]] * 4),
    # Two unmatched items add 1 to each coarse level's false positives, and 2 to the finest's.
    "unmatched items": (
        "prescriptions", "C03CA C03DA A02BC", 2, "C03CA B01AB N02BE",
        [[1, 2, 2], [1, 2, 2], [1, 3, 2], [1, 4, 2]],
    ),
    "a drug's own code counts as its class": ("prescriptions", "C03CA01", 0, "C03CA", [[1, 0, 0]] * 4),
}  # fmt: skip


@pytest.mark.parametrize("name", EXAMPLES)
def test_counts_match_worked_examples(name):
    task, predicted, unmatched, gold, expected = EXAMPLES[name]
    assert Gold(gold.split(), load_vocabulary(task)).count(predicted.split(), unmatched) == expected


@pytest.mark.parametrize("name", EXAMPLES)
def test_nearness_agrees_with_the_counts_at_the_finest_level(name):
    task, predicted, unmatched, codes, expected = EXAMPLES[name]
    gold = Gold(codes.split(), load_vocabulary(task))
    levels = list(dict(map(gold.place, predicted.split())).values())
    right = levels.count(gold.finest)
    assert [right, len(levels) - right + unmatched, len(gold.wanted) - right] == expected[-1]


@pytest.mark.parametrize("task", sorted({example[0] for example in EXAMPLES.values()}))
@pytest.mark.parametrize("with_labels", [False, True])
def test_counting_in_bulk_gives_the_sum_of_counting_each_answer(task, with_labels):
    vocabulary, examples = load_vocabulary(task), [each for each in EXAMPLES.values() if each[0] == task]
    gold = [each[3].split() for each in examples]
    answers = [(case, each[1].split(), each[2]) for case in range(len(gold)) for each in examples]
    given = Predictions(
        np.array([case for case, _, _ in answers]), np.arange(len(answers)), [own for _, own, _ in answers]
    )
    labels = LabelSet(task, frozenset(codes[0] for codes in gold)) if with_labels else None
    bulk, each_gold = BulkGold(gold, vocabulary, labels), [Gold(codes, vocabulary, labels) for codes in gold]
    counts = [pooled(each_gold[case].count(own, unmatched)) for case, own, unmatched in answers]
    assert bulk.count(given, [unmatched for _, _, unmatched in answers if unmatched]) == pooled(counts)
    measures = [each_gold[case].measure(own) for case, own, _ in answers]
    near = bulk.nearness(given)
    assert near.right == np.sum([right for _, right in measures], axis=0).tolist()
    assert sorted(near.found + near.surplus) == sorted(code for codes, _ in measures for code in codes)


def test_nearness_is_the_finest_level_that_is_right():
    gold = Gold(["I50.23"], load_vocabulary("diagnoses"))
    codes = ["I50.23", "I50.22", "I50.9", "I48.91", "I10", "J18.9"]
    assert [gold.place(code)[1] for code in codes] == [4, 3, 2, 1, 0, WRONG]


def test_labs_follow_their_tree_and_not_their_digits():
    paths = {
        "2160-0": ["Chemistry", "Chemistry/Blood", "Chemistry/Blood/Creatinine"],
        "2161-8": ["Chemistry", "Chemistry/Urine", "Chemistry/Urine/Creatinine"],
        "718-7": ["Hematology", "Hematology/Blood", "Hematology/Blood/Hemoglobin"],
    }
    vocabulary = Vocabulary("labs", Pool("three tests", dict.fromkeys(paths, "a test"), paths=paths))
    assert Gold(["2160-0", "718-7"], vocabulary).count(["2161-8", "718-7"], 0) == [
        [2, 0, 0],
        *[[1, 1, 1]] * 3,
    ]


def test_micro_f1_pools_the_levels():
    assert pooled([[1, 1, 1], [2, 1, 1], [2, 1, 1], [1, 2, 2], [1, 2, 2]]) == (7, 7, 7)
    assert f1(9, 3, 2) == pytest.approx(18 / 23)
    assert f1(0, 0, 0) == 0


def test_the_scorer_takes_valid_codes_as_written_and_the_rest_by_their_phrase():
    vocabulary = load_vocabulary("prescriptions")
    items = [
        Item("B01AB", "furosemide"),  # The code wins over its phrase.
        Item("C99XX", "furosemide"),
        Item(None, "furosemide"),
        Item("C98XX", None),
        Item("C98XX", None),
    ]
    score = Scorer(vocabulary, Matcher(vocabulary)).score(items, ["C03CA", "N02BE"])
    assert [tuple(item.codes) for item in score.items] == [("B01AB",), ("C03CA",), ("C03CA",), (), ()]
    assert [item.method == "written" for item in score.items] == [True, False, False, False, False]
    assert score.counts == [[1, 2, 1]] * 4


def test_a_scorer_is_known_by_its_matcher_and_task():
    ids = {
        Scorer(load_vocabulary(task), Matcher(load_vocabulary(task), name=name)).id
        for task in ("labs", "prescriptions")
        for name in ("clinical", "nearest", "clinical")
    }
    assert len(ids) == 4
