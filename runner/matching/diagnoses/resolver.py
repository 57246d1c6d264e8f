"""Choose a diagnosis's code: the name that fits its terms without contradicting them, then the leaf."""

import re
from collections.abc import Sequence
from functools import cache, cached_property

from runner.matching.advice import not_clinical
from runner.matching.diagnoses.binding import is_elsewhere, opposes
from runner.matching.diagnoses.drugs import drug_code, drug_words, with_drugs
from runner.matching.diagnoses.leaves import Leaves, without_seventh
from runner.matching.diagnoses.names import all_names, table_names
from runner.matching.diagnoses.reading import HISTORY, Reading, read, subject
from runner.matching.diagnoses.status import after_operation, as_history, body_mass_code
from runner.matching.diagnoses.wording import (
    TABLES,
    asserted_weight,
    clause_terms,
    is_condition,
    listed,
    normaliser,
    sites,
    stand_ins,
    stated_weight,
    stem,
    stems,
    terms,
    word_class,
    word_parts,
)
from runner.matching.index import Candidate, NameIndex, compare
from runner.matching.match import NO_MATCH, Match, Resolver
from runner.phrases.clauses import JOINS, Clause, read_clauses
from runner.phrases.normaliser import read_wordings
from runner.phrases.spelling import Speller
from runner.phrases.words import words

_CAPITALS = re.compile(r"\b([A-Z]{2,6})s?\b(?![- ]?(?:9|10|code))")
_CANDIDATES = 16
_MOST_LISTED = 4
_HARMLESS = 0.4
"""What a name may assert beyond the phrase: generic words, and ICD-10-CM's defaults."""
_LEAST_SHARE, _SHARE_WITHOUT_NOUN, _WHOLE = 0.2, 0.4, 0.9
"""Shares of the head's weight that a name accounts for."""
_MOST_IMPLIED = 2.5
"""What it may assert where the head is distinctive, and no name of another category fits nearly as well."""
_DISTINCTIVE, _RARE = 1.7, 12
"""A head is distinctive by its weight, or by having a condition that is in so few names."""
_RIVAL_MARGIN = 0.5


