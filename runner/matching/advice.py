"""Recognise advice and filler, which name nothing that has a code."""

from functools import cache
from pathlib import Path

from runner.codes.tables import read_table
from runner.phrases.words import words

# A lab answer may hold this word alone, and mean the white cell differential.
_NAMES = ({"differential"},)


def not_clinical(phrase: str) -> bool:
    """Whether a phrase is made only of the words of general advice, numbers and punctuation.

    >>> not_clinical("Monitor closely"), not_clinical("Monitor potassium closely")
    (True, False)
    """
    found = {word for word in words(phrase) if not word.replace(".", "").isdigit()}
    return found <= _advice() and found not in _NAMES


@cache
def _advice() -> frozenset[str]:
    return frozenset(
        word for (row,) in read_table(Path(__file__).with_name("advice.tsv")) for word in words(row)
    )
