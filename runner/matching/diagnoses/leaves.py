"""From a named condition to its billable code: side, acuity, stage, complication and seventh character."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

from runner.codes import Vocabulary
from runner.matching.diagnoses.binding import opposes
from runner.matching.diagnoses.names import read_name
from runner.matching.diagnoses.reading import Diagnosis
from runner.matching.diagnoses.wording import NEGATED, asserted_weight, sites, stems, word_class
from runner.matching.index import Name, NameIndex

# Categories that divide one condition, so that a detail can move a phrase from one to another.
_FAMILIES = (("E11", "E10", "E13", "E09", "E08"), ("F32", "F33"), ("M10", "M1A"))
_FAMILY = {category: family for family in _FAMILIES for category in family}
_PAIRED = frozenset(stems(["ear", "eye"]))
_LEAST_GAIN = 0.16
_STAY_BONUS = 0.12
_LOST_COST = 0.5
_DENIED_COST = 0.1
_UNSPECIFIED_BONUS = 0.04
_DOUBT = 0.95
"""A leaf that asserts this much beyond the phrase, a site or a condition, is a guess."""


class Leaves:
    def __init__(self, vocabulary: Vocabulary, index: NameIndex) -> None:
        self._index = index
        self._vocabulary = vocabulary
        self._titles = vocabulary.pool.titles
        self._below: dict[str, list[Name]] = {}
        self._by_code: dict[str, list[Name]] = {}
        self._meant = cache(self._read_meant)
        self._inherited = cache(self._read_inherited)

    def choose(self, anchor: Name, diagnosis: Diagnosis, *, stay: bool = False) -> str:
        """The code near `anchor` that accounts for most of the phrase and asserts least beyond it.

        With `stay`, only the anchor's own subdivisions are considered. If the best is a guess, or opposes the
        phrase, the result is the category or subcategory above it.
        """
        code = without_seventh(anchor.code)
        if stay and code != anchor.code and anchor.source == "alias":
            return anchor.code
        meant = self._meant(code)
        already = anchor.terms | meant
        near = self._leaves(code) if stay else self._leaves(code) + self._neighbours(code, already, diagnosis)
        if not near:
            return anchor.code
        best, added = near[0], near[0].required - already
        if len(near) > 1:
            best = max(near, key=_scorer(anchor, meant, diagnosis, stay=stay))
            added = best.required - already - frozenset.intersection(*[leaf.required for leaf in near])
        if added and diagnosis.weigh(added, best.terms)[1] >= _DOUBT:
            return code
        if not stay and (agreed := self._agreed(best.code, diagnosis, anchor)) != best.code:
            return agreed
        return self.with_seventh(best.code, diagnosis)

    def titles(self, code: str) -> list[Name]:
        """The readings of a code's title."""
        if code not in self._by_code:
            title = self._titles.get(code, "")
            names = self._index.names_of(code, "title") or read_name(code, title, "title")
            self._by_code[code] = names or [Name(code, title, frozenset())]
        return self._by_code[code]

    def with_seventh(self, code: str, diagnosis: Diagnosis) -> str:
        """Where the phrase is silent, this is the initial encounter, or the character that asserts least."""

        def score(longer: str) -> float:
            ending = self._titles[longer].removeprefix(self._titles.get(code, ""))
            name = _read_ending(ending)
            explained, unstated = diagnosis.weigh(name.required, name.terms)
            usual = longer[-1] in "A0" or "routine" in ending or ending.endswith("type I or II")
            return round(4 * explained - min(unstated, 0.5) + 0.2 * usual, 6)

        stem = (code if "." in code else f"{code}.").ljust(7, "X")
        return max(self._vocabulary.descendants(stem), key=score, default=code)

    def _read_meant(self, code: str) -> frozenset[str]:
        """What a code's title says. An alias can imply more than its words do: "HFrEF" is systolic.

        A site that the title leaves open, as in "unspecified ear", is no guess when a neighbour names it.
        """
        return frozenset[str]().union(
            *(name.required | name.optional & _PAIRED for name in self.titles(code))
        )

    def _neighbours(self, code: str, already: frozenset[str], diagnosis: Diagnosis) -> list[Name]:
        """The other leaves of a code's family that account for more than the terms `already` do."""
        further = [t.shares for t in diagnosis.terms if t.weight > _LEAST_GAIN and t.text not in already]
        if not (details := set[str]().union(*further) - already):
            return []
        detailed = [
            leaf
            for category in _FAMILY.get(code[:3], (code[:3],))
            for leaf in self._leaves(category)
            if not details.isdisjoint(leaf.terms) and not leaf.code.startswith(code)
        ]
        to_beat = diagnosis.weigh(frozenset(), already)[0] + _LEAST_GAIN if detailed else 0
        fits = ((leaf, *diagnosis.weigh(leaf.required - already, leaf.terms | already)) for leaf in detailed)
        return [leaf for leaf, explained, unstated in fits if explained > to_beat and unstated < _DOUBT]

    def _agreed(self, code: str, diagnosis: Diagnosis, anchor: Name) -> str:
        """`code`, or the nearest above it whose title does not oppose the phrase."""
        for above in (code[:end] for end in range(len(code), 2, -1) if code[:end] in self._titles):
            if not all(
                opposes(diagnosis, name.required | anchor.terms & diagnosis.own)
                for name in self.titles(above)
            ):
                return above
        return code

    def _leaves(self, top: str) -> list[Name]:
        """The codes at or below `top` that have no subdivision but a seventh character."""
        if top not in self._below:
            codes = [top, *(code for code in self._vocabulary.descendants(top) if len(code) < 8), ""]
            ends = [code for code, following in pairwise(codes) if not following.startswith(code)]
            if ends != [top]:
                self._below[top] = [leaf for code in ends for leaf in self._leaves(code)]
            else:
                more = self._inherited(top[:5]) if len(top) > 5 else frozenset()
                self._below[top] = [
                    name if more <= name.terms else Name(top, name.text, name.required, name.optional | more)
                    for name in self.titles(top)
                    if top in self._titles
                ]
        return self._below[top]

    def _read_inherited(self, subcategory: str) -> frozenset[str]:
        """What a subcategory says of its codes: a popliteal vein is one of the deep veins of the leg."""
        title = self._titles.get(subcategory, "")
        if " and " in title.replace("embolism and", "") or " or " in title:
            return frozenset()
        return frozenset[str]().union(*(name.required for name in self.titles(subcategory)))


