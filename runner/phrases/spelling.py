"""Correct a mistyped or shortened word, but only where one known word alone can be meant."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache

_SHORTEST, _LONG = 6, 10
"""Letters. A shorter word is left alone, and a long one may have two errors."""

_LONGEST = 40
# One letter turns each of these into its opposite, or into another organ.
_STEMS = (
    "hyper",
    "hypo",
    "tachy",
    "brady",
    "macro",
    "micro",
    "inter",
    "intra",
    "abd",
    "add",
    "ureth",
    "ureter",
)


class Speller:
    """
    >>> speller = Speller(["pneumonia", "hypokalemia", "transferrin"])
    >>> speller.correct("pnuemonia"), speller.correct("hyperkalemia"), speller.completions("transf")
    ('pneumonia', 'hyperkalemia', ['transferrin'])
    """

    def __init__(self, known: Iterable[str]) -> None:
        self.known = frozenset(known)
        self._sorted = sorted(word for word in self.known if word.isalpha())
        self._near = lru_cache(maxsize=1 << 12)(self._find_near)

    def correct(self, word: str) -> str:
        """The one nearest known word, within a letter dropped, added, changed or swapped. Else `word`."""
        if word in self.known or not _SHORTEST <= len(word) <= _LONGEST or not word.isalpha():
            return word
        near = self._near(word, 2 if len(word) >= _LONG else 1)
        return near[0][0] if len(near) == 1 or (near and near[0][1] < near[1][1]) else word

    def similar(self, word: str, *, least: float = 0.7, limit: int = 3) -> dict[str, float]:
        """The known words most like `word`, each with the share of letters that need no edit."""
        near = self._near(word, int(len(word) * (1 - least))) if len(word) <= _LONGEST else []
        return {known: 1 - edits / max(len(word), len(known)) for known, edits in near[:limit]}

    def completions(self, start: str) -> list[str]:
        """The known words that begin with `start`, in order."""
        return self._sorted[
            bisect_left(self._sorted, start) : bisect_left(self._sorted, start + "\U0010ffff")
        ]

    def _find_near(self, word: str, most_edits: int) -> list[tuple[str, int]]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        # The first letter is seldom mistyped, and often negates: "afebrile", "asymptomatic".
        choices = self.completions(word[:1])
        found = process.extract(word, choices, scorer=OSA.distance, score_cutoff=most_edits, limit=None)
        own = _stem(word)
        near = [(known, int(edits)) for known, edits, _ in found if not own or _stem(known) in ("", own)]
        return sorted(near, key=lambda pair: (pair[1], pair[0]))


def _stem(word: str) -> str:
    return next((stem for stem in _STEMS if word.startswith(stem)), "")
