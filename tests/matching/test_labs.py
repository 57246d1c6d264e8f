import csv
import random

import pytest

from runner.codes.loinc import common_tests
from runner.codes.pool import Pool
from runner.codes.tables import alternatives, read_table
from runner.codes.vocabulary import Vocabulary, load_vocabulary
from runner.matching import DEFAULT_EMBEDDING_MODEL
from runner.matching.embedder import Embedder
from runner.matching.labs import LabsResolver
from runner.matching.labs.catalogue import Catalogue
from runner.matching.labs.names import panel_entries
from runner.matching.labs.terms import TABLES, normaliser

CBC = "6690-2 789-8 718-7 4544-3 787-2 785-6 786-4 788-0 21000-5 777-3"
DIFFERENTIAL = "770-8 736-9 5905-5 713-8 706-2 751-8 731-0 742-7 711-2 704-7 38518-7"
# The built-in pool and MIMIC's must both give exactly these codes.
ORDERS = {
    "Serum creatinine": "2160-0",
    "Creatinine, urine": "2161-8",
    "24-hour urine protein": "2889-4",
    "Pleural fluid LDH": "2530-4",
    "Glucose": "2345-7",
    "Fingerstick blood glucose before meals": "2339-0",
    "Hct": "4544-3",
    "RDW": "788-0",
    "Bilirubin": "1975-2",
    "Bilirubin, direct": "1968-7",
    "Bilirubin, direct and indirect": "1968-7 1971-1",
    "Glucose, CSF": "2342-4",
    "Tissue transglutaminase Ab, IgA": "31017-7",
    "BUN, creatinine": "3094-0 2160-0",
    "Occult blood": "2335-8",
    "Neutrophils %": "770-8",
    "Neutrophil count": "751-8",
    "ANA titer": "5048-4",
    "Calcium (ionized)": "1994-3",
    "Ca2+": "17861-6",
    "CA 19-9": "24108-3",
    "Cholesterol, LDL": "13457-7",
    "Alk Phos SerPl Qn": "6768-6",
    "Serial troponins q6h x3": "6598-7",
    "Troponin I or T": "10839-9",
    "Vancomycin trough level": "20578-1",
    "INR daily while on warfarin": "6301-6",
    "Lipase - evaluate for pancreatitis": "3040-3",
    "Stool for occult blood": "2335-8",
    "Monitor potassium closely": "2823-3",
    "Haptoglob": "4542-7",
    "Sex Horm Bind Glob": "13967-5",
    "Creatnine": "2160-0",
    "DNA Ab double strand": "31348-6",
    "Urine protein/creatinine ratio": "2890-2",
    "BUN/creatinine": "3094-0 2160-0",
    "Mg and Phos": "19123-9 2777-1",
    "PT INR PTT": "5902-2 6301-6 14979-9",
    "CK and CK-MB": "2157-6 13969-1",
    "Iron and TIBC": "2498-4 2500-7",
    "H&H q8h": "718-7 4544-3",
    "Urine sodium and creatinine": "2955-3 2161-8",
    "Serum and urine osmolality": "2692-2 2695-5",
    "Total and direct bilirubin": "1975-2 1968-7",
    "Bilirubin (total and direct)": "1975-2 1968-7",
    "Protein C and S": "27819-2 27822-6",
    "Tumor markers (CEA, CA 19-9)": "2039-6 24108-3",
    "CBC w/o diff": CBC,
    "Complete blood count (CBC) with differential": f"{CBC} {DIFFERENTIAL}",
    "Coagulation profile (PT/INR, fibrinogen)": "5902-2 6301-6 14979-9 3255-7",
    "Chem-7": "2951-2 2823-3 2075-0 1963-8 3094-0 2160-0 2345-7 1863-0 77147-7",
    "Venous blood gas": "11558-4 11557-6 11556-8 11555-0 34728-6",
    "Urine electrolytes": "2955-3 2828-2 2078-4",
    "Ascitic fluid cell count and differential": "51926-4 26457-2 26520-7 26482-0 26488-7",
}
NOT_TESTS = [
    "Monitor closely", "Chest X-ray", "Renal ultrasound", "Low sodium diet", "Cardiology consult",
    "Potassium replacement", "Cardiac monitoring", "Renal failure", "Sleep study", "Blood pressure",
    "Pulmonary function tests", "Drug interactions", "Urine output", "Erythrocyte protoporphyrin", "", "(,/",
]  # fmt: skip


def resolver_of(vocabulary):
    return LabsResolver(vocabulary, Embedder(DEFAULT_EMBEDDING_MODEL))


@pytest.fixture(scope="module")
def built_in():
    return resolver_of(load_vocabulary("labs"))


