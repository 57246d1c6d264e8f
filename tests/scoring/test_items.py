"""The same decision scores the same in words, as a code or as both. The decisions are model-labelled."""

import random

import pytest

from tests.rigs.decisions import INVENTED, NOTATIONS, Decisions, codes, counts_of, micro_f1, scored, scorer_of
from tests.rigs.stores import listing


@pytest.mark.parametrize("task", INVENTED)
def test_adding_the_right_code_to_a_name_never_lowers_the_score(task):
    chance, scorer = random.Random(task), scorer_of(task)
    for _ in range(60):
        made = chance.sample(INVENTED[task], chance.randint(1, 8))
        recorded = chance.sample(INVENTED[task], chance.randint(1, 8))
        gold = sorted({found for _, code in recorded for found in codes(task, code)})
        lines, last = [words for words, _ in made], 0
        for place in (None, *chance.sample(range(len(made)), len(made))):
            if place is not None:
                words, code = made[place]
                notation = chance.choice(["words (code)", "code - words"])
                lines[place] = NOTATIONS[notation].format(words=words, code=code)
            score = micro_f1(counts_of(scorer, [listing(*lines)], [gold]))
            assert score >= last, (lines, gold)
            last = score


@pytest.mark.parametrize("task", INVENTED)
def test_every_notation_gives_the_same_counts(task):
    decisions = Decisions("invented", "1", task, tuple(INVENTED[task]))
    gold = sorted({found for words, _ in INVENTED[task][::2] for found in codes(task, words)})
    first, *others = (counts_of(scorer_of(task), [decisions.text(each)], [gold]) for each in NOTATIONS)
    assert first[-1][0] == len(gold) and first[-1][1] > 0
    assert others == [first] * len(others)


@pytest.mark.parametrize(
    ("line", "name", "flags"),
    [
        ("BMP (51990-0)", "BMP", {"panel"}),
        ("24323-8", "Comprehensive metabolic panel", {"panel"}),
        ("6298-4", "Potassium, whole blood", set()),
        ("Creatinine (14682-9)", "Creatinine", {"outside"}),
        ("Magnesium (99999-5)", "Magnesium", {"outside"}),  # A good check digit, and no code that we know.
    ],
)
def test_a_lab_code_stands_for_what_it_names(line, name, flags):
    [item] = scored("labs", line).items
    assert set(item.codes) == codes("labs", name) != set()
    assert set(item.flags or ()) == flags and not item.invented


def test_a_code_of_the_pool_stays_itself_and_its_words_are_flagged():
    [item] = scored("labs", "Sodium (2160-0)").items
    assert (item.codes, item.by_words, item.flags) == (("2160-0",), ("2951-2",), {"disagree": "2160-0"})


@pytest.mark.parametrize("gold", [["51990-0", "718-7"], ["14682-9", "99999-5"], ["2160-0", "14682-9"]])
def test_lab_gold_written_out_as_codes_scores_one(gold):
    assert all(fp == fn == 0 < tp for tp, fp, fn in scored("labs", *gold, gold=gold).counts)


def test_a_panel_in_words_earns_gold_that_lists_the_panel():
    assert scored("labs", "Basic metabolic panel", gold=["51990-0"]).counts[-1] == [1, 0, 0]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Aspirin 81 mg daily (N02BA01)", "B01AC"),
        ("Vancomycin 125 mg PO (J01XA01)", "A07AA"),
        ("Vancomycin IV (A07AA09)", "J01XA"),
        ("Furosemide (N02BE01)", "N02BE"),  # Not one of the drug's classes, so the code stands.
    ],
)
def test_a_drug_code_yields_to_the_name_and_route_if_it_is_one_of_its_classes(line, expected):
    assert {code[:5] for code in codes("prescriptions", line)} == {expected}


def test_the_paper_takes_codes_as_written():
    assert codes("labs", "BMP (51990-0)", matcher="nearest") == {"51990-0"}
    assert codes("prescriptions", "Aspirin (N02BA01)", matcher="nearest") == {"N02BA01"}


def test_an_item_can_be_read_by_one_part():
    assert codes("diagnoses", "Gout (I10)", notation="words") == {"M10.9"}
    assert codes("diagnoses", "Gout (I10)", notation="codes") == {"I10"}
    assert scored("diagnoses", "Gout", notation="codes").items == []


@pytest.mark.parametrize(
    ("line", "gold"),
    [("T14.90A", "T14.90XA"), ("W18.30XXA", "W18.30XA"), ("R55X", "R55"), ("J690", "J69.0")],
)
def test_a_wrongly_padded_code_earns_its_gold(line, gold):
    assert scored("diagnoses", line, gold=[gold]).counts[-1] == [1, 0, 0]
