import random

import pytest

from runner.errors import InputError
from runner.text import decode

WORDS = ["fever", "BP 120/80", "E11.9", "___", "WBC-12.3*", "(left)", "charset=cp1252"]
RARE = ["µg", "38°C", "–", "€5", "“no”", "patient’s", "Ménière", "±", "½", "É"]
LAYOUTS = [
    "id,note,diagnoses\n1,{},I10\n",
    '{{"id":"a1","note":"{}"}}\n',
    '[\n  {{\n    "note": "{}"\n  }}\n]',
]
MARKED = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]


def notes(seed):
    draw = random.Random(seed)
    for _ in range(60):
        words = draw.choices(WORDS, k=draw.choice([0, 1, 2, 5, 40, 3000]))
        for word in draw.choices(RARE, k=draw.choice([1, 1, 2, 30])):
            words.insert(draw.randint(0, len(words)), word)
        yield " ".join(words)


@pytest.mark.parametrize("encoding", [*MARKED, "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_table_gives_its_text_back(encoding, layout):
    for text in map(layout.format, notes(encoding)):
        assert decode(text.encode(encoding), "a") == text


@pytest.mark.parametrize("encoding", MARKED)
def test_any_phrase_gives_its_text_back_where_utf16_has_a_mark(encoding):
    for text in (*notes(encoding), *RARE, "", "\x1b[31m°"):
        assert decode(text.encode(encoding), "a", bare_utf16=False) == text


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("odd", ["\u200b", "\x1b[31m°", "肺炎，发热", "β↓", "😀"])
def test_utf8_stays_utf8_whatever_a_note_holds(layout, odd):
    for text in (layout.format(f"Pain {odd}"), layout.format(f"Pain {odd} ")):
        assert decode(text.encode(), "a") == text


def test_bytes_that_are_no_text_are_refused_by_name():
    with pytest.raises(InputError, match=r"a\.csv is not text"):
        decode(b"id\x81", "a.csv")
