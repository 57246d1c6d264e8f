import random
import re
import subprocess
import sys

import pytest

from runner.codes.forms import as_written
from runner.parsing import Item, Parsed, parse
from runner.parsing.answer import MAX_CHARS, MAX_ITEMS, read_flat, read_in_full
from runner.parsing.entry import MAX_PHRASE_CHARS
from runner.tasks import TASKS
from tests.rigs.replies import own_replies

TEXTS = [reply.text for reply in own_replies()]
WORDS = sorted({word for text in TEXTS for word in re.findall(r"[A-Za-z]+", text)})
ODD = [
    *"{}[]()<>|*_~`#:;,.-\"'\\\n\t\r\0",
    "\ud800",
    "İ",
    "ß",
    "٣",
    "\\ud83d",
    "&#0;",
    "\n  - ",
    "<li>",
    "😀",
]


def mangled(rng):
    text = rng.choice(TEXTS)
    for _ in range(rng.randrange(6)):
        at = rng.randrange(len(text) + 1)
        other = rng.choice(TEXTS)
        insert = rng.choice([rng.choice(ODD), other[rng.randrange(len(other)) :][:60], ""])
        text = text[:at] + insert + text[at + rng.choice([0, 0, 5, 1000]) :]
    return text


def check(text, task, cut_off):
    parsed = parse(text, task, cut_off=cut_off)
    assert bool(parsed.items) == (parsed.outcome == "list")
    assert len(set(parsed.items)) == len(parsed.items) <= MAX_ITEMS
    for item in parsed.items:
        assert item.code or item.phrase
        assert item.code is None or as_written(task, item.code) == item.code
        assert item.phrase is None or 0 < len(item.phrase) <= MAX_PHRASE_CHARS
        assert not re.search("[\0-\x1f\ud800-\udfff]", item.phrase or "")


@pytest.mark.parametrize("task", TASKS)
def test_any_text_gives_a_well_formed_result(task):
    rng = random.Random(task)
    for _ in range(600):
        check(mangled(rng), task, rng.random() < 0.3)


@pytest.mark.parametrize(
    "unit", ["[", '{"a":', "<a>", "> ", "- ", "(", "**a", "a: ", "I10, ", "Plan:\n", "\\text{", "Plan: "]
)
def test_deep_nesting_is_survived(unit):
    check(unit * 1500, "diagnoses", False)


CODES = {
    "diagnoses": [
        "I10",
        "E11.9",
        "I5023",
        "S72.001A",
        "T45.1X5A",
        "F32.A",
        "Z66",
        "B12",
        "T12",
        "D50",
        "U100",
    ],
    "procedures": ["0BH17EZ", "30233N1", "5A1955Z", "B2111ZZ", "0016076", "4A023N7"],
    "labs": ["718-7", "2160-0", "33914-3", "2160-5", "19-9"],
    "prescriptions": ["C03CA01", "B01AB", "N02BE01", "A10"],
}


def plain_answer(rng, task):
    lines = []
    marker, separator = rng.choice(["", "- ", "{}. "]), rng.choice([" - ", ": ", " – ", " "])
    for number in range(1, rng.randrange(2, 5)):
        title = rng.choice(WORDS).capitalize()
        for _ in range(rng.randrange(5)):
            title += rng.choice([" ", " ", " ", ", "]) + rng.choice([*rng.sample(WORDS, 8), "2", "(primary)"])
        lines.append(
            marker.format(number) + rng.choice(CODES[task]) + rng.choice([separator + title] * 3 + [""])
        )
    return rng.choice(["\n", "\n\n"]).join(lines)


@pytest.mark.parametrize("task", TASKS)
def test_a_flat_list_of_codes_reads_as_it_does_in_full(task):
    rng = random.Random(task)
    answers = [text for _ in range(800) if read_flat(text := plain_answer(rng, task), task)]
    assert len(answers) > 200
    for text in answers:
        assert parse(text, task) == read_in_full(text, task), text


NAMES = sorted(
    {line.lstrip("-*. 0123456789") for text in TEXTS for line in text.split("\n") if len(line) < 60}
)


def flat_answer(rng):
    marker = rng.choice(["", "- ", "{}. "])
    names = [
        rng.choice(NAMES)
        if rng.random() < 0.7
        else " ".join(rng.sample(WORDS, rng.randrange(1, 5))).capitalize()
        for _ in range(rng.randrange(2, 4))
    ]
    return rng.choice(["\n", "\n\n"]).join(marker.format(n) + name for n, name in enumerate(names, 1))


@pytest.mark.parametrize("task", TASKS)
def test_a_flat_list_reads_as_it_does_in_full(task):
    rng = random.Random(task)
    answers = [text for _ in range(2000) if read_flat(text := flat_answer(rng), task)]
    assert len(answers) > 100
    for text in answers:
        assert parse(text, task) == read_in_full(text, task), text


def test_items_past_the_limit_are_dropped():
    codes = [f"K{number // 10:02}.{number % 10}" for number in range(MAX_ITEMS + 50)]
    assert [item.code for item in parse("\n".join(codes), "diagnoses").items] == codes[:MAX_ITEMS]


def test_text_past_the_limit_is_not_read():
    text = "- Gout\n" + " " * MAX_CHARS + "\n- Sepsis\n"
    assert parse(text, "diagnoses").items == (Item(None, "Gout"),)


def test_reasoning_does_not_count_towards_the_limit():
    text = f"<think>{'hmm ' * MAX_CHARS}</think>I10"
    assert parse(text, "diagnoses") == Parsed("list", (Item("I10", None),))


def test_plain_codes_need_no_markdown_parser():
    script = (
        "import sys, runner.parsing as p; p.parse('I10', 'diagnoses'); sys.exit('markdown_it' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_an_endless_character_reference_is_only_text():
    assert parse(f"<li>Gout</li><p>&#{'9' * 5000};</p>", "diagnoses").items == (Item(None, "Gout"),)