@pytest.fixture(scope="module")
def mimic(shared_data):
    titles, names, paths = {}, {}, {}
    with (shared_data / "vocab" / "d_labitems_to_loinc.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if (code := row["omop_concept_code"]) and row["omop_concept_name"]:
                titles[code] = row["omop_concept_name"]
                names.setdefault(code, []).extend([row["label"], f"{row['label']} ({row['fluid']})"])
                paths[code] = [row["category"], row["fluid"], row["label"]]
    return resolver_of(Vocabulary("labs", Pool("MIMIC", titles, names, paths)))


def codes(resolver, phrase):
    return set(resolver.match(phrase).codes)


@pytest.mark.parametrize("pool", ["built_in", "mimic"])
def test_an_order_gives_the_routine_codes(pool, request):
    resolver = request.getfixturevalue(pool)
    assert {order: codes(resolver, order) for order in ORDERS} == {
        order: set(expected.split()) for order, expected in ORDERS.items()
    }


@pytest.mark.parametrize("pool", ["built_in", "mimic"])
def test_what_is_no_lab_test_matches_nothing(pool, request):
    resolver = request.getfixturevalue(pool)
    assert [phrase for phrase in NOT_TESTS if codes(resolver, phrase)] == []


def test_a_known_test_that_the_pool_lacks_is_not_taken_for_a_slip():
    resolver = resolver_of(
        Vocabulary("labs", Pool("small", {"66746-9": "Specimen type", "5640-8": "Ethanol"}))
    )
    assert [codes(resolver, phrase) for phrase in ("Type and screen", "Methyl alcohol", "Ethanl")] == [
        set(), set(), {"5640-8"},
    ]  # fmt: skip


def test_a_urinalysis_with_microscopy_is_more_than_the_microscopy(built_in):
    assert codes(built_in, "Urinalysis with microscopy") > codes(built_in, "Urinalysis") > {"5811-5"}
    assert "5811-5" not in codes(built_in, "Microscopic UA")


def test_cultures_keep_their_specimens(built_in):
    assert codes(built_in, "Blood and urine cultures") == {"600-7", "630-4"}
    assert codes(built_in, "Sputum Gram stain and culture") == {"664-3", "624-7"}


def test_long_names_alone_are_enough():
    titles = {
        "2524-7": "Lactate [Moles/volume] in Serum or Plasma",
        "2518-9": "Lactate [Moles/volume] in Arterial blood",
        "2955-3": "Sodium [Moles/volume] in Urine",
        "2956-1": "Sodium [Moles/time] in 24 hour Urine",
        "4090-7": "Vancomycin [Mass/volume] in Serum or Plasma --peak",
        "4092-3": "Vancomycin [Mass/volume] in Serum or Plasma --trough",
        "19000-9": "Vancomycin [Susceptibility]",
        "26499-4": "Neutrophils [#/volume] in Blood",
        "26511-6": "Neutrophils/100 leukocytes in Blood",
        "24326-1": "Electrolytes 1998 panel - Serum or Plasma",
        "2823-3": "Potassium [Moles/volume] in Serum or Plasma",
    }
    resolver = resolver_of(Vocabulary("labs", Pool("long names", titles)))
    expected = {
        "Lactic acid": {"2524-7"},
        "Arterial lactate": {"2518-9"},
        "Na ur": {"2955-3"},
        "Sodium 24H urine": {"2956-1"},
        "Serum sodium": set(),
        "Vanco level (peak)": {"4090-7"},
        "Vancomycin": {"4092-3"},
        "ANC": {"26499-4"},
        "Neut %": {"26511-6"},
        "Serum electrolytes": {"2823-3"},
        "TSH": set(),
    }
    assert {phrase: codes(resolver, phrase) for phrase in expected} == expected


def test_a_match_says_how_it_was_made(built_in):
    matches = list(map(built_in.match, ["Sodium (blood)", "Na", "CBC", "AST/ALT", "Potasium", "Head CT"]))
    assert [match.method for match in matches] == ["title", "alias", "panel", "list", "spelling", "none"]
    assert matches[1].similarity == 1 > matches[4].similarity > matches[5].similarity


def test_every_common_test_is_found_by_its_own_name(built_in):
    assert [t.title for t in common_tests() if t.code not in codes(built_in, f"Repeat {t.title}")] == []


def test_every_test_of_every_panel_is_in_the_built_in_pool():
    catalogue = Catalogue(load_vocabulary("labs").pool)
    members = {(name, entry.name.specimen) for entry in panel_entries() for name in entry.members}
    assert len(members) > 100
    assert [each for each in members if not ((found := catalogue.member(*each)) and found.codes)] == []


def test_no_wording_has_two_meanings():
    meanings = {}
    for target, wordings in read_table(TABLES / "wordings.tsv"):
        for wording in alternatives(wordings):
            meanings.setdefault(tuple(normaliser().tokens(wording)), set()).add(target)
    assert {wording: found for wording, found in meanings.items() if len(found) > 1 or not wording} == {}


def test_any_jumble_gives_pool_codes_whatever_it_is_batched_with(built_in):
    pieces = [word for phrase in [*ORDERS, *NOT_TESTS] for word in phrase.split()]
    pieces += ["(", ")", "/", ",", "or", "%", "é", "²", "٣", "."]
    chance = random.Random(4)
    phrases = [" ".join(chance.choices(pieces, k=chance.randint(1, 9))) for _ in range(400)]
    matches = list(map(built_in.match, phrases))
    assert list(map(resolver_of(load_vocabulary("labs")).match, phrases[::-1])) == matches[::-1]
    assert {code for match in matches for code in match.codes} <= set(load_vocabulary("labs").pool.titles)
