"""The steps from a lab order, or from a written LOINC code, to the pool's codes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice, product

from runner.codes.loinc import code_title, other_codes
from runner.matching.advice import not_clinical
from runner.matching.labs.catalogue import Catalogue, known_tests
from runner.matching.labs.lists import read_order
from runner.matching.labs.terms import addable_terms, normaliser, role
from runner.matching.match import NO_MATCH, OUTSIDE, PANEL, Match, Resolver, similarity
from runner.phrases.normaliser import COMMA
from runner.phrases.spelling import Speller
from runner.phrases.words import fold

_MOST_OPTIONS, _MOST_GUESSES, _MOST_UNKNOWN = 6, 24, 3
_LONGEST_ABBREVIATED = 10
_LEAST_ALIKE = 0.87
_GUESSED = 0.1
"""The weight of what a guess at a word assumes."""


class LabsResolver(Resolver):
    def match(self, phrase: str) -> Match:
        if code := self._titles.get(phrase.casefold()):
            return self.match_code(code) or Match((code,), "title", 1.0)
        found = (None if not_clinical(phrase) else self._read(phrase)) or NO_MATCH
        found = self._with_panel_code(found)
        labelled = self._labels.get(fold(phrase), [])
        if not labelled or found.method == "alias" or (len(found.codes) == 1 and found.codes[0] in labelled):
            return found
        return Match((labelled[0],), "alias", 1.0, tuple(labelled[1:]))

    def match_code(self, code: str) -> Match | None:
        is_panel = code in other_codes() and other_codes()[code].is_panel
        in_pool = code in self.vocabulary.pool.titles
        if (in_pool and not is_panel) or not (name := code_title(code)):
            return None
        found = self._named(name)
        if not found.codes or found.codes == (code,):
            return None if in_pool else found
        return self._with_panel_code(replace(found, method=PANEL if is_panel else "sibling"))

    def _named(self, name: str) -> Match:
        return read_order(self._catalogue, normaliser().terms(name)) or Match((), OUTSIDE, 0.0)

    def _with_panel_code(self, found: Match) -> Match:
        """In a pool of titles alone, a panel's own code comes before its tests."""
        code = (
            self._panels.get(frozenset(found.codes))
            if found.codes and found.method in (PANEL, "list")
            else None
        )
        return replace(found, codes=tuple(dict.fromkeys((code, *found.codes)))) if code else found

    def _read(self, phrase: str) -> Match | None:
        written = normaliser().tokens(phrase)
        best = read_order(self._catalogue, normaliser().rewrite(written))
        for guess in self._guesses(written, abbreviations=not best):
            found = read_order(self._catalogue, normaliser().rewrite(guess))
            if found and (not best or set(found.codes) > set(best.codes)):
                method = "spelling" if found.codes and found.method != PANEL else found.method
                best = replace(found, method=method, similarity=similarity(found.similarity, 1, _GUESSED))
        return best

    def _guesses(self, written: list[str], *, abbreviations: bool) -> Iterator[list[str]]:
        """The tokens with mistyped and shortened words spelled out, in each of a few likely ways."""
        unknown = {word for word in written if word.isalpha() and word not in self._speller.known}
        if 0 < len(unknown) <= _MOST_UNKNOWN:
            # A short word is taken for the start of a name only beside words that we know.
            among_known = len(unknown) == 1 and len(normaliser().rewrite(written)) > 1
            options = [
                self._options(word) if word in unknown and len(word) >= (3 if among_known else 5) else [word]
                for word in written
            ]
            guesses = map(list, islice(product(*options), _MOST_GUESSES))
            yield from (guess for guess in guesses if guess != written)
        if abbreviations and len(written) < _LONGEST_ABBREVIATED:
            yield from _whole_wordings([word for word in written if word != COMMA])

    def _options(self, word: str) -> list[str]:
        speller = self._speller
        if word.startswith("anti") and word[4:] in speller.known:
            return [word[4:]]
        near = speller.similar(word, least=_LEAST_ALIKE)
        options = dict.fromkeys([speller.correct(word), *near, *sorted(speller.completions(word), key=len)])
        likely = [each for each in options if each != word and each not in role("no test")]
        return likely[:_MOST_OPTIONS] or [word]

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self.vocabulary.pool)

    @cached_property
    def _panels(self) -> dict[frozenset[str], str]:
        """Panel codes by their tests. A pool with paths is a hospital's, which reports the tests alone."""
        pool = self.vocabulary.pool
        return {
            frozenset(self._named(other.name).codes): code
            for code, other in reversed(other_codes().items())
            if other.is_panel and code in pool.titles and not pool.paths
        }

    @cached_property
    def _titles(self) -> dict[str, str]:
        return {title.casefold(): code for code, title in self.vocabulary.pool.titles.items()}

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        """A hospital's own labels, with their fluid: "Other (Ascites)"."""
        labels: dict[str, list[str]] = {}
        for code, names in self.vocabulary.pool.names.items():
            for name in names:
                if name.rpartition(" (")[0] in names:
                    labels.setdefault(fold(name), []).append(code)
        return labels

    @cached_property
    def _speller(self) -> Speller:
        names = self._catalogue.entries.index.terms | known_tests().index.terms | addable_terms()
        return Speller({*names, *normaliser().words, *role("no test"), *role("other word")})


def _whole_wordings(written: list[str]) -> Iterator[list[str]]:
    """Tokens with a wording put together whose words they scatter or shorten: "sex horm bind glob"."""
    starts = dict.fromkeys(word[:3] for word in written)
    for wording in (wording for start in starts for wording in _long_wordings().get(start, ())):
        if all(word[:3] in starts for word in wording):
            used = [
                next((w for w in written if w[:3] == word[:3] and word.startswith(w)), "") for word in wording
            ]
            if all(used) and len(set(used)) == len(used):
                yield [*wording, *(word for word in written if word not in used)]


@cache
def _long_wordings() -> dict[str, list[tuple[str, ...]]]:
    """The wordings of several words, by their first three letters."""
    by_start: dict[str, list[tuple[str, ...]]] = {}
    for wording in normaliser().wordings:
        if sum(len(word) > 2 for word in wording) > 1:
            by_start.setdefault(wording[0][:3], []).append(wording)
    return by_start
