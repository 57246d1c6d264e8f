"""What the resolvers that do not yet use `runner.phrases` import."""

from collections.abc import Iterable
from functools import cached_property

from runner.phrases.words import fold, singular, words

__all__ = ["FILLERS", "Speller", "fold", "singular", "words"]

FILLERS = frozenset({"a", "an", "and", "the", "of", "in", "on", "to", "for", "by", "at"})


class Speller:
    """Mends one typing slip in a long word: a letter dropped, added, changed, or swapped with the next."""

    def __init__(self, known: Iterable[str], *, shortest: int = 6) -> None:
        self._known = frozenset(known)
        self._shortest = shortest

    def correct(self, word: str) -> str:
        """The only known word that is one slip from `word`, else `word` itself."""
        if word in self._known or not self._shortest <= len(word) <= 40 or not word.isalpha():
            return word
        near = {known for cut in (word, *_cuts(word)) for known in self._by_cut.get(cut, ())}
        # The first letter is seldom mistyped, and often negates: "afebrile", "asymptomatic".
        near = {known for known in near if known[0] == word[0] and _one_slip(word, known)}
        return near.pop() if len(near) == 1 else word

    @cached_property
    def _by_cut(self) -> dict[str, list[str]]:
        by_cut: dict[str, list[str]] = {}
        for word in self._known:
            if len(word) >= self._shortest - 1 and word.isalpha():
                for cut in (word, *_cuts(word)):
                    by_cut.setdefault(cut, []).append(word)
        return by_cut


def _cuts(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word))}


def _one_slip(typed: str, known: str) -> bool:
    """For two words that are equal once a letter is cut from either or both."""
    if len(typed) != len(known):
        return True
    differing = [at for at in range(len(typed)) if typed[at] != known[at]]
    first, last = differing[0], differing[-1]
    return first == last or (last == first + 1 and (typed[first], typed[last]) == (known[last], known[first]))
