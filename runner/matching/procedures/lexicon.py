"""The tables of operations, body parts, approaches and named procedures, ready to look up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Generic, TypeVar

from runner.codes.tables import alternatives, read_table
from runner.matching.procedures.wording import TABLES, rewritten_words, terms
from runner.matching.words import Speller

Words = frozenset[str]
T = TypeVar("T")


class Names(Generic[T]):
    """Values by name, where a phrase holds a name if it has all the name's words, in any order."""

    def __init__(self, entries: Iterable[tuple[Words, T]]) -> None:
        self.entries = list(entries)
        self._by_word: dict[str, list[int]] = {}
        for position, (name, _) in enumerate(self.entries):
            self._by_word.setdefault(min(name), []).append(position)

    def within(self, words: Words) -> list[tuple[Words, T]]:
        """The entries whose names `words` hold, in the table's order."""
        positions = sorted(position for word in words for position in self._by_word.get(word, ()))
        return [self.entries[position] for position in positions if self.entries[position][0] <= words]


@dataclass(frozen=True)
class Operation:
    rank: int
    """Of two operations that a phrase names in as many words, the lower rank is meant."""
    templates: tuple[str, ...]
    """Codes with dots for the body system and body part."""
    hollow_approach: str
    tissues: tuple[str, ...]


@dataclass(frozen=True)
class Part:
    sites: tuple[str, ...]
    """Section, body system and body part characters."""
    vague: bool = False
    """A kind of tissue, such as "bone", whose site is only a guess."""


@dataclass(frozen=True)
class Approach:
    characters: str
    site: str
    """Where an operation through this instrument is done if no part is named, or empty."""


@dataclass(frozen=True)
class Compound:
    """A word such as "gastrojejunostomy", taken apart."""

    roots: tuple[Words, ...]
    suffix: str
    operation: Operation


class Lexicon:
    def __init__(self) -> None:
        self._roots = {root: terms(plain) for roots, plain in _rows("roots") for root in alternatives(roots)}
        verbs, self._suffixes = [], {}
        for rank, (names, templates, hollow, tissues) in enumerate(_rows("operations")):
            operation = Operation(rank, tuple(templates.split()), hollow, tuple(tissues.split()))
            for name in alternatives(names):
                if name.startswith("-"):
                    self._suffixes[name[1:]] = operation
                else:
                    verbs.append((terms(name), operation))
        self.operations = Names(verbs)
        self.parts = _names(
            (names, Part(tuple(sites.split()), bool(vague))) for names, sites, *vague in _rows("parts")
        )
        self.approaches = _names((names, Approach(*rest)) for names, *rest in _rows("approaches"))
        self.hints = _names((names, terms(title)) for names, title in _rows("hints"))
        self.named = _names((names, tuple(codes.split())) for names, codes in named_rows())
        self.bare = _names((names, code) for names, code in _rows("bare"))
        tables = (self.operations, self.parts, self.approaches, self.hints, self.named)
        known = rewritten_words().union(*(name for table in tables for name, _ in table.entries))
        regular = {
            root + joint + suffix
            for root in self._roots
            for joint, suffix in (
                ("", "ectomy"),
                ("", "otomy"),
                ("", "ostomy"),
                ("o", "plasty"),
                ("o", "scopy"),
            )
        }
        # Short words are too often one slip from another word: "infection", "injection".
        self._speller = Speller(known | regular, shortest=10)
        self.compound = lru_cache(maxsize=1 << 14)(self._compound)

    def mend(self, written: list[str]) -> list[str]:
        """Stems with typing slips corrected, and "salpingo oophorectomy" as one word."""
        mended: list[str] = []
        for word in written:
            if not self.compound(word):
                word = self._speller.correct(word)
            while mended and mended[-1].endswith("o") and self.compound(mended[-1] + word):
                word = mended.pop() + word
            mended.append(word)
        return mended

    def _compound(self, word: str) -> Compound | None:
        if len(word) > 50:
            return None
        for at in range(2, len(word) - 3):
            if (suffix := word[at:]) in self._suffixes and (roots := next(self._splits(word[:at]), None)):
                return Compound(roots, suffix, self._suffixes[suffix])
        return None

    def _splits(self, stem: str) -> Iterator[tuple[Words, ...]]:
        """Each way to read `stem` as roots and joining vowels, those with long first roots first."""
        if not stem:
            yield ()
        for end in range(len(stem), 1, -1):
            if (root := self._roots.get(stem[:end])) is not None:
                rest = stem[end:]
                for after in (rest[1:], rest) if rest[:1] in ("o", "i") else (rest,):
                    yield from ((root, *others) if root else others for others in self._splits(after))


@cache
def lexicon() -> Lexicon:
    return Lexicon()


def named_rows() -> list[tuple[str, ...]]:
    return [row for path in sorted((TABLES / "named").glob("*.tsv")) for row in read_table(path)]


def _rows(table: str) -> list[list[str]]:
    return [["" if cell == "-" else cell for cell in row] for row in read_table(TABLES / f"{table}.tsv")]


def _names(rows: Iterable[tuple[str, T]]) -> Names[T]:
    return Names((terms(name), value) for names, value in rows for name in alternatives(names))
