import csv

from runner.codes.forms import has_loinc_check_digit
from runner.codes.loinc import built_in_pool, code_title, common_tests, other_codes
from runner.codes.tables import DATA, alternatives, read_table
from runner.codes.vocabulary import load_vocabulary
from runner.matching.labs.terms import read


def mimic_rows(shared_data):
    with (shared_data / "vocab" / "d_labitems_to_loinc.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_code_is_well_formed_and_listed_once_under_its_own_title():
    pool = built_in_pool()
    assert len(common_tests()) == len(pool.titles) == len(set(pool.titles.values())) > 400
    assert [code for code in pool.titles if not has_loinc_check_digit(code)] == []
    assert len(pool.checksum) == 64


def test_every_other_code_is_well_formed_and_listed_once():
    listed = [code for codes, *_ in read_table(DATA / "loinc-others.tsv") for code in alternatives(codes)]
    assert len(listed) == len(other_codes()) > 900
    assert [code for code in listed if not has_loinc_check_digit(code)] == []
    assert built_in_pool().titles.keys().isdisjoint(listed)


def test_our_name_for_another_code_agrees_with_mimics(shared_data):
    published = {row["omop_concept_code"]: row["omop_concept_name"] for row in mimic_rows(shared_data)}
    labels = {row["omop_concept_code"]: row["label"] for row in mimic_rows(shared_data)}
    theirs = {code: read(f"{labels[code]}, {published[code]}") for code in other_codes() if code in published}
    assert len(theirs) > 50
    assert [code for code in theirs if not read(code_title(code)).analyte & theirs[code].analyte] == []


def test_a_code_lifts_to_category_specimen_and_analyte():
    labs = load_vocabulary("labs")
    assert labs.path("2160-0") == ("Chemistry", "Chemistry/Blood", "Chemistry/Blood/Creatinine", "2160-0")
    assert labs.path("2161-8")[1:3] == ("Chemistry/Urine", "Chemistry/Urine/Creatinine")
    assert labs.path("770-8")[2] == labs.path("751-8")[2]
    assert labs.title("770-8") == "Neutrophils, percent (blood)"
    assert {test.category for test in common_tests()} == {"Blood Gas", "Chemistry", "Hematology"}


def test_categories_and_specimens_are_those_of_mimic(shared_data):
    places = {}
    for row in mimic_rows(shared_data):
        places.setdefault(row["omop_concept_code"], set()).add((row["category"], row["fluid"]))
    shared = [test for test in common_tests() if test.code in places]
    assert len(shared) > 400
    assert [test.code for test in shared if (test.category, test.specimen) not in places[test.code]] == []


def test_our_name_for_a_code_shares_a_term_with_a_published_one(shared_data, matching_data):
    published = {}
    for row in mimic_rows(shared_data):
        code = row["omop_concept_code"]
        published[code] = f"{published.get(code, '')} {row['label']} {row['omop_concept_name']}"
    with (matching_data / "loinc-names.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            published[row["code"]] = f"{published.get(row['code'], '')} {row['long_common_name']}"

    unlike = [
        test.analyte
        for test in common_tests()
        if test.code in published and not read(test.title).analyte & read(published[test.code]).analyte
    ]
    # Each of these two is read as a whole, which its published name is not.
    assert unlike == ["Free thyroxine index", "Blood"]
