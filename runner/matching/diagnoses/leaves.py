"""From a named condition to its billable code: side, acuity, stage, complication and seventh character."""

from functools import cache

from runner.codes import Vocabulary
from runner.matching.diagnoses.binding import opposes
from runner.matching.diagnoses.names import read_name
from runner.matching.diagnoses.reading import Diagnosis
from runner.matching.diagnoses.wording import NEGATED, asserted_weight, sites, stems, word_class
from runner.matching.index import Name, weigh

# Categories that divide one condition, so that a detail can move a phrase from one to another.
_FAMILIES = (("E11", "E10", "E13", "E09", "E08"), ("F32", "F33"), ("M10", "M1A"))
_PAIRED = frozenset(stems(["ear", "eye"]))
_LEAST_GAIN = 0.16
_STAY_BONUS = 0.12
_LOST_COST = 0.5
_DENIED_COST = 0.1
_UNSPECIFIED_BONUS = 0.04
_DOUBT = 0.95
"""A leaf that asserts this much beyond the phrase, a site or a condition, is a guess."""


class Leaves:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._titles = vocabulary.pool.titles
        self._below: dict[str, list[Name]] = {}
        self._by_code: dict[str, list[Name]] = {}

    def choose(self, anchor: Name, diagnosis: Diagnosis, *, stay: bool = False) -> str:
        """The code near `anchor` that accounts for most of the phrase and asserts least beyond it.

        With `stay`, only the anchor's own subdivisions are considered. If the best is a guess, or opposes the
        phrase, the result is the category or subcategory above it.
        """
        code = without_seventh(anchor.code)
        if stay and code != anchor.code and anchor.source == "alias":
            return anchor.code
        # An alias can imply more than it says: "HFrEF" is systolic. A neighbour must keep that.
        # A site that the title leaves open, as in "unspecified ear", is no guess when a neighbour names it.
        titles = self.titles(code)
        meant = frozenset[str]().union(*(name.required | name.optional & _PAIRED for name in titles))
        implied = sorted(
            meant - diagnosis.stated - (diagnosis.allowed & sites()) - word_class("default") - _PAIRED
        )
        already = anchor.terms | meant
        # A heading's words, said in full, are no reason to prefer one of its leaves.
        heading = stay and anchor.source == "title" and anchor.terms <= diagnosis.stated

        def fit(required: frozenset[str], known: frozenset[str]) -> tuple[float, float]:
            return weigh(diagnosis.terms_for(known), required, known | required, asserted_weight)

        def score(leaf: Name) -> float:
            kept = anchor.terms if leaf.code == code or heading else anchor.terms - meant
            explained, unstated = fit(leaf.required - meant - anchor.required, leaf.terms | kept)
            value = explained - unstated + _UNSPECIFIED_BONUS * leaf.text.lower().count("unspecified")
            value -= _DENIED_COST * sum(NEGATED + term in leaf.optional for term in diagnosis.stated - meant)
            lost = sum(asserted_weight(term) for term in implied if term not in leaf.terms)
            return round(value + (_STAY_BONUS if leaf.code.startswith(code) else -_LOST_COST * lost), 6)

        family = next((group for group in _FAMILIES if code[:3] in group), (code[:3],))
        further = (
            [] if stay else [t for t in diagnosis.terms if t.weight > _LEAST_GAIN and t.text not in already]
        )
        details = {other for term in further for other in term.shares} - already
        to_beat = fit(frozenset(), already)[0] + _LEAST_GAIN if details else 0
        near = list(self._leaves(code))
        for category in family if details else ():
            near += [
                leaf
                for leaf in self._leaves(category)
                if not details.isdisjoint(leaf.terms)
                and not leaf.code.startswith(code)
                and (found := fit(leaf.required - already, leaf.terms | already))[0] > to_beat
                and found[1] < _DOUBT
            ]
        if not near:
            return anchor.code
        best = max(near, key=score) if len(near) > 1 else near[0]
        common = best.required.intersection(*[leaf.required for leaf in near]) if near[1:] else frozenset()
        if fit(best.required - already - common, best.terms)[1] >= _DOUBT:
            return code
        if not stay and (agreed := self._agreed(best.code, diagnosis, anchor)) != best.code:
            return agreed
        return self.with_seventh(best.code, diagnosis)

    def titles(self, code: str) -> list[Name]:
        """The readings of a code's title."""
        if code not in self._by_code:
            title = self._titles.get(code, "")
            self._by_code[code] = read_name(code, title, "title") or [Name(code, title, frozenset())]
        return self._by_code[code]

    def with_seventh(self, code: str, diagnosis: Diagnosis) -> str:
        """Where the phrase is silent, this is the initial encounter, or the character that asserts least."""

        def score(longer: str) -> float:
            ending = self._titles[longer].removeprefix(self._titles.get(code, ""))
            name = _read_ending(ending)
            explained, unstated = weigh(
                diagnosis.terms_for(name.terms), name.required, name.terms, asserted_weight
            )
            usual = longer[-1] in "A0" or "routine" in ending or ending.endswith("type I or II")
            return round(4 * explained - min(unstated, 0.5) + 0.2 * usual, 6)

        stem = (code if "." in code else f"{code}.").ljust(7, "X")
        return max(self._vocabulary.descendants(stem), key=score, default=code)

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
            codes = [code for code in (top, *self._vocabulary.descendants(top)) if code in self._titles]
            ends = {
                without_seventh(code)
                for code, following in zip(codes, [*codes[1:], ""], strict=False)
                if not following.startswith(code)
            }
            self._below[top] = [
                Name(code, name.text, name.required, name.optional | more) if more else name
                for code in sorted(ends & self._titles.keys())
                for more in [self._inherited(code)]
                for name in self.titles(code)
            ]
        return self._below[top]

    def _inherited(self, code: str) -> frozenset[str]:
        """What a code's subcategory says of it: a popliteal vein is one of the deep veins of the leg."""
        title = self._titles.get(code[:5], "")
        if len(code) <= 5 or " and " in title.replace("embolism and", "") or " or " in title:
            return frozenset()
        return frozenset[str]().union(*(name.required for name in self.titles(code[:5])))


@cache
def _read_ending(ending: str) -> Name:
    """What a seventh character adds to a title."""
    return next(iter(read_name("S", ending, "title")), Name("S", ending, frozenset()))


def without_seventh(code: str) -> str:
    return code[:7].rstrip("X").rstrip(".") if len(code) == 8 else code