class DiagnosesResolver(Resolver):
    def match(self, phrase: str) -> Match:
        titled = self._by_title.get(phrase.lower().rstrip("."))
        if titled and not self.vocabulary.descendants(titled):
            return Match((titled,), "title", 1.0)
        if (code := body_mass_code(phrase)) and code in self.vocabulary.pool.titles:
            return Match((code,), "rule", 1.0)
        if not_clinical(phrase):
            return NO_MATCH
        found = self._mended(normaliser(abbreviated=True).tokens(_spelled_out(phrase)))
        match = self._match_tokens(found)
        if match.similarity < _WHOLE and (closed := self._closed_up(found)) != found:
            match = max(match, self._match_tokens(closed), key=lambda each: each.similarity)
        if not match.codes and (parts := [p for word in found for p in word_parts(word) or [word]]) != found:
            return self._match_tokens(parts)
        return match

    def _match_tokens(self, found: list[str]) -> Match:
        clauses = read_clauses(normaliser(abbreviated=True).rewrite(found), "diagnoses")
        if not clauses or clauses[0].negated or clauses[0].terms[0] in listed("instruction"):
            return NO_MATCH
        reading = read(clauses)
        best = self._best(reading)
        return self._listed(clauses, best) or self._resolve(reading, best, taken=clauses[0].link == "means")

    def _resolve(self, reading: Reading, best: Candidate | None, *, taken: bool = False) -> Match:
        """A name that says all that the phrase does, else a rule, else the name that fits best."""
        whole = best is not None and _accounts_for(best, reading.stated)
        if (taken or not whole) and (code := drug_code(reading, taken=taken)):
            return Match((self._leaves.with_seventh(code, reading),), "rule", 1.0)
        if not whole and (match := self._status(reading, best)):
            return match
        if best is None:
            return NO_MATCH
        exact = whole and best.unstated < _HARMLESS and best.name.source != "rule"
        code = self._leaves.choose(best.name, reading, stay=exact)
        method = best.name.source if exact or best.name.source == "rule" else "terms"
        return Match((code,), "title" if method == "inclusion" else method, best.similarity)

    def _best(self, reading: Reading) -> Candidate | None:
        """The best of the names that say what is wrong, and nothing against the phrase."""
        conditions = [term for term in reading.head if is_condition(term.text)]
        if not reading.named - word_class("inert", "qualifier", "noise", "analyte"):
            return None
        ranked = self._index.rank(reading.terms, _CANDIDATES)
        settled = ranked and _accounts_for(ranked[0], reading.stated)
        if not settled and (drugged := with_drugs(reading)) is not reading:
            reading, ranked = drugged, self._index.rank(drugged.terms, _CANDIDATES)
        if reading.describes:
            ranked = [compare(reading.terms_for(c.name.terms), c.name, asserted_weight) for c in ranked]
        if reading.comments:  # Comments must not crowd out the plain name.
            plain = self._index.rank(Reading(reading.head).terms, _CANDIDATES // 2)
            ranked += [compare(reading.terms_for(c.name.terms), c.name, asserted_weight) for c in plain]
            ranked.sort(key=lambda candidate: -round(candidate.score, 6))
        weight = sum(term.weight for term in reading.head)
        shares = [compare(reading.head, candidate.name).explained / weight for candidate in ranked]
        whole = [c for c in ranked if _covers(c, reading)]
        categories = {c.name.code[:3] for c in whole if c.score > whole[0].score - _RIVAL_MARGIN}
        distinctive = weight > _DISTINCTIVE or any(self._index.count(t.text) <= _RARE for t in conditions)
        for candidate, share in zip(ranked, shares, strict=True):
            known = candidate.name.terms
            implied = bool(conditions) and distinctive and candidate in whole and len(categories) == 1
            if candidate.unstated > (_MOST_IMPLIED if implied else _HARMLESS):
                continue
            if candidate.unstated <= _HARMLESS and reading.named <= known and subject(sorted(reading.named)):
                return candidate
            explained = {term.text for term in conditions if not known.isdisjoint(term.shares)}
            if conditions and is_condition(reading.noun):
                least = _LEAST_SHARE if reading.noun in explained else _SHARE_WITHOUT_NOUN
                fits = bool(explained) and share >= least and reading.noun not in word_class("care") - known
            else:
                fits = share >= _SHARE_WITHOUT_NOUN and bool(reading.named & word_class("ailment", "frame"))
                fits = fits and (
                    not reading.noun or not known.isdisjoint([reading.noun, *stand_ins(reading.noun)])
                )
            if fits and not self._contradicts(reading, candidate):
                return candidate
        return None

    def _contradicts(self, reading: Reading, candidate: Candidate) -> bool:
        name = candidate.name
        said = reading.stated.union(*(term.stand_ins for term in reading.terms))
        if opposes(reading, name.required) or (name.required - said) & word_class("verdict", "circumstance"):
            return True
        titles = self._leaves.titles(without_seventh(name.code))
        if sites().isdisjoint(titles[0].required):
            titles = self._leaves.titles(name.code[:3])
        return all(is_elsewhere(reading, title.required | name.terms) for title in titles)

    def _status(self, reading: Reading, best: Candidate | None) -> Match | None:
        """For a history or a past operation that no name spells out."""
        known = best.name.terms if best else frozenset()
        if best and best.name.code[0] == "Z" and _covers(best, reading):
            return None
        if reading.noun not in known and (code := after_operation(reading)):
            return Match((code,), "history", 1.0) if HISTORY in reading.named else NO_MATCH
        if HISTORY not in reading.named or (best and HISTORY in known and reading.noun in known):
            return None
        whose = "family" if reading.named.issuperset(terms("family")) else "personal"
        condition = reading.without(frozenset(terms("personal family history")))
        if not (found := self._best(condition)):
            return NO_MATCH
        own = self._leaves.choose(found.name, condition)
        code = as_history(own, whose)
        return Match((code,), "terms" if code == own else "history", found.similarity)

    def _listed(self, clauses: Sequence[Clause], best: Candidate | None) -> Match | None:
        """Several diagnoses on one line, where each has a name and no one name holds them all."""
        if not 1 < len(clauses) <= _MOST_LISTED:
            return None
        parts = [clause_terms(clause) for clause in clauses]
        if any(clause.link not in JOINS - {"or"} for clause in clauses[1:]):
            return None
        if not all(map(subject, parts)) or any(clause.negated for clause in clauses):
            return None
        # The tabular list's "anxiety depression" is one condition, and "anxiety and depression" is two.
        joins = best and (best.name.source != "inclusion" or re.search(" (?:and|with) ", best.name.text))
        if best and joins and all(subject(part) & best.name.terms for part in parts):
            return None
        # A history covers the whole list: "history of stroke and seizures".
        frame = [word for word in clauses[0].terms if word in ("history", "family")]
        readings = [read([Clause("head", terms=[*frame, *clause.terms])]) for clause in clauses]
        matches = [self._resolve(reading, self._best(reading)) for reading in readings]
        if (least := min(match.similarity for match in matches)) < (0.6 if frame else 0.75):
            return None
        return Match(tuple(dict.fromkeys(match.codes[0] for match in matches)), "list", least)

    def _mended(self, found: list[str]) -> list[str]:
        """Each unknown word corrected, or else read by its parts."""
        mended: list[str] = []
        for word in found:
            if len(word) < 6 or self._is_known(word):
                mended.append(word)
            else:
                corrected = self._speller.correct(word)
                mended += word_parts(word) or [corrected] if corrected == word else [corrected]
        return mended

    def _is_known(self, word: str) -> bool:
        term = stem(word)
        if not term or word in self._table_words or stated_weight(term) < 1 or stand_ins(term):
            return True
        return self._index.count(term) > 0 or term in drug_words()

    def _closed_up(self, found: list[str]) -> list[str]:
        """With split words joined: "sleep walking" becomes "sleepwalking"."""
        for at in range(len(found) - 1):
            joined = found[at] + found[at + 1]
            if len(stems(found[at : at + 2])) == 2 and len(joined) > 6 and self._index.count(stem(joined)):
                return [*found[:at], joined, *found[at + 2 :]]
        return found

    @cached_property
    def _index(self) -> NameIndex:
        pool = self.vocabulary.pool
        key = pool.checksum or self.vocabulary.checksum
        return NameIndex.cached("diagnoses", key, lambda: all_names(pool), asserted_weight)

    @cached_property
    def _leaves(self) -> Leaves:
        return Leaves(self.vocabulary)

    @cached_property
    def _table_words(self) -> set[str]:
        return normaliser(abbreviated=True).words

    @cached_property
    def _speller(self) -> Speller:
        pool = self.vocabulary.pool
        texts = [title for code, title in pool.titles.items() if len(code) < 8]
        texts += [*(name for names in pool.names.values() for name in names), *(n[1] for n in table_names())]
        return Speller({*words(" ".join(set(" ".join(texts).lower().split()))), *self._table_words})

    @cached_property
    def _by_title(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for code, title in self.vocabulary.pool.titles.items():
            if code.startswith(found.get(title := title.lower(), "")):  # A code wins over its category.
                found[title] = code
        return found


def _accounts_for(candidate: Candidate, stated: frozenset[str]) -> bool:
    return stated - word_class("noise") <= candidate.name.terms


def _covers(candidate: Candidate, reading: Reading) -> bool:
    """Whether a name has, or stands in for, all of the head but its qualifiers."""
    known = candidate.name.terms
    return all(
        term.text in known or not known.isdisjoint(term.stand_ins) for term in reading.head if term.finds
    )


def _spelled_out(phrase: str) -> str:
    """Some abbreviations are ordinary words unless they are in capitals: "AS", "CAP". "UTIs" is a plural."""
    if phrase.isupper() and " " in phrase:
        return phrase
    return _CAPITALS.sub(lambda found: _capitals().get(found[1], found[1]), phrase)


@cache
def _capitals() -> dict[str, str]:
    return {
        short: meaning for meaning, short in read_wordings(TABLES / "abbreviations.tsv") if short.isupper()
    }
