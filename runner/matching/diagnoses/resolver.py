"""Choose a diagnosis's code: the name that fits its terms without contradicting them, then the leaf."""

import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

from runner.codes import Vocabulary
from runner.matching.advice import not_clinical
from runner.matching.diagnoses.candidates import HARMLESS, Candidates, covers
from runner.matching.diagnoses.drugs import drug_code, drug_words
from runner.matching.diagnoses.leaves import Leaves
from runner.matching.diagnoses.names import all_names, table_names
from runner.matching.diagnoses.reading import HISTORY, Diagnosis, read, subject
from runner.matching.diagnoses.status import after_operation, body_mass_code, gestation_code, in_setting
from runner.matching.diagnoses.wording import (
    TABLES,
    asserted_weight,
    clause_terms,
    listed,
    normaliser,
    stand_ins,
    stated_weight,
    stem,
    stems,
    word_class,
    word_parts,
)
from runner.matching.embedder import Embedder
from runner.matching.index import Candidate, NameIndex
from runner.matching.match import NO_MATCH, Match, Resolver
from runner.phrases.clauses import JOINS, Clause, read_clauses
from runner.phrases.normaliser import read_wordings
from runner.phrases.spelling import Speller
from runner.phrases.words import words

_CAPITALS = re.compile(r"\b([A-Z]{2,6})s?\b(?![- ]?(?:9|10|code))")
_MOST_LISTED = 4
_GOOD_FIT = 0.75
"""A similarity that needs no second reading, and that each diagnosis of a list must reach."""


class DiagnosesResolver(Resolver):
    def __init__(self, vocabulary: Vocabulary, embedder: Embedder) -> None:
        super().__init__(vocabulary, embedder)
        self._mended = lru_cache(maxsize=1 << 14)(self._mend)

    def match(self, phrase: str) -> Match:
        titled = self._by_title.get(phrase.lower().rstrip("."))
        if titled and not self.vocabulary.descendants(titled):
            return Match((titled,), "title", 1.0)
        if (code := body_mass_code(phrase) or gestation_code(phrase)) and code in self.vocabulary.pool.titles:
            return Match((code,), "rule", 1.0)
        if not_clinical(phrase := _spelled_out(phrase)):
            return NO_MATCH
        found = [
            word for token in normaliser(abbreviated=True).tokens(phrase) for word in self._mended(token)
        ]
        match = self._match_tokens(found)
        if match.similarity < _GOOD_FIT and (closed := self._closed_up(found)) != found:
            match = max(match, self._match_tokens(closed), key=lambda each: each.similarity)
        if not match.codes and (parts := [p for word in found for p in word_parts(word) or [word]]) != found:
            match = self._match_tokens(parts)
        return Match((titled,), "title", 1.0) if titled and not match.codes else match

    def _match_tokens(self, found: list[str]) -> Match:
        clauses = read_clauses(normaliser(abbreviated=True).rewrite(found), "diagnoses")
        if not clauses or clauses[0].negated or clauses[0].terms[0] in listed("instruction"):
            return NO_MATCH
        diagnosis = read(clauses)
        best = self._candidates.best(diagnosis)
        return self._listed(clauses, best) or self._resolve(diagnosis, best, taken=clauses[0].link == "means")

    def _resolve(self, diagnosis: Diagnosis, best: Candidate | None, *, taken: bool = False) -> Match:
        """A name that says all that the phrase does, else a rule, else the name that fits best."""
        whole = best is not None and diagnosis.stated - word_class("noise") <= best.name.terms
        if (taken or not whole) and (code := drug_code(diagnosis, taken=taken)):
            return Match((self._leaves.with_seventh(code, diagnosis),), "rule", 1.0)
        if not whole and (match := self._status(diagnosis, best)):
            return match
        if best is None:
            return NO_MATCH
        exact = whole and best.unstated < HARMLESS and best.name.source != "rule"
        code = self._leaves.choose(best.name, diagnosis, stay=exact)
        if (
            stem("pregnancy") in diagnosis.named - best.name.terms
            and (obstetric := in_setting(code, "pregnancy")) != code
        ):
            return Match((obstetric,), "rule", best.similarity)
        method = best.name.source if exact or best.name.source == "rule" else "terms"
        return Match((code,), "title" if method == "inclusion" else method, best.similarity)

    def _status(self, diagnosis: Diagnosis, best: Candidate | None) -> Match | None:
        """For a history or a past operation that no name spells out."""
        known = best.name.terms if best else frozenset()
        if best and best.name.code[0] == "Z" and covers(best.name, diagnosis):
            return None
        if diagnosis.noun not in known and (code := after_operation(diagnosis.noun)):
            return Match((code,), "history", 1.0) if HISTORY in diagnosis.named else NO_MATCH
        if HISTORY not in diagnosis.named or (best and HISTORY in known and diagnosis.noun in known):
            return None
        whose = "family" if stem("family") in diagnosis.named else "personal"
        condition = diagnosis.without(frozenset(stems(["personal", "family", "history"])))
        if not (found := self._candidates.best(condition)):
            return NO_MATCH
        own = self._leaves.choose(found.name, condition)
        code = in_setting(own, whose)
        return Match((code,), "terms" if code == own else "history", found.similarity)

    def _listed(self, clauses: Sequence[Clause], best: Candidate | None) -> Match | None:
        """Several diagnoses on one line, where each has a name and no one name holds them all."""
        if not 1 < len(clauses) <= _MOST_LISTED:
            return None
        parts = [clause_terms(clause) for clause in clauses]
        if any(clause.link not in JOINS - {"or"} for clause in clauses[1:]):
            return None
        if not all(map(subject, parts)) or any(
            c.negated or listed("causal") & {*c.terms[-1:]} for c in clauses
        ):
            return None
        # The tabular list's "anxiety depression" is one condition, and "anxiety and depression" is two.
        joins = best and (best.name.source != "inclusion" or re.search(" (?:and|with) ", best.name.text))
        if best and joins and all(subject(part) & best.name.terms for part in parts):
            return None
        # A history covers the whole list: "history of stroke and seizures".
        frame = [word for word in clauses[0].terms if word in ("history", "family")]
        readings = [read([Clause("head", terms=[*frame, *clause.terms])]) for clause in clauses]
        matches = [self._resolve(diagnosis, self._candidates.best(diagnosis)) for diagnosis in readings]
        if (least := min(match.similarity for match in matches)) < _GOOD_FIT:
            return None
        return Match(tuple(dict.fromkeys(match.codes[0] for match in matches)), "list", least)

    def _mend(self, word: str) -> list[str]:
        """An unknown word corrected, or else read by its parts."""
        if len(word) < 6 or self._is_known(word):
            return [word]
        corrected = self._speller.correct(word)
        return word_parts(word) or [word] if corrected == word else [corrected]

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
    def _candidates(self) -> Candidates:
        return Candidates(self._index, self._leaves)

    @cached_property
    def _leaves(self) -> Leaves:
        return Leaves(self.vocabulary, self._index)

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
