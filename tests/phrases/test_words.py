import pytest

from runner.phrases.words import fold, singular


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
