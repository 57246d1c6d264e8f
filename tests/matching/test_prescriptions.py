import random
from pathlib import Path

import pytest

from runner.codes.atc import class_titles, common_drugs
from runner.codes.pool import Pool
from runner.codes.tables import alternatives, read_table
from runner.codes.vocabulary import Vocabulary, load_vocabulary
from runner.matching import prescriptions

TABLES = Path(prescriptions.__file__).parent
ORDERS = {
    "Lasix 40mg IV": "C03CA",
    "Cardizem CD": "C08DB C05AE",
    "HYDROmorphone (Dilaudid)": "N02AA",
    "Losartan potassium": "C09CA",
    "Potassium chloride 40 mEq": "A12BA B05XA",
    "Oral potassium to maintain K > 4": "A12BA",
    "Clindamycin sodium phosphate": "J01FF D10AF G01AA",
    "Vit B-12": "B03BA",
    "Tylenol 3 g daily": "N02BE",
    "Tylenol #3": "N02AJ N02BE R05DA",
    "Zosyn": "J01CR J01CA J01CG",
    "Piperacillin/tazobactam 4.5 g q8h": "J01CR J01CA J01CG",
    "TMP-SMX DS": "J01EE J01EC J01EA",
    "Lisinopril-HCTZ": "C09BA C09AA C03AA",
    "Ceftriaxone + atorvastatin": "J01DD C10AA",
    "Clopidogrel and statin": "B01AC C10AA",
    "Sliding scale insulin": "A10AB A10AC A10AD A10AE",
    "Insulin (Lantus) 20 units": "A10AE",
    "Insulin, regular": "A10AB",
    "Amiodarone in D5W": "C01BD",
    "IV fluids (lactated Ringer's)": "B05BB",
    "Pneumococcal 23-valent vaccine": "J07AL",
    "Vaccine, influenza": "J07BB",
    "β-blockers": "C07A",
    "PPIs": "A02BC",
    "Broad-spectrum antibiotics": "J01",
    "Calcium channel blocker": "C08",
    "Beta-blocker (e.g., metoprolol, carvedilol)": "C07AB",
    "Antiemetic: metoclopramide": "A03FA",
    "ACE inhibitor or ARB": "C09AA",
    "Protamine to reverse heparin": "V03AB",
    "Acetaminophen for pain, avoid NSAIDs": "N02BE",
    "Switch warfarin to apixaban": "B01AF",
    "Enoxaparin bridge to warfarin": "B01AB B01AA",
    "Lactulose via PEG": "A06AD",
    "hydroxizine": "N05BB",
    "hydralizine": "C02DB",
    "levetiracitam": "N03AX",
    "nitrofurant": "J01XE",
    "Statin (atorvastatine)": "C10AA",
    "Fimasartan 60 mg": "C09CA",
}
NOT_DRUGS = [
    "Monitor closely", "Low potassium diet", "Pain management consult", "CT chest", "Hold metformin",
    "No antibiotics needed", "Check potassium", "Vancomycin trough", "Blood glucose monitoring",
    "PEG tube placement", "Penicillin allergy", "April", "Ambient temperature", "Serum lactate", "", "(,/",
]  # fmt: skip


@pytest.fixture(scope="module")
def rules():
    return prescriptions.Rules(load_vocabulary("prescriptions"))


def codes(rules, phrase):
    return set(rules.match([phrase])[0].codes)


@pytest.mark.parametrize(("order", "expected"), ORDERS.items())
def test_an_order_gives_its_classes(rules, order, expected):
    assert codes(rules, order) == set(expected.split())


def test_what_orders_no_drug_matches_nothing(rules):
    assert [phrase for phrase in NOT_DRUGS if codes(rules, phrase)] == []


def test_every_name_of_every_drug_gives_that_drugs_classes(rules):
    wrong = [
        name
        for drug in common_drugs()
        for name in (drug.generic, *drug.names)
        if codes(rules, f"{name} 10 mg PO daily") != set(drug.classes)
    ]
    assert wrong == []


def test_every_code_and_drug_in_the_tables_exists(rules):
    titles, generics = class_titles(), {drug.generic for drug in common_drugs()}
    for listed, names in read_table(TABLES / "classes.tsv"):
        assert set(listed.split()) <= set(titles)
        assert [name for name in alternatives(names) if codes(rules, name) != set(listed.split())] == []
    for ingredients, code, names in read_table(TABLES / "combinations.tsv"):
        assert code in titles
        assert set(alternatives(ingredients)) <= generics
        assert [name for name in alternatives(names) if code not in codes(rules, name)] == []
    assert {row[0] for row in read_table(TABLES / "aliases.tsv")} <= generics
    assert {row[0] for row in read_table(TABLES / "stems.tsv")} <= set(titles)


def test_a_match_says_how_it_was_made(rules):
    matches = rules.match(
        ["Lasix", "Entresto", "Statin", "Hydantoins", "furosimide", "Fimasartan", "Bed rest"]
    )
    methods = ["alias", "combination", "class", "title", "spelling", "stem", "none"]
    assert [match.method for match in matches] == methods
    assert matches[0].similarity == 1 > matches[4].similarity > matches[5].similarity > matches[6].similarity


def test_a_datasets_own_classes_come_first_and_ours_fill_the_gaps():
    titles = {
        "C01EB16": "ibuprofen",
        "N03AX12": "gabapentin",
        "J01CA12": "piperacillin",
        "N05BA08": "bromazepam",
    }
    names = {
        "C01EB16": ["Ibuprofen"],
        "N03AX12": ["Gabapentin (bulk)", "Gabapentin Oral Solution", "gabapentin 100mg"],
        "N02CC01": ["gabapentin 100mg"],
        "J01CA12": ["Piperacillin-Tazobactam"],
        "J01CG02": ["Piperacillin-Tazobactam"],
        "A01AD11": ["Caphosol"],
        "C07AA05": ["Prop"],
    }
    rules = prescriptions.Rules(Vocabulary("prescriptions", Pool("a hospital", titles, names)))
    expected = {
        "Motrin 400 mg": {"C01EB"},
        "Neurontin": {"N03AX"},
        "gabapentin 100mg": {"N03AX", "N02CC"},
        "Zosyn": {"J01CA", "J01CG"},
        "Caphosol 30 mL": {"A01AD"},
        "Bromazepam 3 mg": {"N05BA"},
        "Eliquis": {"B01AF"},
        "Prop": set(),
    }
    assert {phrase: codes(rules, phrase) for phrase in expected} == expected


def test_any_jumble_gives_pool_codes_whatever_it_is_batched_with(rules):
    pieces = [word for phrase in [*ORDERS, *NOT_DRUGS] for word in phrase.split()]
    pieces += ["(", ")", "/", ",", "or", "%", "é", "²", "٣", "."]
    chance = random.Random(4)
    phrases = [" ".join(chance.choices(pieces, k=chance.randint(1, 9))) for _ in range(1000)]
    matches = rules.match(phrases)
    assert prescriptions.Rules(load_vocabulary("prescriptions")).match(phrases[::-1]) == matches[::-1]
    assert {code for match in matches for code in match.codes} <= set(class_titles())
