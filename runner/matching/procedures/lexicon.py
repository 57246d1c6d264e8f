"""The names in the tables and in a pool's titles, and a phrase's terms in the same words."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

from runner.codes import Vocabulary
from runner.codes.tables import alternatives, read_table
from runner.matching.index import Name, NameIndex
from runner.matching.procedures.axes import SIDES, Axes
from runner.matching.procedures.wording import (
    TABLES,
    Terms,
    band_hours,
    name_terms,
    normaliser,
    roots,
    take_apart,
    word_class,
)
from runner.phrases.spelling import Speller

_SHORTEST_CORRECTED = 10
"""Letters. A shorter word is too often one slip from another: "infection", "injection"."""


def rows(table: str) -> list[tuple[str, ...]]:
    """The rows of a table, or of all the tables in a folder."""
    paths = sorted((TABLES / table).glob("*.tsv")) or [TABLES / f"{table}.tsv"]
    return [row for path in paths for row in read_table(path)]


def cells(name: Name) -> list[str]:
    """The other cells of a name's row."""
    return [cell.strip("-") for cell in name.code.split(";")]


class Lexicon:
    def __init__(self, vocabulary: Vocabulary, axes: Axes) -> None:
        self._axes = axes
        self._index = NameIndex.cached("procedures", vocabulary.checksum or axes.titles, self._names)
        self.suffixes = frozenset(term[1:] for term in self._index.terms if term[0] == "~")
        self._within = lru_cache(maxsize=1 << 12)(self._by_table)

    def terms(self, phrase: str) -> list[str]:
        """With slips corrected, "salpingo oophorectomy" as one word, and "duodenojejunal" as two."""
        written: list[str] = []
        for word in normaliser().tokens(band_hours(phrase)):
            if word not in self._known and not take_apart(word, self.suffixes):
                if adjective := take_apart(word, word_class("adjective")):
                    written += (term for root in adjective[0] for term in root)
                    continue
                word = self._speller.correct(word) if len(word) >= _SHORTEST_CORRECTED else word
            while written and written[-1].endswith("o") and take_apart(written[-1] + word, self.suffixes):
                word = written.pop() + word
            written.append(word)
        return normaliser().rewrite(written)

    def find(self, terms: Terms) -> dict[str, list[Name]]:
        """The names that have only these terms, by table and in its order."""
        return self._within(self._index.terms.intersection(terms))

    def _by_table(self, terms: frozenset[str]) -> dict[str, list[Name]]:
        found = defaultdict(list)
        for name in self._index.within(terms):
            found[name.source].append(name)
        return found

    @cached_property
    def _known(self) -> frozenset[str]:
        return self._index.terms | normaliser().words | word_class("incidental") | word_class("matter")

    @cached_property
    def _speller(self) -> Speller:
        endings = ("ectomy", "otomy", "ostomy", "oplasty", "oscopy")
        return Speller(self._known | {root + ending for root in roots() for ending in endings})

    def _names(self) -> Iterator[Name]:
        for table in ("named", "bare", "operations", "tissues", "approaches", "hints", "changes", "undone"):
            for rank, (listed, *rest) in enumerate(rows(table)):
                for text in alternatives(listed):
                    terms = frozenset({f"~{text[1:]}"}) if text[0] == "-" else name_terms(text)
                    yield Name(";".join(rest), text, terms, source=table, prior=-rank)
        tissues = {name_terms(text) for listed, *_ in rows("tissues") for text in alternatives(listed)}
        ours = [(text, sites) for listed, sites in rows("parts") for text in alternatives(listed)]
        parts: dict[frozenset[str], dict[str, None]] = defaultdict(dict)
        for text, sites in (*ours, *self._axes.parts()):
            parts[name_terms(text) - SIDES].update(dict.fromkeys(sites.split()))
        for terms, held in parts.items():
            if terms not in tissues:
                yield Name(" ".join(self._axes.widened(list(held))), "", terms, source="parts")
