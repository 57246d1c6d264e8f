import pytest

from runner.phrases.spelling import Speller

KNOWN = ["pneumonia", "febrile", "fever", "prednisone", "prednisine", "hypokalemia", "thrombocytopenia"]


@pytest.mark.parametrize(
    ("typed", "corrected"),
    [
        ("pneumonai", "pneumonia"), ("pnumonia", "pneumonia"), ("pneumoonia", "pneumonia"),
        ("pneumonie", "pneumonia"), ("thrombocitopaenia", "thrombocytopenia"),
    ],
)  # fmt: skip
def test_an_unambiguous_error_in_a_long_word_is_corrected(typed, corrected):
    assert Speller(KNOWN).correct(typed) == corrected


@pytest.mark.parametrize("typed", ["pnuemonai", "afebrile", "fevre", "prednisane", "hyperkalemia"])
def test_a_word_that_may_mean_something_else_is_left_alone(typed):
    assert Speller(KNOWN).correct(typed) == typed
