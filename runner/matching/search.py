"""Look codes up by their words, for an agent's search tool."""

import math
from collections.abc import Iterator

from runner.codes import Vocabulary
from runner.matching.index import Name, NameIndex, Term
from runner.phrases.spelling import Speller
from runner.phrases.words import words

_NAMES_PER_CODE = 4
_UNSTATED_WEIGHT = 0.1
"""A search is for more specific names too, so their further words cost little."""


class TitleSearch:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._index = NameIndex.cached(
            "search", vocabulary.checksum, lambda: _names(vocabulary), lambda _: _UNSTATED_WEIGHT
        )
        self._speller = Speller(self._index.terms)

    def codes(self, query: str, limit: int) -> list[str]:
        """Up to `limit` codes whose names share the rarest words with `query`, best first."""
        terms = [
            Term(word, 10 / math.log(20 + self._index.count(word)), self._speller.similar(word))
            for word in dict.fromkeys(words(query))
        ]
        ranked = self._index.rank(terms, limit * _NAMES_PER_CODE)
        return list(dict.fromkeys(candidate.name.code for candidate in ranked))[:limit]


def _names(vocabulary: Vocabulary) -> Iterator[Name]:
    pool = vocabulary.pool
    for code, title in sorted(pool.titles.items()):
        # Seventh characters repeat one title many times over, and would crowd out everything else.
        if vocabulary.task != "diagnoses" or len(code) < 8 or code[-1] in "A0":
            for text in (title, *pool.names.get(code, ())):
                yield Name(code, text, frozenset(words(text)))
