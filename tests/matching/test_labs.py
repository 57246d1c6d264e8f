import csv
import random

import pytest

from runner.codes.loinc import code_title, common_tests, other_codes
from runner.codes.pool import Pool
from runner.codes.tables import alternatives, read_table
from runner.codes.vocabulary import Vocabulary, load_vocabulary
from runner.matching import DEFAULT_EMBEDDING_MODEL, Matcher
from runner.matching.embedder import Embedder
from runner.matching.labs import LabsResolver
from runner.matching.labs.catalogue import Catalogue
from runner.matching.labs.names import panel_entries
from runner.matching.labs.terms import TABLES, normaliser
from runner.matching.match import OUTSIDE, PANEL, UNRECORDED
from runner.scoring.scorer import Scorer
from tests.rigs.decisions import counts_of, micro_f1
from tests.rigs.labelled import codes_of, read_labelled, read_lines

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
    "Phenytoin level (free)": "3969-3",
    "Complement component 4": "4498-2",
    "Urine for osmolality": "2695-5",
    "Assess ferritin levels": "2276-4",
    "Obtain blood tests including amylase, LDH and CK": "1798-8 2532-0 2157-6",
    "Calcium, urine - per 24h": "6874-2",
    "Hepatitis A antibody, IgM": "22314-9",
    "SPEP, IgG": "12851-2 2465-3",
    "Hgb s/p transfusion": "718-7",
    "Troponin, 3 hour": "6598-7",
    "HIV screening test": "56888-1",
    "Serum hCG, qualitative": "2110-5",
    "A CBC": CBC,
    "Hemogram 2000 panel - Blood": CBC,
}
# Each is close to a test that both pools have, and is another.
LACKED = [
    "Brucella antibody, IgG", "Dengue IgM", "Hepatitis E antibody (IgM)", "Aspergillus IgE", "EBV PCR",
    "Insulin antibodies", "Cortisol, saliva", "Ferritin (CSF)", "Digoxin, urine", "Cocaine, hair",
    "Platelet function assay", "Free valproic acid", "Arylsulfatase, leukocytes", "Culture, rubella",
    "Liver kidney microsomal antibody", "Insulin, 90 minutes", "Alpha-1 antitrypsin, genotyping",
    "Zinc, RBC", "Rheumatoid factor, IgM", "24-hour urine chloride",
]  # fmt: skip
# As models write them. Each code is a panel's, or is in neither pool.
CODED = {
    "BMP": "51990-0",
    "CMP": "24323-8",
    "CBC": "58410-2",
    "CBC with differential": "57021-8",
    "Hepatic function panel": "24325-3",
    "Lipid panel": "57698-3",
    "Urinalysis": "24356-8",
    "ABG": "24336-0",
    "PT/INR": "34528-0",
    "Lactate": "2524-7",
    "Magnesium": "2601-3",
    "Ionized calcium": "1995-0",
    "High-sensitivity troponin T": "67151-1",
    "eGFR": "62238-1",
    "Ethanol level": "5643-2",
    "Vancomycin trough": "4092-3",
    "Reticulocyte count": "17849-1",
    "POC glucose": "41653-7",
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


@pytest.mark.parametrize("pool", ["built_in", "mimic"])
def test_specimen_and_qualifiers_bind(pool, request):
    resolver = request.getfixturevalue(pool)
    assert [phrase for phrase in LACKED if codes(resolver, phrase)] == []


@pytest.mark.parametrize("pool", ["built_in", "mimic"])
def test_a_code_reaches_the_pool_as_its_name_does(pool, request):
    resolver = request.getfixturevalue(pool)
    assert {name: set(resolver.match_code(code).codes) for name, code in CODED.items()} == {
        name: codes(resolver, name) for name in CODED
    }
    assert [name for name in CODED if not codes(resolver, name)] == []


@pytest.mark.parametrize("pool", ["built_in", "mimic"])
def test_a_pool_code_stays_itself_unless_it_is_a_panel(pool, request):
    resolver = request.getfixturevalue(pool)
    changed = [code for code in resolver.vocabulary.pool.titles if resolver.match_code(code)]
    assert [code for code in changed if not other_codes()[code].is_panel] == []
    assert resolver.match_code("99999-5") is None


@pytest.mark.parametrize("pool", ["built_in", "mimic"])
def test_adding_the_right_code_never_lowers_the_score(pool, request):
    vocabulary = request.getfixturevalue(pool).vocabulary
    scorer, chance = Scorer(vocabulary, Matcher(vocabulary)), random.Random(11)
    routine = sorted({code for expected in ORDERS.values() for code in expected.split()})
    decisions = [*CODED.items(), *((code_title(code), code) for code in other_codes())]
    for _ in range(40):
        chosen, gold = chance.sample(decisions, 8), chance.sample(routine, 40)
        # A code that the pool has is a choice among siblings, and may be the wrong one.
        chosen = [(name, code) for name, code in chosen if code not in vocabulary.pool.titles]
        words, both = ("\n".join(form.format(*each) for each in chosen) for form in ("- {0}", "- {0} ({1})"))
        scores = [micro_f1(counts_of(scorer, [text], [gold])) for text in (words, both)]
        assert scores[1] >= scores[0], both


def test_what_a_pool_lacks_is_told_apart():
    resolver = resolver_of(Vocabulary("labs", Pool("small", {"2951-2": "Sodium (blood)"})))
    by_words = [resolver.match(phrase) for phrase in ("Procalcitonin", "Blood cultures x2", "Type and cross")]
    assert [(match.codes, match.method) for match in by_words] == [
        ((), OUTSIDE), ((), UNRECORDED), ((), UNRECORDED),
    ]  # fmt: skip
    assert {"33959-8", "75241-0"} == set(by_words[0].related)
    by_code = [resolver.match_code(code) for code in ("33959-8", "600-7", "51990-0", "2947-0")]
    assert [(match.codes, match.method) for match in by_code] == [
        ((), OUTSIDE), ((), UNRECORDED), (("2951-2",), PANEL), (("2951-2",), "sibling"),
    ]  # fmt: skip


def test_siblings_are_related_and_other_specimens_are_not(built_in):
    assert built_in.match("Sodium").related == ("2947-0",)


def test_the_tree_changes_no_match(mimic):
    pool = mimic.vocabulary.pool
    tree = Pool("LOINC's", pool.titles, pool.names, {"2160-0": ["Lab (LP1)", "Chem (LP2)", "Renal (LP3)"]})
    other = resolver_of(Vocabulary("labs", tree))
    assert list(map(other.match, ORDERS)) == list(map(mimic.match, ORDERS))
    assert list(map(other.match_code, CODED.values())) == list(map(mimic.match_code, CODED.values()))


def shares(resolver, path):
    """Of the rows in the pool, those matched rightly; and of the rest, those given a code."""
    vocabulary, rows = resolver.vocabulary, read_labelled(path)
    lines = read_lines(Scorer(vocabulary, Matcher(vocabulary)), [row.phrase for row in rows])
    right, given = [], []
    for row, items in zip(rows, lines, strict=True):
        if vocabulary.pool.titles.keys().isdisjoint(row.accepted):
            given.append(bool(codes_of(items)))
        else:
            right.append(row.is_right("labs", codes_of(items)))
    return sum(right) / len(right), sum(given) / len(given)


def test_accuracy_on_a_reference_laboratorys_names(mimic, outside_data):
    right, given = shares(mimic, outside_data / "labs-arup.csv")
    assert right >= 0.86
    assert given <= 0.115


@pytest.mark.parametrize(("file", "floor"), [("labs.csv", 0.95), ("second-half/labs.csv", 0.95)])
def test_accuracy_on_everyday_names(built_in, matching_data, file, floor):
    assert shares(built_in, matching_data / file)[0] >= floor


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
    assert codes(built_in, "Wound culture, glucose") == {"6462-6", "2345-7"}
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
        "Serum electrolytes": {"24326-1", "2823-3"},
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
