"""The expected classes here are model-labelled."""

import random

import pytest

from runner.build.mimic.maps import load_maps
from runner.codes.atc import NOT_PRESCRIBED, built_in_pool, class_titles, common_drugs
from runner.codes.pool import Pool
from runner.codes.tables import alternatives, read_table
from runner.matching import DEFAULT_EMBEDDING_MODEL
from runner.matching.match import FLUSH
from runner.matching.prescriptions import Classifier
from runner.matching.prescriptions.routes import TABLES, routes
from runner.parsing import Item
from runner.scoring.scorer import load_scorer
from tests.rigs.drug_gold import measures, rate

ORDERS = {
    "Lasix 40mg IV": "C03CA",
    "Cardizem CD": "C08DB",
    "HYDROmorphone (Dilaudid)": "N02AA",
    "Losartan potassium": "C09CA",
    "Potassium chloride 40 mEq": "A12BA",
    "Oral potassium to maintain K > 4": "A12BA",
    "Clindamycin sodium phosphate": "J01FF",
    "Vit B-12": "B03BA",
    "Tylenol 3 g daily": "N02BE",
    "Tylenol #3": "N02AJ",
    "Zosyn": "J01CR",
    "Piperacillin/tazobactam 4.5 g q8h": "J01CR",
    "TMP-SMX DS": "J01EE",
    "Lisinopril-HCTZ": "C09BA",
    "Ceftriaxone + atorvastatin": "J01DD C10AA",
    "Clopidogrel and statin": "B01AC C10AA",
    "Sliding scale insulin": "A10AB",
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
    "Aspirin": "B01AC",
    "Insulin": "A10A",
    "Heparin 5,000 units SC q8h": "B01AB",
    "Vancomycin": "J01XA",
    "Vancomycin 125 mg by mouth for C. difficile": "A07AA",
    "Potassium chloride 10 mEq/100 mL IV": "B05XA",
    "Ciprofloxacin 0.3% eye drops": "S01AE",
    "Hydrocortisone 1% cream": "D07AA",
    "Terbinafine cream": "D01AE",
    "Flonase": "R01AD",
    "Fentanyl patch 25 mcg/h": "N02AB",
    "Ramipril 5 mg OD": "C09AA",
    "Regimen for angina (metoprolol, ranolazine)": "C07AB C01EB",
    "Calcium with vitamin D": "A12AX",
    "Calcium + vitamin D": "A12AX",
    "Neomycin-bacitracin-polymyxin 5 mg/g eye ointment": "S01AA",
}
NOT_DRUGS = [
    "Monitor closely", "Low potassium diet", "Pain management consult", "CT chest", "Hold metformin",
    "No antibiotics needed", "Check potassium", "Vancomycin trough", "Blood glucose monitoring",
    "PEG tube placement", "Penicillin allergy", "April", "Ambient temperature", "Serum lactate", "", "(,/",
]  # fmt: skip


@pytest.fixture(scope="module")
def classifier():
    return Classifier(built_in_pool())


def codes(classifier, phrase, route=""):
    return set(classifier.classify(phrase, route).codes)


@pytest.mark.parametrize(("order", "expected"), ORDERS.items())
def test_each_order_has_one_class(classifier, order, expected):
    assert codes(classifier, order) == set(expected.split())


def test_what_orders_no_drug_matches_nothing(classifier):
    assert [phrase for phrase in NOT_DRUGS if codes(classifier, phrase)] == []


@pytest.mark.parametrize(
    ("name", "route", "expected"),
    [("Vancomycin", "PO/NG", "A07AA"), ("Timolol", "OD", "S01ED"), ("Timolol", "PO", "C07AA"),
     ("Erythromycin", "BOTH EYES", "S01AA"), ("Lidocaine 5%", "TD", "N01BB"), ("Aspirin", "?", "B01AC")],
)  # fmt: skip
def test_a_route_may_come_from_its_own_column(classifier, name, route, expected):
    assert codes(classifier, name, route) == {expected}


@pytest.mark.parametrize("order", ["Saline flush", "Heparin lock 10 units/mL", "Sterile water for injection"])
def test_a_flush_or_a_diluent_is_no_prescription(classifier, order):
    match = classifier.classify(order)
    assert (match.codes, match.method) == ((), FLUSH)


