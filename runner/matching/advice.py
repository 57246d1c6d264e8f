"""Recognise advice and filler, which name nothing that has a code."""

from collections.abc import Iterator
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
    return _advice().issuperset(_words(phrase)) and set(_words(phrase)) not in _NAMES


def _words(phrase: str) -> Iterator[str]:
    """But for numbers, and one at a time: the first is seldom advice."""
    return (word for piece in phrase.split() for word in words(piece) if not word.replace(".", "").isdigit())


@cache
def _advice() -> frozenset[str]:
    return frozenset(
        word for (row,) in read_table(Path(__file__).with_name("advice.tsv")) for word in words(row)
    )
