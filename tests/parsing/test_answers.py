import re
from statistics import fmean

import pytest

from runner.parsing import Item, Parsed, parse, without_reasoning
from tests.rigs.decisions import NOTATIONS, read_decisions
from tests.rigs.replies import is_exact, is_silently_wrong, names_each_item, own_replies, read_replies

REPLIES = own_replies()


@pytest.mark.parametrize("reply", REPLIES, ids=lambda reply: reply.id)
def test_regression_case_is_read_exactly(reply):
    found = parse(reply.text, reply.task)
    assert is_exact(found, reply.expected), found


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
    for reply in REPLIES[::2]:
        if not re.search("cut.off|truncated|loop|repeated|reasoning|think|harmony|r1|crlf", reply.group):
            assert parse(saved(reply.text), reply.task) == parse(reply.text, reply.task), reply.text


def test_real_replies_are_read_exactly_and_seldom_wrongly_in_silence(outside_data):
    replies = read_replies(outside_data / "replies-dxgpt.jsonl")
    pairs = [(parse(reply.text, reply.task), reply.expected) for reply in replies]
    assert fmean(is_exact(*pair) for pair in pairs) >= 0.99
    assert fmean(is_silently_wrong(*pair) for pair in pairs) <= 0.01


def test_reference_answers_give_their_items(matching_data):
    replies = read_replies(matching_data / "answers.model-labelled.jsonl")
    assert fmean(names_each_item(parse(x.text, x.task), x.expected) for x in replies) >= 0.97


@pytest.mark.parametrize(
    "items",
    [
        [("I10", None)],
        [(None, "Essential hypertension")],
        [("I10", "Hypertension")],
        [("I10", "Essential hypertension: it is high")],
        [("I10", "Essential hypertension")] * 2,
    ],
)
def test_the_measure_rejects_a_lost_cut_padded_or_extra_item(items):
    expected = Parsed("list", (Item("I10", "Essential hypertension"),))
    assert is_exact(Parsed("list", (Item("I10", "essential hypertension"),)), expected)
    assert is_silently_wrong(Parsed("list", tuple(Item(*item) for item in items)), expected)


@pytest.mark.parametrize(
    ("task", "line", "phrase"),
    [
        ("labs", "Stool for occult blood", None),
        ("labs", "Complete blood count (CBC) with differential daily", None),
        ("labs", "Zinc, urine - ratio to creatinine", None),
        ("labs", "Borrelia antibody, IgG by immunoblot", None),
        ("diagnoses", "Type 2 diabetes with neuropathy, on insulin", None),
        ("diagnoses", "Heart failure, acute on chronic, systolic", None),
        ("diagnoses", "Anemia - iron deficiency", None),
        ("diagnoses", "H/O: melanoma", None),
        ("procedures", "Urgent ERCP with stent to relieve the obstruction", None),
        ("prescriptions", "Prednisone 60 mg x 5 d, then 40 mg x 5 d", None),
        ("prescriptions", "Start heparin 5000 units SC (B01AB01)", "heparin 5000 units SC"),
        ("prescriptions", "**Lisinopril:** 10 mg daily", "Lisinopril: 10 mg daily"),
        ("diagnoses", "Gout: fits the hot toe", "Gout"),
        ("diagnoses", "Cirrhosis (K70.30). The liver is nodular.", "Cirrhosis"),
    ],
)
def test_a_phrase_keeps_its_own_words_and_loses_its_description(task, line, phrase):
    assert [item.phrase for item in parse(f"- {line}", task).items] == [phrase or line]


@pytest.mark.parametrize("marker", ["", "- "])
@pytest.mark.parametrize("notation", NOTATIONS)
def test_a_models_decisions_arrive_whole_one_per_line(outside_data, notation, marker):
    for decisions in read_decisions(outside_data / "decisions.model-written.jsonl"):
        text = re.sub("^- ", marker, decisions.text(notation), flags=re.MULTILINE)
        items = parse(text, decisions.task).items
        codes = {code for _, code in decisions.items if code and notation != "words"}
        phrases = {words.lower() for words, code in decisions.items if notation != "codes" or not code}
        assert {item.code for item in items if item.code} == codes, text
        assert {item.phrase.lower() for item in items if item.phrase} == phrases, text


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
        ("procedures", "Bedside procedures: None", "Intubation"),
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
    assert phrases("Aspirin\nHeparin\nLasix 4", cut_off=True) == ["Aspirin", "Heparin", "Lasix 4"]
    assert parse("<think>Options:\n- Aspirin\n- Heparin", "prescriptions", cut_off=True) == Parsed(
        "unreadable"
    )
