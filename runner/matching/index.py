"""The candidate index: every task's names, found and ranked by the terms that they share with a phrase."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runner.digest import digest
from runner.files import derived
from runner.folders import home
from runner.matching.match import similarity
from runner.matching.version import version

_UNSTATED_COST = 0.9
"""Just under 1, so that a name which adds one word and explains one more is preferred."""
_SCALE = 1_000_000
"""Names are ranked in whole millionths, so that equal scores tie in whatever order they were summed."""


@dataclass(frozen=True, slots=True)
class Name:
    """One wording of a code, or of anything else that a resolver looks up, such as a body part."""

    code: str
    text: str
    required: frozenset[str]
    """A phrase that lacks one of these terms says less than the name does."""
    optional: frozenset[str] = frozenset()
    """Terms that the name accounts for, and does not assert."""
    source: str = "alias"
    prior: float = 0.0
    """Added to its score, where one term of weight 1 is worth 1."""
    terms: frozenset[str] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", self.required | self.optional if self.optional else self.required)


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    """A term of a phrase. A search is remembered by its terms' identity, so it pays to reuse them."""

    text: str
    weight: float = 1.0
    """How much of the phrase's meaning it carries."""
    stand_ins: Mapping[str, float] = field(default_factory=dict)
    """Other terms that can account for it, such as a wider site, each with the share that it earns."""
    finds: bool = True
    """Whether a name that shares only this term is a candidate."""
    shares: Mapping[str, float] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "shares", {**self.stand_ins, self.text: 1.0})


class Candidate(NamedTuple):
    name: Name
    explained: float
    """The weight of the phrase's terms that the name accounts for."""
    unstated: float
    """The weight of what the name asserts and the phrase does not."""
    similarity: float

    @property
    def score(self) -> float:
        return self.explained - _UNSTATED_COST * self.unstated + self.name.prior


def _one(term: str) -> float:
    return 1.0


def compare(terms: Sequence[Term], name: Name, asserted: Callable[[str], float] = _one) -> Candidate:
    """How one name fits a phrase. `asserted` is the harm of asserting a term that the phrase lacks."""
    explained, unstated = weigh(terms, name.required, name.terms, asserted)
    stated = sum([term.weight for term in terms])
    return Candidate(name, explained, unstated, similarity(explained, stated, unstated))


def weigh(
    terms: Sequence[Term], required: frozenset[str], known: frozenset[str], asserted: Callable[[str], float]
) -> tuple[float, float]:
    """`Candidate.explained` and `Candidate.unstated`, for a name that has the terms `known`."""
    explained, lacking = 0.0, set(required)
    for term in terms:
        if term.text in known:
            explained += term.weight
        elif term.stand_ins and not known.isdisjoint(term.stand_ins):
            explained += term.weight * max([share for other, share in term.shares.items() if other in known])
        else:
            continue
        if lacking:
            lacking.difference_update(term.shares)
    return explained, sum(map(asserted, sorted(lacking))) if lacking else 0.0


