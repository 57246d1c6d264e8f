import re
from collections import Counter

import pytest

from benchmarks.parsing_accuracy import is_exact, own_answers, reference_answers
from runner.parsing import Item, Parsed, parse, without_reasoning

ANSWERS = own_answers()
KNOWN_MISS = pytest.mark.xfail(strict=True, reason="counted as a miss in docs/parsing.md")


@pytest.mark.parametrize(
    "answer",
    [pytest.param(x, marks=[KNOWN_MISS] * x.known_miss) for x in ANSWERS],
    ids=lambda answer: f"{answer.group}-{answer.task}-{answer.shape}",
)
def test_model_labelled_answer_is_read_exactly(answer):
    found = parse(answer.text, answer.task)
    assert is_exact(found, answer.expected), found


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n\n" + text + "\n\n",
        lambda text: "<think>\n- Gout (M10.9)\n</think>\n" + text,
    ],
    ids=["bom", "crlf", "blank lines", "reasoning"],
)
def test_wrapping_changes_nothing(saved):
    for answer in ANSWERS[::2]:
        if not re.search("cut_off|truncated|loop|repeated|reasoning|think|harmony|r1|crlf", answer.shape):
            assert parse(saved(answer.text), answer.task) == parse(answer.text, answer.task), answer.text


def test_reference_answers_reach_the_target(matching_data):
    marks = Counter(is_exact(parse(x.text, x.task), x.expected) for x in reference_answers(matching_data))
    assert marks[True] / marks.total() >= 0.92


def test_the_measure_rejects_wrong_readings():
    expected = Parsed("list", (Item("I10", "Hypertension"),))
    assert is_exact(Parsed("list", (Item("I10", "essential hypertension"),)), expected)
    for items in (
        [("I10", None)],
        [(None, "Hypertension")],
        [("I10", "Gout")],
        [("I10", "Hypertension")] * 2,
    ):
        assert not is_exact(Parsed("list", tuple(Item(*item) for item in items)), expected)


@pytest.mark.parametrize(
    ("task", "line", "phrase"),
    [
        (
            "diagnoses",
            "Chronic kidney disease (CKD) stage 3b - creatinine 1.9",
            "Chronic kidney disease stage 3b",
        ),
        ("diagnoses", "Femoral neck fracture (left)", "Femoral neck fracture (left)"),
        ("diagnoses", "Type 2 diabetes with neuropathy, on insulin", "Type 2 diabetes with neuropathy"),
        (
            "diagnoses",
            "Heart failure, acute on chronic, systolic",
            "Heart failure, acute on chronic, systolic",
        ),
        ("diagnoses", "Probable sepsis due to E. coli, as shown by cultures", "sepsis due to E. coli"),
        ("diagnoses", "Cirrhosis (K70.30) with ascites", "Cirrhosis with ascites"),
        ("procedures", "Urgent ERCP with stent to relieve the obstruction", "ERCP with stent"),
        ("procedures", "Ventilation for more than 96 hours", "Ventilation for more than 96 hours"),
        (
            "labs",
            "Complete blood count (CBC) with differential daily",
            "Complete blood count with differential",
        ),
        ("labs", "Check sodium, urine q6h", "sodium, urine"),
        ("prescriptions", "Start IV metoprolol tartrate (Lopressor) 5 mg q6h", "metoprolol tartrate"),
        ("prescriptions", "Coenzyme Q10 100 mg daily", "Coenzyme Q10"),
        ("prescriptions", "Polyethylene glycol 17 g PO daily for constipation", "Polyethylene glycol"),
    ],
)
def test_phrase_keeps_what_the_matcher_needs_and_no_more(task, line, phrase):
    assert [item.phrase for item in parse(f"- {line}", task).items] == [phrase]


@pytest.mark.parametrize(
    ("text", "outside"),
    [
        ("<think>a</think>\nI10", "I10"),
        ("a</think>I10", "I10"),
        ("<think>a", ""),
        ("<THINK>a<reflection>b</reflection>c</THINK>I10<think>d", "I10"),
        ("<|channel|>analysis<|message|>a", ""),
        ("<|channel|>analysis<|message|>a<|end|><|channel|>final<|message|>I10", "I10"),
        ("Na < 130", "Na < 130"),
    ],
)
def test_without_reasoning(text, outside):
    assert without_reasoning(text) == outside


@pytest.mark.parametrize(
    ("task", "echo", "decision"),
    [
        ("prescriptions", "Prophylaxis and as-needed drugs", "Albuterol"),
        ("prescriptions", "Home medication to continue", "Senna"),
        ("procedures", "Diagnostic or imaging procedures", "Cardiac surgery"),
        ("procedures", "Bedside procedures: No", "Nutritional support"),
        ("diagnoses", "Uncomplicated", "Asthma"),
    ],
)
def test_an_echo_of_the_prompt_is_no_item(task, echo, decision):
    assert parse(f"1. {decision}\n2. {echo}", task).items == (Item(None, decision),)


def test_the_cut_off_hint_drops_only_a_doubtful_last_item():
    def phrases(text, **hint):
        return [item.phrase for item in parse(text, "prescriptions", **hint).items]

    assert phrases("Aspirin\nHeparin\nMetop") == ["Aspirin", "Heparin", "Metop"]
    assert phrases("Aspirin\nHeparin\nMetop", cut_off=True) == ["Aspirin", "Heparin"]
    assert phrases("Aspirin\nHeparin\nLasix 4", cut_off=True) == ["Aspirin", "Heparin", "Lasix"]
    assert parse("<think>Options:\n- Aspirin\n- Heparin", "prescriptions", cut_off=True) == Parsed(
        "unreadable"
    )
