"""The candidate index: every task's names, found and ranked by the terms that they share with a phrase."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.digest import digest
from runner.files import derived
from runner.folders import home
from runner.matching.match import similarity
from runner.matching.version import version

_UNSTATED_COST = 0.9
"""Just under 1, so that a name which adds one word and explains one more is preferred."""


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
        object.__setattr__(self, "terms", self.required | self.optional)


@dataclass(frozen=True, slots=True)
class Term:
    """A term of a phrase."""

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


@dataclass(frozen=True, slots=True)
class Candidate:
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
    explained, stated, known, lacking = 0.0, 0.0, name.terms, set(name.required)
    for term in terms:
        stated += term.weight
        if not known.isdisjoint(shares := term.shares):
            lacking.difference_update(shares)
            share = 1.0 if term.text in known else max(shares[other] for other in shares if other in known)
            explained += term.weight * share
    unstated = sum(map(asserted, sorted(lacking)))
    return Candidate(name, explained, unstated, similarity(explained, stated, unstated))


class NameIndex:
    """Ties go to the earlier name."""

    def __init__(self, content: Mapping[str, Any], asserted: Callable[[str], float] = _one) -> None:
        """Make one with `of` or `cached`."""
        self._lines: list[str] = content["names"]
        self._required: dict[str, list[int]] = content["required"]
        self._optional: dict[str, list[int]] = content["optional"]
        self._priors = np.array(content["priors"])
        self._asserted = asserted
        self._names: dict[int, Name] = {}
        self._rows: dict[str, tuple[NDArray[np.intp], NDArray[np.intp]]] = {}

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

    def within(self, terms: Collection[str]) -> list[Name]:
        """The names whose required terms are all among `terms`, in order."""
        held = np.zeros(len(self._lines), np.int16)
        for term in set(terms):
            held[self._rows_of(term)[0]] += 1
        return [self._name(row) for row in np.flatnonzero((held == self._sizes) & (held > 0)).tolist()]

    def rank(self, terms: Sequence[Term], limit: int) -> list[Candidate]:
        """Up to `limit` names, by `Candidate.score`, among those that share a term that `finds`."""
        return [compare(terms, name, self._asserted) for name in self.best(terms, limit)]

    def best(self, terms: Sequence[Term], limit: int) -> Iterator[Name]:
        """The names of `rank`, each read only when it is asked for."""
        scores, found = self._scores_if_silent.copy(), np.zeros(len(self._lines), bool)
        for allowed in sorted({other for term in terms for other in term.shares} & self._required.keys()):
            scores[self._rows_of(allowed)[0]] += _UNSTATED_COST * self._asserted(allowed)
        for term in terms:
            # A name that has several of a term's stand-ins earns the largest share, once.
            shares = sorted((share, other) for other, share in term.shares.items() if other in self.terms)
            holders = [(self._rows_of(other)[1], share * term.weight) for share, other in shares]
            for rows, raised in [(rows, scores[rows] + gain) for rows, gain in holders]:
                scores[rows] = raised
                if term.finds:
                    found[rows] = True
        rows = found.nonzero()[0]
        costs = -scores[rows].round(6)
        if len(rows) > limit:
            close = costs <= np.partition(costs, limit - 1)[limit - 1]
            rows, costs = rows[close], costs[close]
        return map(self._name, rows[costs.argsort(kind="stable")[:limit]].tolist())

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
            terms = (frozenset(filter(None, listed.split("|"))) for listed in (required, optional))
            self._names[row] = Name(code, text, next(terms), next(terms), source, float(self._priors[row]))
        return self._names[row]

    @cached_property
    def _sizes(self) -> NDArray[np.float64]:
        return self._sum_required(_one)

    @cached_property
    def _scores_if_silent(self) -> NDArray[np.float64]:
        return np.asarray(self._priors - _UNSTATED_COST * self._sum_required(self._asserted))

    def _sum_required(self, weight: Callable[[str], float]) -> NDArray[np.float64]:
        sums = np.zeros(len(self._lines))
        for term, rows in self._required.items():
            sums[rows] += weight(term)
        return sums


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