def test_a_code_beside_a_name_yields_to_it_if_it_is_one_of_the_drugs():
    scorer = load_scorer("prescriptions", None, "clinical", DEFAULT_EMBEDDING_MODEL)
    items = [Item("N02BA01", "Aspirin"), Item("J01XA01", "Oral vancomycin"), Item("C10AA05", "Furosemide")]
    score = scorer.score([*items, Item("B05XA03", "Saline flush")], ["B01AC", "A07AA", "C10AA"])
    assert [item.codes for item in score.items] == [("B01AC",), ("A07AA",), ("C10AA05",)]
    assert score.counts[-1] == [3, 0, 0]


def test_every_name_of_every_drug_gives_a_class_of_that_drug(classifier):
    wrong = [
        name
        for drug in common_drugs()
        for name in (drug.generic, *drug.names)
        if drug.classes != (NOT_PRESCRIBED,)
        and not ((found := codes(classifier, f"{name} 10 mg daily")) and found <= set(drug.every_class))
    ]
    assert wrong == []


def test_every_code_drug_and_route_in_the_tables_exists(classifier):
    titles, generics = class_titles(), {drug.generic for drug in common_drugs()}
    for listed, names in read_table(TABLES / "classes.tsv"):
        expected = set(listed.split()) - {NOT_PRESCRIBED}
        assert expected <= set(titles)
        assert [name for name in alternatives(names) if codes(classifier, name) != expected] == []
    for ingredients, listed, names, _ in read_table(TABLES / "combinations.tsv", columns=4):
        assert set(listed.split()) <= set(titles)
        assert set(alternatives(ingredients)) <= generics
        for name in (ingredients.replace("|", "-"), *alternatives(names)):
            assert len(found := codes(classifier, name)) == 1 and found <= set(listed.split()), name
    for generic, _, route in read_table(TABLES / "aliases.tsv", columns=3):
        assert generic in generics and set(route.split()) <= set(routes())
    assert {route for drug in common_drugs() for route in drug.by_route} <= set(routes())
    assert {row[0] for row in read_table(TABLES / "stems.tsv")} <= set(titles)


def test_a_match_says_how_it_was_made(classifier):
    phrases = [
        "Lasix",
        "Entresto",
        "Statin",
        "Oxazolidine derivatives",
        "furosimide",
        "Fimasartan",
        "Bed rest",
    ]
    titles = {**class_titles(), "N03AC": "oxazolidine derivatives"}
    matches = list(map(Classifier(Pool("ATC", titles, drug_rows=[])).classify, phrases))
    methods = ["alias", "combination", "class", "title", "spelling", "stem", "none"]
    assert [match.method for match in matches] == methods
    assert matches[0].similarity == 1 > matches[4].similarity > matches[5].similarity > matches[6].similarity


def test_a_pool_of_format_1_is_read_by_its_own_map_and_ours_fills_the_gaps():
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
    classifier = Classifier(Pool("a hospital", class_titles() | titles, names))
    expected = {
        "Motrin 400 mg": {"C01EB"},
        "Neurontin": {"N03AX"},
        "gabapentin 100mg": {"N03AX", "N02CC"},
        "Zosyn": {"J01CA", "J01CG"},
        "Caphosol 30 mL": {"A01AD"},
        "Bromazepam 3 mg": {"N05BA"},
        "Eliquis": {"B01AF"},
        "Prop up the bed": set(),
    }
    assert {phrase: codes(classifier, phrase) for phrase in expected} == expected


def test_any_jumble_gives_pool_codes_whatever_came_before(classifier):
    pieces = [word for phrase in [*ORDERS, *NOT_DRUGS] for word in phrase.split()]
    pieces += ["(", ")", "/", ",", "or", "%", "é", "²", "٣", ".", "@1", "~iv", "$to"]
    chance = random.Random(4)
    phrases = [" ".join(chance.choices(pieces, k=chance.randint(1, 9))) for _ in range(1000)]
    matches = list(map(classifier.classify, phrases))
    assert list(map(Classifier(built_in_pool()).classify, phrases[::-1])) == matches[::-1]
    assert {code for match in matches for code in match.codes} <= set(class_titles())


def test_coverage_and_agreement_with_what_others_wrote(shared_data, outside_data):
    classifier = Classifier(load_maps(shared_data / "vocab").prescriptions)
    rates = {name: rate(checks) for name, checks in measures(classifier, shared_data, outside_data).items()}
    floors = dict(zip(rates, (0.998, 0.995, 0.97, 0.915, 0.97, 0.975, 0.915), strict=True))
    assert {name: found for name, found in rates.items() if found < floors[name]} == {}
