import random
from pathlib import Path

import pytest

from runner.codes import load_vocabulary
from runner.codes.tables import alternatives, read_table
from runner.matching.diagnoses import Rules
from runner.matching.diagnoses.names import aliases
from runner.matching.diagnoses.terms import TABLES
from runner.matching.embedder import Embedder
from tests.rigs.labelled import read_labelled

CASES = read_table(Path(__file__).with_name("diagnoses.tsv"))


@pytest.fixture(scope="module")
def vocabulary():
    return load_vocabulary("diagnoses")


@pytest.fixture(scope="module")
def rules(vocabulary):
    return Rules(vocabulary, Embedder())


@pytest.mark.parametrize(("phrase", "codes"), CASES)
def test_a_phrase_gets_its_codes(rules, phrase, codes):
    assert rules.match([phrase])[0].codes == tuple(codes.split())


@pytest.mark.parametrize(
    "phrase",
    [
        "Monitor closely", "Monitor renal function", "Follow up with cardiology", "Low sodium diet",
        "No acute findings", "Pulmonary embolism, ruled out", "Chest X-ray", "Metoprolol 25 mg twice daily",
        "Cardiovascular", "Left", "Kidney", "The weather is nice today", "Please consult a professional",
        "Potassium", "Past medical history", "DVT prophylaxis", "???",
    ],
)  # fmt: skip
def test_what_is_no_diagnosis_matches_nothing(rules, phrase):
    [match] = rules.match([phrase])
    assert (match.codes, match.method) == ((), "none")


def test_a_match_says_how_it_was_made(rules):
    phrases = [
        "Hypokalemia",
        "heart attack",
        "BMI 27.3",
        "severe pneumonia",
        "History of thyroid carcinoma, papillary",
        "renal oncocytoma",
    ]
    matches = rules.match(phrases)
    assert [match.method for match in matches[:4]] == ["title", "alias", "rule", "terms"]
    assert [match.similarity for match in matches[:3]] == [1, 1, 1]
    assert 0 < matches[3].similarity < 1
    assert [match.codes for match in matches[4:]] == [("Z85.850",), ("D30.00",)]


def test_every_code_in_the_tables_exists_and_is_billable(vocabulary):
    tables = [*TABLES.glob("names-*.tsv"), TABLES / "history.tsv"]
    codes = {row[0] for table in tables for row in read_table(table)}
    assert len(codes) > 1000
    assert [
        code for code in codes if code not in vocabulary.pool.titles or vocabulary.descendants(code)
    ] == []
    beginnings = {
        start for *_, listed in read_table(TABLES / "history.tsv") for start in alternatives(listed)
    }
    assert [start for start in beginnings if not vocabulary.is_valid(start)] == ["*"]


def test_no_two_aliases_give_the_same_words_different_codes():
    first = {}
    assert [name for name in aliases() if first.setdefault(name.required, name.code) != name.code] == []


def test_an_official_title_gives_a_code_of_that_title(vocabulary, rules):
    titles = vocabulary.pool.titles
    billable = [
        code for code in random.Random(0).sample(sorted(titles), 3000) if not vocabulary.descendants(code)
    ]
    found = rules.match([titles[code] for code in billable])
    assert [titles[match.codes[0]].lower() for match in found] == [titles[code].lower() for code in billable]


def test_any_text_gives_billable_codes_whatever_is_batched_with_it(vocabulary, rules):
    chance = random.Random(1)
    pieces = (
        [word for phrase, _ in CASES for word in phrase.split()] + list("()[]/,;-'é漢") + ["without", "s/p"]
    )
    phrases = [" ".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(80)]
    matches = rules.match(phrases)
    codes = [code for match in matches for code in match.codes]
    assert len(codes) > 40
    assert all(code in vocabulary.pool.titles and not vocabulary.descendants(code) for code in codes)
    assert all(0 <= match.similarity <= 1.0001 for match in matches)
    alone = Rules(vocabulary, Embedder())
    assert [alone.match([phrase])[0] for phrase in reversed(phrases)] == matches[::-1]


def test_accuracy_on_the_held_out_phrases(rules, matching_data):
    rows = [row for row in read_labelled(matching_data / "diagnoses.csv") if row.held_out]
    matches = rules.match([row.phrase for row in rows])
    for depth, least in ((None, 0.78), (3, 0.87)):
        right = sum(
            row.is_right("diagnoses", match.codes, depth) for match, row in zip(matches, rows, strict=True)
        )
        assert right / len(rows) >= least
