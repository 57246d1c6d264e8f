import csv
import random
import re
from pathlib import Path

import pytest

from runner.codes import Pool, Vocabulary, load_vocabulary
from runner.codes.tables import alternatives, read_table
from runner.matching.procedures import Rules
from runner.matching.procedures.lexicon import lexicon, named_rows

PHRASES = read_table(Path(__file__).with_name("test_procedures_phrases.tsv"))


@pytest.fixture(scope="module")
def titles():
    return load_vocabulary("procedures").pool.titles


@pytest.fixture(scope="module")
def rules():
    return Rules(load_vocabulary("procedures"))


def codes(rules, phrase):
    return rules.match([phrase])[0].codes


def test_every_code_in_the_tables_exists(titles):
    listed = {code for _, cell in named_rows() for code in cell.split()}
    listed |= {code for _, code in lexicon().bare.entries}
    assert listed - titles.keys() == set()


def test_every_site_and_operation_in_the_tables_exists(titles):
    words = lexicon()
    sites = {site for _, part in words.parts.entries for site in part.sites}
    assert sites - {code[:2] + code[3] for code in titles} == set()
    templates = {template for _, operation in words.operations.entries for template in operation.templates}
    assert {template[0] + template[2] for template in templates} <= {code[0] + code[2] for code in titles}
    through = {approach.site for _, approach in words.approaches.entries} - {""}
    assert through <= {part.sites[0] for _, part in words.parts.entries}


def test_every_name_leads_to_its_own_codes(rules):
    names = {name: tuple(cell.split()) for row, cell in named_rows() for name in alternatives(row)}
    assert len(names) > 2_000
    assert {name: found for name in names if (found := codes(rules, name)) != names[name]} == {}


def test_phrases_as_models_write_them(rules):
    def agrees(found, expected):
        wanted = [] if expected == "-" else [tuple(alternatives(one)) for one in expected.split("+")]
        return len(found) == len(wanted) and all(
            any(code.startswith(one) for code in found) for one in wanted
        )

    found = {phrase: codes(rules, phrase) for phrase, _ in PHRASES}
    assert {phrase: found[phrase] for phrase, cell in PHRASES if not agrees(found[phrase], cell)} == {}


@pytest.mark.parametrize(
    ("phrase", "code", "method"),
    [
        ("resection of gallbladder, percutaneous endoscopic approach", "0FT44ZZ", "title"),
        ("Resection of liver", "0FT00ZZ", "title"),
        ("liver resection", "0FB00ZZ", "alias"),
        ("Left ureterolithotomy", "0TC70ZZ", "rule"),
        ("choledochoduodenostomy", "0F190Z3", "rule"),
        ("Oesophagoplasty", "0DQ50ZZ", "rule"),
        ("casting", "2W3QX2Z", "guess"),
    ],
)
def test_a_match_says_how_it_was_made(rules, phrase, code, method):
    [match] = rules.match([phrase])
    assert (match.codes, match.method) == ((code,), method)


def test_official_titles_match_exactly_and_with_the_approach_first(rules, titles):
    surgical = [code for code in sorted(titles) if code[:3] in ("0DB", "0QS", "047", "0W9", "0TP", "01X")]
    for code in random.Random(0).sample(surgical, 200):
        assert codes(rules, titles[code].upper()) == (code,)
        assert codes(rules, re.sub(r"(.*), ([^,]*) Approach", r"\2 \1", titles[code])) == (code,)


def test_only_codes_of_the_pool_at_hand_are_returned(titles):
    older = {code: title for code, title in titles.items() if code[:2] in ("0F", "5A") and code != "0FT44ZZ"}
    rules = Rules(Vocabulary("procedures", Pool("ICD-10-PCS", older)))
    assert codes(rules, "lap chole") == ("0FT40ZZ",)
    assert codes(rules, "appendectomy") == ()
    assert {code for phrase, _ in PHRASES for code in codes(rules, phrase)} <= older.keys()


def test_any_jumble_of_words_is_matched_alike_in_any_batch(rules, titles):
    chance = random.Random(1)
    words = [word for phrase, _ in PHRASES for word in phrase.split()] + list("()/:,+é\0×-")
    phrases = [" ".join(chance.choices(words, k=chance.randint(0, 9))) for _ in range(600)]
    phrases += ["gastro " * 140 + "ectomy", "oto" * 300 + "tomy", "(" * 999, "vent " + "9" * 990 + " h"]
    matches = rules.match(phrases)
    assert matches == rules.match(phrases[::-1])[::-1]
    for match in matches:
        assert set(match.codes) <= titles.keys()
        assert 0 <= match.similarity <= 1
        assert (match.method == "none") == (not match.codes)


def test_index_terms_reach_the_target(rules, matching_data):
    with (matching_data / "procedures.csv").open(encoding="utf-8") as file:
        rows = [(codes(rules, row["phrase"]), tuple(row["codes"].split("|"))) for row in csv.DictReader(file)]
    right = sum(bool(found) and all(code.startswith(wanted) for code in found) for found, wanted in rows)
    assert right / len(rows) >= 0.7
