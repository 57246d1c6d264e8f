"""From a whole item to its codes: an official title, or the procedures that its clauses name."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from runner.codes import Vocabulary
from runner.matching.advice import not_clinical
from runner.matching.embedder import Embedder
from runner.matching.index import Name, NameIndex, Term
from runner.matching.match import NO_MATCH, Match, Resolver, similarity
from runner.matching.procedures.axes import USUAL_APPROACHES, Axes
from runner.matching.procedures.combining import Combiner, Procedure, content
from runner.matching.procedures.lexicon import Lexicon
from runner.matching.procedures.reading import Reader
from runner.matching.procedures.wording import Terms, word_class
from runner.phrases.clauses import read_clauses

_FLOOR, _HALF_A_TITLE, _MOST_OF_A_TITLE = 0.25, 0.5, 0.7
"""The least similarity of a coding, of a reworded title, and of one that displaces a coding."""
_MOST_CLAUSES = 12
_COMMENT = re.compile(r"\.$| [-–(]|[:;—]|,? (?:for|to|due to|if) ")


class ProceduresResolver(Resolver):
    def __init__(self, vocabulary: Vocabulary, embedder: Embedder) -> None:
        super().__init__(vocabulary, embedder)
        self._axes = Axes(vocabulary.pool.titles)
        self._lexicon = Lexicon(vocabulary, self._axes)
        self._other_rows = [codes for row, codes in self._axes.rows.items() if row[0] not in "0BCD"]
        """Of the sections that are not an operation on a body part."""
        self._other_verbs = {self._axes.verb(code) for codes in self._other_rows for code in codes}
        self._reader = Reader(self._axes, self._lexicon)
        self._combiner = Combiner(self._reader, self._lexicon)

    def match(self, phrase: str) -> Match:
        if code := self._axes.titled(text := phrase.lower()):
            return Match((code,), "title", 1.0)
        clauses = read_clauses(self._lexicon.terms(phrase), "procedures")[:_MOST_CLAUSES]
        if not_clinical(phrase) or not clauses or clauses[0].negated:
            return NO_MATCH
        for end in reversed([comment.start() for comment in _COMMENT.finditer(text)]):
            if code := self._axes.titled(text[:end].strip()):
                return Match((code,), "title", 1.0)
        clauses = clauses[clauses[0].link in ("time", "purpose") :]  # "After imaging, drainage"
        terms = tuple(term for clause in clauses if not clause.negated for term in content(clause))
        match = _scored(self._combiner.procedures(clauses))
        return self._titled(text, terms, match) or match

    def _titled(self, text: str, terms: Terms, match: Match) -> Match | None:
        """An official title without its approach, or in other words, if it fits better than `match`."""
        # "Resection of liver" is a title's wording for the whole organ, unlike "liver resection".
        if (begun := self._axes.begun(text)) and not (len(match.codes) == 1 and match.codes[0] in begun):
            preferred = "".join(code[4:5] for code in match.codes) + USUAL_APPROACHES
            return Match((min(begun, key=lambda code: (preferred + code[4]).index(code[4])),), "title", 1.0)
        said = set(terms) - {"to"}
        if match.method == "list" or match.similarity < 1 or "approach" in text:
            composed = self._reader.composed(terms)
            for near in (*(composed.codes if composed else ()), *match.codes):
                row = self._axes.rows.get(near[:4], [])
                for code in row if row and self._axes.verb(row[0]) in said else ():
                    if said == self._axes.terms(code):
                        return Match((code,), "title", 1.0)
        if match.similarity < 1 and len(said) > 1 and not said.isdisjoint(self._other_verbs):
            least = max(_MOST_OF_A_TITLE, match.similarity) if match.codes else _HALF_A_TITLE
            for it in self._other_titles.rank([Term(term) for term in sorted(said)], 3):
                if it.explained == len(said) and it.similarity >= least and it.name.text in said:
                    return Match((it.name.code,), "terms", it.similarity)
        return None

    @cached_property
    def _other_titles(self) -> NameIndex:
        def names() -> Iterator[Name]:
            for code in chain.from_iterable(self._other_rows):
                terms, prior = self._axes.terms(code), -(USUAL_APPROACHES[1:] + code[4]).index(code[4]) / 100
                yield Name(code, self._axes.verb(code), terms - word_class("route"), terms, prior=prior)

        return NameIndex.cached("procedure_titles", self.vocabulary.checksum or self._axes.titles, names)


def _scored(procedures: list[Procedure]) -> Match:
    read = [(it, it.coding) for it in procedures if it.coding]
    if read and not read[0][1].assumed and read[0][1].codes[0][0] == "0":
        # A stent beside a cystoscopy is not the usual, coronary one.
        read = [(it, coding) for it, coding in read if coding.method != "guess" or coding.codes[0][0] != "0"]
    explained = sum(len(it.explained.intersection(it.terms)) for it, _ in read)
    stated = explained + sum(len(it.unexplained(it.terms)) for it, _ in read)
    if (score := similarity(explained, stated, sum(coding.assumed for _, coding in read))) < _FLOOR:
        return NO_MATCH
    # A usual site stands in only if no word is left that could be the real one.
    codes = (
        code[:3] if coding.assumed and it.unexplained(it.terms) else code
        for it, coding in read
        for code in coding.codes
    )
    return Match(tuple(dict.fromkeys(codes)), read[0][1].method if len(read) == 1 else "list", score)