def _scorer(
    anchor: Name, meant: frozenset[str], diagnosis: Diagnosis, *, stay: bool
) -> Callable[[Name], float]:
    """How well a leaf fits. A neighbour must keep what the anchor's title, `meant`, implies."""
    code, said = without_seventh(anchor.code), meant | anchor.required
    implied = sorted(
        meant - diagnosis.stated - (diagnosis.allowed & sites()) - word_class("default") - _PAIRED
    )
    denied = {NEGATED + term for term in diagnosis.stated - meant}
    # A heading's words, said in full, are no reason to prefer one of its leaves.
    heading = stay and anchor.source == "title" and anchor.terms <= diagnosis.stated
    kept = anchor.terms if heading else anchor.terms - meant

    def score(leaf: Name) -> float:
        known = leaf.terms | (anchor.terms if leaf.code == code else kept)
        explained, unstated = diagnosis.weigh(leaf.required - said, known)
        value = explained - unstated + _UNSPECIFIED_BONUS * leaf.text.lower().count("unspecified")
        value -= _DENIED_COST * len(denied & leaf.optional)
        if leaf.code.startswith(code):
            return round(value + _STAY_BONUS, 6)
        return round(value - _LOST_COST * sum(asserted_weight(t) for t in implied if t not in leaf.terms), 6)

    return score


@cache
def _read_ending(ending: str) -> Name:
    """What a seventh character adds to a title."""
    return next(iter(read_name("S", ending, "title")), Name("S", ending, frozenset()))


def without_seventh(code: str) -> str:
    return code[:7].rstrip("X").rstrip(".") if len(code) == 8 else code
