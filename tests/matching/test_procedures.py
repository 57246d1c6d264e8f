import random
import re
from pathlib import Path

import pytest

from runner.codes import Pool, Vocabulary, load_vocabulary
from runner.codes.tables import alternatives, read_table
from runner.matching import DEFAULT_EMBEDDING_MODEL, Matcher
from runner.matching.embedder import Embedder
from runner.matching.procedures import ProceduresResolver
from runner.matching.procedures.axes import site_of
from runner.matching.procedures.lexicon import rows
from runner.scoring.scorer import Scorer
from tests.rigs.labelled import codes_of, read_labelled, read_lines

PHRASES = read_table(Path(__file__).with_name("test_procedures_phrases.tsv"))


@pytest.fixture(scope="module")
def titles():
    return load_vocabulary("procedures").pool.titles


@pytest.fixture(scope="module")
def resolver():
    return ProceduresResolver(load_vocabulary("procedures"), Embedder(DEFAULT_EMBEDDING_MODEL))


def codes(resolver, phrase):
    return resolver.match(phrase).codes


def test_every_code_in_the_tables_exists(titles):
    listed = {code for _, cell in rows("named") + rows("bare") for code in cell.split()}
    assert listed - titles.keys() == set()


def test_every_site_and_operation_in_the_tables_exists(titles):
    cells = [
        row[column]
        for table, column in (("parts", 1), ("wider", 2), ("tissues", 2), ("approaches", 2))
        for row in rows(table)
    ]
    assert set(" ".join(cells).split()) - {site_of(code) for code in titles} == {"-"}
    templates = {template for row in rows("operations") for template in row[1].split()}
    assert {template[0] + template[2] for template in templates} <= {code[0] + code[2] for code in titles}


def test_every_name_leads_to_its_own_codes(resolver):
    names = {name: tuple(cell.split()) for row, cell in rows("named") for name in alternatives(row)}
    assert len(names) > 2_000
    assert {name: found for name in names if (found := codes(resolver, name)) != names[name]} == {}


def test_phrases_as_models_write_them(resolver):
    def agrees(found, expected):
        wanted = [] if expected == "-" else [tuple(alternatives(one)) for one in expected.split("+")]
        return len(found) == len(wanted) and all(
            any(code.startswith(one) for code in found) for one in wanted
        )

    found = {phrase: codes(resolver, phrase) for phrase, _ in PHRASES}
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
def test_a_match_says_how_it_was_made(resolver, phrase, code, method):
    match = resolver.match(phrase)
    assert (match.codes, match.method) == ((code,), method)


def test_official_titles_match_exactly_and_with_the_approach_first(resolver, titles):
    surgical = [code for code in sorted(titles) if code[:3] in ("0DB", "0QS", "047", "0W9", "0TP", "01X")]
    for code in random.Random(0).sample(surgical, 200):
        assert codes(resolver, titles[code].upper()) == (code,)
        assert codes(resolver, re.sub(r"(.*), ([^,]*) Approach", r"\2 \1", titles[code])) == (code,)


def test_only_codes_of_the_pool_at_hand_are_returned(titles):
    older = {code: title for code, title in titles.items() if code[:2] in ("0F", "5A") and code != "0FT44ZZ"}
    resolver = ProceduresResolver(
        Vocabulary("procedures", Pool("ICD-10-PCS", older)), Embedder(DEFAULT_EMBEDDING_MODEL)
    )
    assert codes(resolver, "lap chole") == ("0FT40ZZ",)
    assert codes(resolver, "appendectomy") == ()
    assert all(
        resolver.vocabulary.is_valid(code) for phrase, _ in PHRASES for code in codes(resolver, phrase)
    )


def test_any_jumble_of_words_is_matched_alike_in_any_order(resolver):
    chance = random.Random(1)
    words = [word for phrase, _ in PHRASES for word in phrase.split()] + list("()/:,+é\0×-")
    phrases = [" ".join(chance.choices(words, k=chance.randint(0, 9))) for _ in range(600)]
    phrases += ["gastro " * 140 + "ectomy", "oto" * 300 + "tomy", "(" * 999, "vent " + "9" * 990 + " h"]
    matches = [resolver.match(phrase) for phrase in phrases]
    assert matches == [resolver.match(phrase) for phrase in reversed(phrases)][::-1]
    for match in matches:
        assert all(map(resolver.vocabulary.is_valid, match.codes))
        assert 0 <= match.similarity <= 1
        assert (match.method == "none") == (not match.codes)


@pytest.mark.parametrize(
    ("phrase", "code"),
    [
        ("Biopsy of the zorblax muscle", "0KB"),
        ("Excision of a heart tumor", "02B"),
        ("Vesicostomy", "0T1B"),
        ("Tissue expander placement in the scalp", "0JH0"),
    ],
)
def test_a_leaf_in_doubt_gives_a_shorter_code(resolver, phrase, code):
    assert codes(resolver, phrase) == (code,)


@pytest.mark.parametrize(
    "wording", ["Suture of a {} laceration", "Biopsy of the {}", "Excision of a tumor of the {}"]
)
def test_the_site_and_side_that_a_phrase_names_are_its_codes(resolver, titles, wording):
    organs = ["bladder", "liver", "spleen", "stomach", "tongue", "pancreas", "urethra", "duodenum", "trachea"]
    paired = ["kidney", "ureter", "ovary", "testis", "lung", "breast", "cornea", "femoral artery"]
    for site in [*organs, *(f"{side} {organ}" for side in ("left", "right") for organ in paired)]:
        [code] = codes(resolver, wording.format(site))
        assert site in titles[code].lower()


@pytest.mark.parametrize(
    "wording",
    ["No {}", "{} is not indicated", "Status post {}", "History of {}", "{} (deferred)", "Evaluate for {}"],
)
def test_a_procedure_that_is_not_ordered_matches_nothing(resolver, wording):
    for name in ("colonoscopy", "left nephrectomy", "percutaneous drainage of liver", "CT of the abdomen"):
        assert codes(resolver, name)
        assert codes(resolver, wording.format(name)) == ()


@pytest.mark.parametrize(
    ("folder", "file", "floor"),
    [
        ("outside_data", "procedures-gpt4.csv", 0.65),
        ("outside_data", "procedures-icd9-titles.csv", 0.6),
        ("matching_data", "procedures.csv", 0.94),
    ],
)
def test_lines_that_others_labelled_reach_their_codes(request, folder, file, floor):
    labelled = read_labelled(request.getfixturevalue(folder) / file)
    vocabulary = load_vocabulary("procedures")
    lines = read_lines(Scorer(vocabulary, Matcher(vocabulary)), [row.phrase for row in labelled])
    right = sum(
        row.is_right("procedures", codes_of(items)) for row, items in zip(labelled, lines, strict=True)
    )
    assert right / len(labelled) >= floor
