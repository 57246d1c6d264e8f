import csv
import re

import pytest

from runner.codes.atc import NOT_PRESCRIBED, built_in_pool, class_titles, common_drugs
from runner.codes.vocabulary import load_vocabulary


@pytest.fixture(scope="module")
def who(shared_data):
    with (shared_data / "vocab" / "WHO ATC-DDD 2026-04-25.csv").open(encoding="utf-8") as file:
        return {row["atc_code"]: row["atc_name"] for row in csv.DictReader(file)}


def test_every_class_is_well_formed_and_has_its_parents():
    titles = class_titles()
    for code in titles:
        assert re.fullmatch(r"[A-Z](\d\d[A-Z]{0,2})?", code)
        assert all(code[:size] in titles for size in (1, 3, 4))


def test_every_drug_is_in_level_four_classes_of_the_pool():
    titles = class_titles()
    assert len(common_drugs()) > 1000
    for drug in common_drugs():
        assert drug.classes
        assert {*drug.classes, *drug.by_route.values()} - {NOT_PRESCRIBED} <= titles.keys(), drug
    broad = {drug.generic for drug in common_drugs() if len(drug.classes[0]) != 5}
    assert broad == {"insulin", "sterile water"}


def test_no_name_belongs_to_two_drugs():
    names = [name.lower() for drug in common_drugs() for name in (drug.generic, *drug.names)]
    assert len(names) == len(set(names))


def test_the_pool_lists_a_drug_under_each_of_its_classes():
    pool = built_in_pool()
    assert {code for code, names in pool.names.items() if "Cardizem" in names} == {"C08DB", "C05AE"}
    assert len(pool.checksum) == 64
    assert load_vocabulary("prescriptions").is_valid("C03CA01")


def test_our_classes_exist_and_levels_one_and_two_are_complete(who):
    assert set(class_titles()) <= set(who)
    assert {code for code in who if len(code) <= 3} <= set(class_titles())


def test_a_drug_has_every_class_that_the_index_gives_its_name(who):
    listed = {}
    for code, name in who.items():
        if len(code) == 7:
            listed.setdefault(name.lower(), set()).add(code[:5])
    compared = [drug for drug in common_drugs() if drug.generic.lower() in listed]
    assert len(compared) > 1000
    short = {drug.generic for drug in compared if not listed[drug.generic.lower()] <= set(drug.classes)}
    # The index lists the probiotic as "lactic acid producing organisms", and this name for a vaginal product.
    assert short == {"lactobacillus"}
