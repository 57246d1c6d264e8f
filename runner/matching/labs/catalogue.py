"""Find the test or the panel that some terms name."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from runner.codes.pool import Pool
from runner.matching.index import Name, NameIndex
from runner.matching.labs.names import LabName, known_entries, panel_entries, pool_entries
from runner.matching.labs.terms import LabTerms, addable_terms, kind, read, role
from runner.matching.match import OUTSIDE, PANEL, UNRECORDED, Match, similarity

_MOST_COST = 0.65
"""Of the words that an order leaves out of a name or adds to it. Any word that has no cost rules it out."""
_MISSING_FACET, _OPPOSITE_FACET, _UNCOMMON = 0.08, 0.1, 0.03


@dataclass(frozen=True, slots=True)
class Fit:
    entry: LabName
    cost: float
    """Of the differences in analyte and specimen."""
    penalty: float
    """The cost of the differences that only choose among forms of one test."""
    similarity: float


class Entries:
    def __init__(self, entries: Iterable[LabName]) -> None:
        self._entries = list(entries)
        analytes = (entry.name.analyte for entry in self._entries)
        self.index = NameIndex.of(
            Name(str(row), "", analyte.difference(role("omissible")) or analyte, analyte)
            for row, analyte in enumerate(analytes)
        )
        self._usable = self.index.terms | addable_terms()

    def fits(self, asked: LabTerms) -> list[Fit]:
        """The best first."""
        if not self._usable.issuperset(asked.analyte):
            return []
        fits = (_fit(asked, self._entries[int(name.code)]) for name in self.index.within(asked.analyte))
        return sorted(filter(None, fits), key=lambda fit: fit.cost + fit.penalty)


@cache
def known_tests() -> Entries:
    return Entries(known_entries())


class Catalogue:
    def __init__(self, pool: Pool) -> None:
        self.entries = Entries([*panel_entries(), *pool_entries(pool)])
        self.find = lru_cache(maxsize=4096)(self._find)

    def _find(self, asked: LabTerms, panels: bool = True) -> Match | None:
        """None if it names nothing that we know. A match has no codes if the pool lacks what it names."""
        fits = [fit for fit in self.entries.fits(asked) if panels or not fit.entry.members]
        if fits and (panel := fits[0].entry).members:
            members = (self.member(name, panel.name.specimen) for name in panel.members)
            if (tests := joined(members)) and tests.codes:
                return replace(tests, method=PANEL, similarity=fits[0].similarity)
            fits = [fit for fit in fits if not fit.entry.members]
            return _test(asked, fits) if fits else _lacking(asked, [])
        if fits and (asked.specimen or fits[0].entry.name.specimen in ("blood", "any")):
            return _test(asked, fits)
        # With no specimen named, a test that is done on blood is not the pool's test of urine.
        known = known_tests().fits(asked)
        if fits and not any(
            fit.entry.name.specimen == "blood" and fit.cost <= fits[0].cost for fit in known[:1]
        ):
            return _test(asked, fits)
        return _lacking(asked, known) if known or _is_unrecorded(asked) else None

    def member(self, name: str, specimen: str) -> Match | None:
        asked = read(name)
        return self.find(replace(asked, specimen=asked.specimen or specimen.replace("any", "")), False)


def joined(matches: Iterable[Match | None]) -> Match | None:
    """Several tests as one match. Those that the pool lacks count only if it lacks them all."""
    found = [match for match in matches if match]
    coded = [match for match in found if match.codes]
    codes = tuple(dict.fromkeys(code for match in coded for code in match.codes))
    if not coded or codes == coded[0].codes:
        return next(iter(coded or found), None)
    related = dict.fromkeys(code for match in coded for code in match.related if code not in codes)
    method = PANEL if any(match.method == PANEL for match in coded) else "list"
    return Match(codes, method, min(match.similarity for match in coded), tuple(related))


def _test(asked: LabTerms, fits: list[Fit]) -> Match:
    best = fits[0].entry
    siblings = (
        fit.entry.code
        for fit in fits
        if fit.entry.code not in ("", best.code)
        and (fit.entry.name.analyte, fit.entry.name.specimen) == (best.name.analyte, best.name.specimen)
        and not _opposed(asked.facets, fit.entry.name.facets)
    )
    method = "terms" if fits[0].cost else "alias"
    return Match((best.code,), method, fits[0].similarity, tuple(dict.fromkeys(siblings)))


def _lacking(asked: LabTerms, known: list[Fit]) -> Match:
    codes = dict.fromkeys(fit.entry.code for fit in known)
    unrecorded = _is_unrecorded(asked) or any(_is_unrecorded(fit.entry.name) for fit in known[:1])
    return Match((), UNRECORDED if unrecorded else OUTSIDE, 0.0, tuple(codes))


def _is_unrecorded(name: LabTerms) -> bool:
    return not name.analyte.isdisjoint(role("unrecorded"))


def _fit(asked: LabTerms, entry: LabName) -> Fit | None:
    name = entry.name
    addable = role("addable") | role("addable to a panel" if entry.members else "addable to a test")
    for term in sorted(name.analyte):
        addable |= role(f"addable to {term}")
    added = sum(addable.get(term, 1.0) for term in sorted(asked.analyte - name.analyte))
    omitted = sum(role("omissible")[term] for term in sorted(name.analyte - asked.analyte - entry.implied))
    omitted += _specimen_cost(asked, name)
    if not entry.members and _is_another_measure(asked.facets - name.facets, name.facets):
        return None
    if "~ratio" in name.facets - asked.facets:
        omitted += role("omissible")["~ratio"]
    if added + omitted > _MOST_COST or _opposed(asked.analyte, name.analyte):
        return None
    shared = len(asked.analyte & name.analyte)
    return Fit(entry, added + omitted, _penalty(asked, entry), similarity(shared, shared + added, omitted))


def _is_another_measure(lacking: frozenset[str], facets: frozenset[str]) -> bool:
    """A ratio, a day's excretion or a percentage is no other method of measuring an amount."""
    return (
        "~day" in lacking
        or ("~ratio" in lacking and "~percent" not in facets)
        or ("~percent" in lacking and "~count" in facets)
    )


def _opposed(asked: frozenset[str], name: frozenset[str]) -> bool:
    """Whether each has a qualifier that the other lacks, and these are of one kind: antigen and antibody."""
    return any({kind(term) for term in asked - name} & {kind(term) for term in name - asked})


def _specimen_cost(asked: LabTerms, name: LabTerms) -> float:
    if asked.specimen == name.specimen:
        return 0.0
    if not asked.specimen:
        if name.analyte.issubset(role("needs specimen")) and name.specimen != "blood":
            return 1.0
        return role("assumed specimen").get(name.specimen, 0.25)
    if name.specimen == "any":
        return 0.25
    return role("body fluid").get(asked.specimen, 1.0) if name.specimen == "fluid" else 1.0


def _penalty(asked: LabTerms, entry: LabName) -> float:
    cost = _MISSING_FACET * len(asked.facets - entry.name.facets)
    cost += _OPPOSITE_FACET * _opposed(asked.facets, entry.name.facets)
    if entry.routine is None or not entry.reported:
        cost += sum(role("unusual").get(facet, 0.0) for facet in sorted(entry.name.facets - asked.facets))
    return cost + (_UNCOMMON if entry.routine is None else entry.routine * 1e-6)
