"""Corrections: the codes that some phrases of one task stand for, whatever the matcher says."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from runner.digest import digest
from runner.matching.match import Match
from runner.text import printable

CORRECTED = "corrected"
"""The method of a match that a correction changed."""
MODEL_LABELLED = "model-labelled"

_QUOTES = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True)
class Corrections:
    codes: Mapping[str, Sequence[str]]
    """By `phrase_key`. No codes means that the phrase stands for none."""
    model_labelled: frozenset[str] = frozenset()
    """The keys of those that a model chose."""
    checksum: str = ""
    """Of all the corrections that were given, for this task and others."""

    def of(self, phrase: str) -> Sequence[str] | None:
        return self.codes.get(phrase_key(phrase))

    def describe(self) -> dict[str, Any]:
        """Its part of a scorer's description."""
        return {
            "corrections": self.checksum,
            "corrected_codes": {key: list(codes) for key, codes in self.codes.items()},
            "model_labelled": sorted(self.model_labelled),
        }


def corrections_in(description: Mapping[str, Any]) -> Corrections | None:
    """The corrections of a stored `Scorer.description`."""
    if "corrections" not in description:
        return None
    marked = frozenset(description["model_labelled"])
    return Corrections(description["corrected_codes"], marked, description["corrections"])


@lru_cache(maxsize=1 << 16)
def phrase_key(phrase: str) -> str:
    """The same for a phrase in any case and spacing, and for its cell as a spreadsheet saves it.

    It is a checksum, so that a sheet of several runs' phrases leaves none of its text with another run.

    >>> phrase_key("+ve  Troponin") == phrase_key("'+VE troponin ")
    True
    """
    text = unicodedata.normalize("NFC", printable(phrase)).translate(_QUOTES)
    return digest(" ".join(text.casefold().split()).lstrip("' "))[:16]


def corrected(match: Match, codes: Sequence[str]) -> Match:
    """What a phrase stands for once corrected. A correction that agrees with `match` changes nothing."""
    if set(codes) == set(match.codes):
        return match
    known = (*match.codes, *match.related)  # A drug keeps its other classes, if it is still that drug.
    related = () if set(codes).isdisjoint(known) else tuple(code for code in known if code not in codes)
    return Match(tuple(codes), CORRECTED, float(bool(codes)), related)
