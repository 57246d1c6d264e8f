import pytest

from runner.codes.tables import alternatives, read_table
from runner.matching import not_clinical
from runner.matching.ngrams import NgramIndex
from runner.matching.words import Speller, fold, key, singular


@pytest.mark.parametrize(
    ("british", "american"),
    [
        ("Anaemia", "anemia"), ("haemorrhage", "hemorrhage"), ("oedema", "edema"), ("diarrhoea", "diarrhea"),
        ("tumour", "tumor"), ("goitre", "goiter"), ("faecal", "fecal"), ("coeliac", "celiac"),
        ("dyspnoea", "dyspnea"), ("lymphoedema", "lymphedema"), ("generalised", "generalized"),
        ("gastrooesophageal", "gastroesophageal"), ("sulphate", "sulfate"), ("Ménière’s", "meniere"),
    ],
)  # fmt: skip
def test_spellings_fold_together(british, american):
    assert fold(british) == american


@pytest.mark.parametrize("word", ["gastroesophageal", "angioedema", "anaerobic", "toes", "hour", "raised"])
def test_american_words_are_left_alone(word):
    assert fold(word) == word


def test_folding_keeps_decimals_and_drops_invisible_marks():
    assert fold("NaCl 0.9%, β-blocker; hyper\u00adtension") == "nacl 0.9 beta blocker hypertension"


@pytest.mark.parametrize(
    ("plural", "one"),
    [("ribs", "rib"), ("arteries", "artery"), ("abscesses", "abscess"), ("emboli", "embolus"),
     ("diabetes", "diabetes"), ("sepsis", "sepsis"), ("headaches", "headache")],
)  # fmt: skip
def test_singular(plural, one):
    assert singular(plural) == one


def test_a_key_ignores_order_but_not_a_letter_that_names_a_kind():
    assert key("Fractures of the rib") == key("rib fracture")
    assert key("hepatitis A") != key("hepatitis")


@pytest.mark.parametrize(
    ("typed", "mended"),
    [("pneumonai", "pneumonia"), ("pnumonia", "pneumonia"), ("pneumoonia", "pneumonia"),
     ("pneumonie", "pneumonia"), ("pnuemonai", "pnuemonai"), ("afebrile", "afebrile"), ("fevre", "fevre"),
     ("prednisane", "prednisane")],
)  # fmt: skip
def test_one_unambiguous_slip_in_a_long_word_is_mended(typed, mended):
    assert Speller(["pneumonia", "febrile", "fever", "prednisone", "prednisine"]).correct(typed) == mended


def test_a_shortlist_is_ordered_and_leaves_out_names_that_share_nothing():
    index = NgramIndex(["kidney failure", "heart failure", "", "gout", "Heart failure"])
    misspelled, exact, unknown, blank = index.shortlist(["hart failure", "gout", "zzz", ""], 10)
    assert [at for at, _ in misspelled] == [1, 4, 0]
    assert exact == [(3, pytest.approx(1))]
    assert unknown == blank == []
    assert NgramIndex([]).shortlist(["gout"], 3) == [[]]


def test_a_table_must_say_that_a_model_labelled_it(tmp_path):
    table = tmp_path / "names.tsv"
    table.write_bytes(b"# Model-labelled names.\r\n\r\n# A comment\r\nI10\thypertension | high bp\r\n")
    [(code, names)] = read_table(table)
    assert (code, alternatives(names)) == ("I10", ["hypertension", "high bp"])
    table.write_text("I10\thypertension\n")
    with pytest.raises(ValueError, match="model-labelled"):
        read_table(table)


def test_advice_is_told_from_things_that_have_codes():
    assert all(
        map(not_clinical, ["Monitor closely", "Follow up in 2 weeks", "N/A", "Supportive care", "..."])
    )
    assert not any(map(not_clinical, ["Monitor potassium", "Hypertension", "Differential", "PTT"]))
