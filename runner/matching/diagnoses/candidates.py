"""Choose a phrase's name: the best that says what is wrong, and nothing against the phrase."""

from collections.abc import Iterable, Iterator

from runner.matching.diagnoses.binding import is_elsewhere, opposes
from runner.matching.diagnoses.drugs import with_drugs
from runner.matching.diagnoses.leaves import Leaves, without_seventh
from runner.matching.diagnoses.reading import Diagnosis, subject
from runner.matching.diagnoses.wording import asserted_weight, is_condition, sites, word_class
from runner.matching.index import Candidate, Name, NameIndex, compare, weigh

HARMLESS = 0.4
"""What any name may assert beyond the phrase: generic words, and ICD-10-CM's defaults."""

_MOST_IMPLIED = 2.5
"""What it may assert where the head is distinctive, and no name of another category fits nearly as well."""
_DISTINCTIVE, _RARE = 1.7, 12
"""A head is distinctive by its weight, or by having a condition that is in so few names.

Only that implies a site."""
_UNIQUE, _MOST = 3, 0.6
"""A word that is in so few names, as an eponym is, needs only this share of the head to be implied."""
_RIVAL_MARGIN = 0.5
_LEAST_SHARE, _LEAST_WITHOUT_NOUN = 0.2, 0.4
"""Shares of the head's weight that a name must account for."""
_CANDIDATES = 16


class Candidates:
    def __init__(self, index: NameIndex, leaves: Leaves) -> None:
        self._index = index
        self._leaves = leaves

    def best(self, diagnosis: Diagnosis) -> Candidate | None:
        if diagnosis.named <= word_class("inert", "qualifier", "noise", "analyte"):
            return None
        diagnosis = with_drugs(diagnosis)
        found = self._first_fit(diagnosis, diagnosis)
        if diagnosis.comments and not (found and covers(found.name, diagnosis)):
            # Names that fit the comments must not crowd out the head's own.
            plain = self._first_fit(diagnosis, Diagnosis(diagnosis.head))
            return plain if plain and (not found or plain.score > found.score) else found
        return found

    def _first_fit(self, diagnosis: Diagnosis, searched: Diagnosis) -> Candidate | None:
        for candidate in self._ranked(diagnosis, searched):
            harmless = candidate.unstated <= HARMLESS
            ours = candidate.name.source == "alias" and not candidate.unstated  # "Blood in urine"
            if harmless and diagnosis.named <= candidate.name.terms and (ours or subject(diagnosis.named)):
                return candidate
            if (
                (harmless or self._is_implied(candidate, diagnosis))
                and _names_the_condition(candidate.name, diagnosis)
                and not self._contradicts(candidate.name, diagnosis)
            ):
                return candidate
        return None

    def _ranked(self, diagnosis: Diagnosis, searched: Diagnosis) -> Iterable[Candidate]:
        names = self._index.best(searched.terms, _CANDIDATES)
        compared = (compare(diagnosis.terms_for(name.terms), name, asserted_weight) for name in names)
        return sorted(compared, key=lambda each: -round(each.score, 6)) if diagnosis.describes else compared

    def _is_implied(self, candidate: Candidate, diagnosis: Diagnosis) -> bool:
        """Whether what a name adds goes without saying: a spermatocele is of the epididymis."""
        if candidate.unstated > _MOST_IMPLIED:
            return False
        name = candidate.name
        shared = diagnosis.named & name.terms - word_class("inert")
        counts = [self._index.count(term) for term in shared if is_condition(term)]
        if not covers(name, diagnosis):
            return bool(counts) and min(counts) <= _UNIQUE and _share(name, diagnosis) >= _MOST
        rare = bool(counts) and min(counts) <= _RARE
        lengthy = bool(counts) and sum(term.weight for term in diagnosis.head) > _DISTINCTIVE
        if not rare and not (lengthy and sites().isdisjoint(name.required - diagnosis.allowed)):
            return False
        return all(rival.code[:3] == candidate.name.code[:3] for rival in self._rivals(candidate, diagnosis))

    def _rivals(self, candidate: Candidate, diagnosis: Diagnosis) -> Iterator[Name]:
        for rival in self._ranked(diagnosis, diagnosis):
            if rival.score <= candidate.score - _RIVAL_MARGIN:
                return
            if covers(rival.name, diagnosis):
                yield rival.name

    def _contradicts(self, name: Name, diagnosis: Diagnosis) -> bool:
        added = name.required - diagnosis.allowed
        if opposes(diagnosis, name.required) or added & word_class("verdict", "circumstance"):
            return True
        uninjured = name.code.startswith(("S", "T14")) and diagnosis.named & word_class("atraumatic")
        if uninjured or diagnosis.named & word_class("absent") - name.terms:
            return True
        if sites().isdisjoint(diagnosis.named):
            return False
        titles = self._leaves.titles(without_seventh(name.code))
        if sites().isdisjoint(titles[0].required):
            titles = self._leaves.titles(name.code[:3])
        return all(is_elsewhere(diagnosis, title.required | name.terms) for title in titles)


def covers(name: Name, diagnosis: Diagnosis) -> bool:
    """Whether a name has, or stands in for, all of the head but its qualifiers."""
    return all(not name.terms.isdisjoint(term.shares) for term in diagnosis.head if term.finds)


def _share(name: Name, diagnosis: Diagnosis) -> float:
    return weigh(diagnosis.head, frozenset(), name.terms, asserted_weight)[0] / sum(
        term.weight for term in diagnosis.head
    )


def _names_the_condition(name: Name, diagnosis: Diagnosis) -> bool:
    share = _share(name, diagnosis)
    explained = {term.text for term in diagnosis.head if not name.terms.isdisjoint(term.shares)}
    if not diagnosis.noun or not is_condition(diagnosis.noun):  # "Kidney disease", "low potassium"
        framed = bool(diagnosis.named & word_class("ailment", "frame"))
        return framed and share >= _LEAST_WITHOUT_NOUN and (not diagnosis.noun or diagnosis.noun in explained)
    if diagnosis.noun in explained:
        return share >= (_LEAST_WITHOUT_NOUN if diagnosis.noun in word_class("vague") else _LEAST_SHARE)
    return (
        share >= _LEAST_WITHOUT_NOUN
        and any(map(is_condition, explained))
        and diagnosis.noun not in word_class("care")
    )
