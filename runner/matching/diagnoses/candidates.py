"""Choose a phrase's name: the best that says what is wrong, and nothing against the phrase."""

from collections.abc import Iterable, Iterator

from runner.matching.diagnoses.binding import is_elsewhere, opposes
from runner.matching.diagnoses.drugs import with_drugs
from runner.matching.diagnoses.leaves import Leaves, without_seventh
from runner.matching.diagnoses.reading import Reading, subject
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

    def best(self, reading: Reading) -> Candidate | None:
        if reading.named <= word_class("inert", "qualifier", "noise", "analyte"):
            return None
        reading = with_drugs(reading)
        found = self._first_fit(reading, reading)
        if reading.comments and not (found and covers(found.name, reading)):
            # Names that fit the comments must not crowd out the head's own.
            plain = self._first_fit(reading, Reading(reading.head))
            return plain if plain and (not found or plain.score > found.score) else found
        return found

    def _first_fit(self, reading: Reading, searched: Reading) -> Candidate | None:
        for candidate in self._ranked(reading, searched):
            harmless = candidate.unstated <= HARMLESS
            ours = candidate.name.source == "alias" and not candidate.unstated  # "Blood in urine"
            if harmless and reading.named <= candidate.name.terms and (ours or subject(reading.named)):
                return candidate
            if (
                (harmless or self._is_implied(candidate, reading))
                and _names_the_condition(candidate.name, reading)
                and not self._contradicts(candidate.name, reading)
            ):
                return candidate
        return None

    def _ranked(self, reading: Reading, searched: Reading) -> Iterable[Candidate]:
        names = self._index.best(searched.terms, _CANDIDATES)
        compared = (compare(reading.terms_for(name.terms), name, asserted_weight) for name in names)
        return sorted(compared, key=lambda each: -round(each.score, 6)) if reading.describes else compared

    def _is_implied(self, candidate: Candidate, reading: Reading) -> bool:
        """Whether what a name adds goes without saying: a spermatocele is of the epididymis."""
        if candidate.unstated > _MOST_IMPLIED:
            return False
        name = candidate.name
        shared = reading.named & name.terms - word_class("inert")
        counts = [self._index.count(term) for term in shared if is_condition(term)]
        if not covers(name, reading):
            return bool(counts) and min(counts) <= _UNIQUE and _share(name, reading) >= _MOST
        rare = bool(counts) and min(counts) <= _RARE
        lengthy = bool(counts) and sum(term.weight for term in reading.head) > _DISTINCTIVE
        if not rare and not (lengthy and sites().isdisjoint(name.required - reading.allowed)):
            return False
        return all(rival.code[:3] == candidate.name.code[:3] for rival in self._rivals(candidate, reading))

    def _rivals(self, candidate: Candidate, reading: Reading) -> Iterator[Name]:
        for rival in self._ranked(reading, reading):
            if rival.score <= candidate.score - _RIVAL_MARGIN:
                return
            if covers(rival.name, reading):
                yield rival.name

    def _contradicts(self, name: Name, reading: Reading) -> bool:
        added = name.required - reading.allowed
        if opposes(reading, name.required) or added & word_class("verdict", "circumstance"):
            return True
        uninjured = name.code.startswith(("S", "T14")) and reading.named & word_class("atraumatic")
        if uninjured or reading.named & word_class("absent") - name.terms:
            return True
        if sites().isdisjoint(reading.named):
            return False
        titles = self._leaves.titles(without_seventh(name.code))
        if sites().isdisjoint(titles[0].required):
            titles = self._leaves.titles(name.code[:3])
        return all(is_elsewhere(reading, title.required | name.terms) for title in titles)


def covers(name: Name, reading: Reading) -> bool:
    """Whether a name has, or stands in for, all of the head but its qualifiers."""
    return all(not name.terms.isdisjoint(term.shares) for term in reading.head if term.finds)


def _share(name: Name, reading: Reading) -> float:
    return weigh(reading.head, frozenset(), name.terms, asserted_weight)[0] / sum(
        term.weight for term in reading.head
    )


def _names_the_condition(name: Name, reading: Reading) -> bool:
    share = _share(name, reading)
    explained = {term.text for term in reading.head if not name.terms.isdisjoint(term.shares)}
    if not reading.noun or not is_condition(reading.noun):  # "Kidney disease", "low potassium"
        framed = bool(reading.named & word_class("ailment", "frame"))
        return framed and share >= _LEAST_WITHOUT_NOUN and (not reading.noun or reading.noun in explained)
    if reading.noun in explained:
        return share >= (_LEAST_WITHOUT_NOUN if reading.noun in word_class("vague") else _LEAST_SHARE)
    return (
        share >= _LEAST_WITHOUT_NOUN
        and any(map(is_condition, explained))
        and reading.noun not in word_class("care")
    )