class NameIndex:
    """Ties go to the earlier name."""

    def __init__(self, content: Mapping[str, Any], asserted: Callable[[str], float] = _one) -> None:
        """Make one with `of` or `cached`."""
        self._lines: list[str] = content["names"]
        self._required: dict[str, list[int]] = content["required"]
        self._optional: dict[str, list[int]] = content["optional"]
        self._priors: list[float] = content["priors"]
        self._asserted = asserted
        self._scores = np.zeros(len(self._lines), np.int32)
        """Each search resets and reads only the names that it finds, so two must not run at once."""
        self._best_rows = lru_cache(maxsize=1 << 12)(self._search)
        self._names: dict[int, Name] = {}
        self._rows: dict[str, tuple[NDArray[np.intp], NDArray[np.intp]]] = {}
        self._gains: dict[object, tuple[NDArray[np.intp], NDArray[np.int32]]] = {}

    @classmethod
    def of(cls, names: Iterable[Name], asserted: Callable[[str], float] = _one) -> "NameIndex":
        return cls(_content(names), asserted)

    @classmethod
    def cached(
        cls,
        label: str,
        key: object,
        names: Callable[[], Iterable[Name]],
        asserted: Callable[[str], float] = _one,
    ) -> "NameIndex":
        """An index that takes seconds to make, kept in the user's cache folder. `key` identifies its pool."""
        path = home() / "indexes" / f"{label}-{digest(version())[:12]}-{digest(key)[:12]}.json"
        index = derived(
            path, lambda: json.dumps(_content(names())).encode(), lambda data: cls(json.loads(data), asserted)
        )
        for other in path.parent.glob(f"{label}-*.json"):
            if not other.name.startswith(path.name.rpartition("-")[0]):  # Another version's.
                other.unlink(missing_ok=True)
        return index

    @cached_property
    def terms(self) -> frozenset[str]:
        """Every term of every name."""
        return frozenset(self._required) | frozenset(self._optional)

    def count(self, term: str) -> int:
        """How many names have `term`."""
        return len(self._required.get(term, ())) + len(self._optional.get(term, ()))

    def names_of(self, code: str, source: str) -> list[Name]:
        """A code's names from one source, in order."""
        rows = self._by_code.get(code, ())
        return [self._name(row) for row in rows if self._lines[row].endswith(f"\t{source}")]

    def within(self, terms: Collection[str]) -> list[Name]:
        """The names whose required terms are all among `terms`, in order."""
        held = Counter(chain.from_iterable(self._required.get(term, ()) for term in set(terms)))
        sizes = self._sizes
        return [self._name(row) for row in sorted([row for row, size in held.items() if size == sizes[row]])]

    def rank(self, terms: Sequence[Term], limit: int) -> list[Candidate]:
        """Up to `limit` names, by `Candidate.score`, among those that share a term that `finds`."""
        return [compare(terms, name, self._asserted) for name in self.best(terms, limit)]

    def best(self, terms: Sequence[Term], limit: int) -> Iterator[Name]:
        """The names of `rank`, each read only when it is asked for."""
        known = tuple([term for term in terms if not self.terms.isdisjoint(term.shares)])
        return map(self._name, self._best_rows(known, limit))

    def _search(self, terms: tuple[Term, ...], limit: int) -> list[int]:
        known = [(term, *self._gains_of(term)) for term in terms]
        if not (finding := [holders for term, holders, _ in known if term.finds]):
            return []
        rows, scores, allowed = np.concatenate(finding), self._scores, set[str]()
        scores[rows] = self._scores_if_silent.take(rows)
        for term, holders, gains in known:
            np.add.at(scores, holders, gains)
            for twice in allowed.intersection(term.shares):
                scores[self._rows_of(twice)[0]] -= self._refund(twice)
            allowed.update(term.shares)
        # A row comes once for each term that finds it, so this many hold `limit` different ones.
        enough = limit * len(finding)
        keys = rows - (scores.take(rows).astype(np.int64) << 32)
        if len(keys) > enough:
            keys.partition(enough - 1)
        return list(dict.fromkeys((np.sort(keys[:enough]) & 0xFFFFFFFF).tolist()))[:limit]

    def _gains_of(self, term: Term) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """The names that account for a term, and what it adds to the score of each."""
        key = (term.weight, *term.shares.items())
        if (found := self._gains.get(key)) is None:
            shares = sorted((share, other) for other, share in term.shares.items() if other in self.terms)
            holders = [self._rows_of(other)[1] for _, other in shares]
            rows = np.sort(np.concatenate(holders))
            rows = rows[np.diff(rows, prepend=-1) > 0] if len(holders) > 1 else rows
            gains = np.zeros(len(rows), np.int32)
            # A name that has several of a term's stand-ins earns the largest share, once.
            for (share, _), some in zip(shares, holders, strict=True):
                gains[rows.searchsorted(some)] = round(share * term.weight * _SCALE)
            for _, other in shares:
                gains[rows.searchsorted(self._rows_of(other)[0])] += self._refund(other)
            found = self._gains[key] = rows, gains
        return found

    def _refund(self, term: str) -> int:
        """What a name that requires `term` gets back when the phrase allows it."""
        return round(_UNSTATED_COST * self._asserted(term) * _SCALE)

    def _rows_of(self, term: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The names that require a term, and all that have it."""
        if (rows := self._rows.get(term)) is None:
            required = self._required.get(term, [])
            rows = np.array(required, np.intp), np.array(required + self._optional.get(term, []), np.intp)
            if len(rows[1]):
                self._rows[term] = rows
        return rows

    def _name(self, row: int) -> Name:
        if row not in self._names:
            code, text, required, optional, source = self._lines[row].split("\t")
            self._names[row] = Name(code, text, _split(required), _split(optional), source, self._priors[row])
        return self._names[row]

    @cached_property
    def _by_code(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, line in enumerate(self._lines):
            rows.setdefault(line.partition("\t")[0], []).append(row)
        return rows

    @cached_property
    def _sizes(self) -> Counter[int]:
        return Counter(chain.from_iterable(self._required.values()))

    @cached_property
    def _scores_if_silent(self) -> NDArray[np.int32]:
        scores = np.multiply(self._priors, _SCALE).round().astype(np.int32)
        for term, rows in self._required.items():
            scores[rows] -= self._refund(term)
        return scores


@lru_cache(maxsize=1 << 10)
def _split(listed: str) -> frozenset[str]:
    return frozenset(listed.split("|") if listed else ())


def _content(names: Iterable[Name]) -> dict[str, Any]:
    """Names stay as lines of text until they are candidates, so that 60,000 of them load quickly."""
    content: dict[str, Any] = {"names": [], "priors": [], "required": {}, "optional": {}}
    for row, name in enumerate(names):
        terms = {"required": sorted(name.required), "optional": sorted(name.optional - name.required)}
        cells = (name.code, " ".join(name.text.split()), *map("|".join, terms.values()), name.source)
        content["names"].append("\t".join(cells))
        content["priors"].append(name.prior)
        for kind, listed in terms.items():
            for term in listed:
                content[kind].setdefault(term, []).append(row)
    return content
