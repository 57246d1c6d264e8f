import random
from pathlib import Path

import pytest

from runner.codes import load_vocabulary
from runner.codes.tables import alternatives, read_table
from runner.matching.diagnoses import DiagnosesResolver
from runner.matching.diagnoses.names import read_name, table_names
from runner.matching.diagnoses.status import gestation_code
from runner.matching.diagnoses.wording import TABLES, terms
from runner.matching.embedder import Embedder
from tests.rigs.labelled import read_labelled

CASES = read_table(Path(__file__).with_name("diagnoses.tsv"))


@pytest.fixture(scope="module")
def vocabulary():
    return load_vocabulary("diagnoses")


@pytest.fixture(scope="module")
def resolver(vocabulary):
    return DiagnosesResolver(vocabulary, Embedder("no model is ever loaded"))


@pytest.mark.parametrize(("phrase", "codes"), CASES)
def test_a_phrase_gets_its_codes(resolver, phrase, codes):
    assert resolver.match(phrase).codes == tuple(codes.split())


@pytest.mark.parametrize(
    "phrase",
    [
        "Monitor closely", "Monitor renal function", "Follow up with cardiology", "Low sodium diet",
        "No acute findings", "Pulmonary embolism, ruled out", "Chest X-ray", "Metoprolol 25 mg twice daily",
        "Cardiovascular", "Left", "Kidney", "The weather is nice today", "Please consult a professional",
        "Potassium", "Past medical history", "DVT prophylaxis", "At risk for DVT", "???",
    ],
)  # fmt: skip
def test_what_is_no_diagnosis_matches_nothing(resolver, phrase):
    match = resolver.match(phrase)
    assert (match.codes, match.method) == ((), "none")


def test_a_match_says_how_it_was_made(resolver):
    phrases = [
        "Hypokalemia",
        "heart attack",
        "BMI 27.3",
        "severe pneumonia",
        "History of thyroid carcinoma, papillary",
        "renal oncocytoma",
    ]
    matches = [resolver.match(phrase) for phrase in phrases]
    assert [match.method for match in matches[:4]] == ["title", "alias", "rule", "terms"]
    assert [match.similarity for match in matches[:3]] == [1, 1, 1]
    assert 0 < matches[3].similarity < 1
    assert [match.codes for match in matches[4:]] == [("Z85.850",), ("D30.00",)]


def test_every_code_in_the_tables_exists_and_is_billable(vocabulary):
    tables = [*TABLES.glob("names-*.tsv"), TABLES / "history.tsv"]
    codes = {row[0] for table in tables for row in read_table(table)} - {"-"}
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
    aliases = [name for row in table_names() if row[2] == "alias" for name in read_name(*row)]
    clashes = [name for name in aliases if first.setdefault(name.required, name).code != name.code]
    assert [f"{name.code} {name.text} / {first[name.required].text}" for name in clashes] == []


def test_the_grids_and_the_drug_classes_name_codes_that_exist(vocabulary):
    codes = {code for code, *_ in table_names()} | {row[0] for row in read_table(TABLES / "operations.tsv")}
    for effect, use, allergy, *_ in read_table(TABLES / "drugs.tsv"):
        codes |= {effect + "1", effect + "5", use, allergy}
    assert sorted(codes - vocabulary.pool.titles.keys()) == []


def test_what_has_a_wider_term_is_one_term():
    rows = read_table(TABLES / "broader.tsv") + read_table(TABLES / "sites.tsv")
    assert [word for _, row in rows for word in alternatives(row) if len(terms(word)) != 1] == []


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    "site", ["shoulder", "forearm", "wrist", "hand", "hip", "thigh", "knee", "ankle", "foot"]
)
@pytest.mark.parametrize("kind", ["Contusion", "Laceration", "Open wound", "Fracture", "Abrasion", "Burn"])
def test_an_injury_keeps_its_kind_and_side(vocabulary, resolver, kind, site, side):
    [code] = resolver.match(f"{kind} of the {side} {site}").codes
    title = vocabulary.title(code).lower()
    assert code[0] in "ST"
    assert kind.lower() in title
    assert side in title


def test_a_leaf_that_would_oppose_the_phrase_yields_to_its_category(resolver):
    assert resolver.match("Periodontitis").codes == ("K05.30",)
    assert resolver.match("Sudden acute periodontitis").codes == ("K05",)


def test_an_official_title_gives_a_code_of_that_title(vocabulary, resolver):
    titles = vocabulary.pool.titles
    billable = [
        code for code in random.Random(0).sample(sorted(titles), 3000) if not vocabulary.descendants(code)
    ]
    found = [resolver.match(titles[code]) for code in billable]
    assert [titles[match.codes[0]].lower() for match in found] == [titles[code].lower() for code in billable]


def test_any_text_gives_valid_codes_whatever_came_before(vocabulary, resolver):
    chance = random.Random(1)
    pieces = (
        [word for phrase, _ in CASES for word in phrase.split()] + list("()[]/,;-'é漢") + ["without", "s/p"]
    )
    phrases = [" ".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(300)]
    matches = [resolver.match(phrase) for phrase in phrases]
    codes = [code for match in matches for code in match.codes]
    assert len(codes) > 100
    assert all(code in vocabulary.pool.titles for code in codes)
    assert all(0 <= match.similarity <= 1.0001 for match in matches)
    alone = DiagnosesResolver(vocabulary, Embedder("no model is ever loaded"))
    assert [alone.match(phrase) for phrase in reversed(phrases)] == matches[::-1]


@pytest.mark.parametrize(
    ("file", "least"),
    [
        ("data-matching/diagnoses.csv", 0.95),
        ("data-outside/diagnoses-gpt4.csv", 0.645),
        ("data-outside/diagnoses-ciel.csv", 0.74),
        ("data-outside/diagnoses-eicu.csv", 0.61),
        ("data-outside/diagnoses-disease-ontology.csv", 0.78),
    ],
)
def test_accuracy_on_phrases_that_others_labelled(resolver, matching_data, file, least):
    rows = read_labelled(matching_data.parent / file)
    right = sum(row.is_right("diagnoses", resolver.match(row.phrase).codes) for row in rows)
    assert right / len(rows) >= least


@pytest.mark.parametrize("weeks", range(23, 37))
def test_a_preterm_birth_gets_the_code_of_its_week(vocabulary, resolver, weeks):
    [code] = resolver.match(f"Infant born at {weeks} weeks").codes
    assert vocabulary.title(code).endswith(f"gestational age {weeks} completed weeks")


@pytest.mark.parametrize("phrase", ["Infant, 6 weeks", "30-week-old infant", "Born at 30-32 weeks"])
def test_an_age_or_a_range_is_no_week_of_gestation(phrase):
    assert gestation_code(phrase) is None
