"""Rewrite a phrase, or a code's name, as terms: one for each idea, however it was worded."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from runner.codes.tables import alternatives, read_table
from runner.phrases.words import words

COMMA, SLASH, COLON, SEMICOLON, OPEN, CLOSE = MARKS = ",", "/", ":", ";", "(", ")"
"""Punctuation that divides clauses stays among the tokens. A dash is a colon, and a full stop a semicolon."""

Wordings = Iterable[tuple[str, str]]
"""(meaning, wording). A word of a meaning that begins with @, ~ or $ is a term as it stands."""

_SHORTHAND = {
    "w/o": "without", "w/": "with", "s/p": "status post", "h/o": "history of", "r/o": "rule out",
    "d/t": "due to", "2/2": "due to", "i/s/o": "in the setting of", "c/b": "complicated by",
    "c/w": "consistent with", "c/f": "concern for", "b/l": "bilateral", "d/c": "discontinue",
    "and/or": "or", "+/-": "with or without", "±": "with or without", "&": "and", "+": "and",
    "e.g": "eg", "i.e": "ie", "n't": "not", "n’t": "not",
    "[": OPEN, "]": CLOSE, "-": COLON, "–": COLON, "—": COLON, "|": COLON, "→": COLON, ".": SEMICOLON,
}  # fmt: skip
_SIGN = re.compile(
    r"(?<![\w/])(?:w/o|s/p|h/o|r/o|d/[tc]|2/2|i/s/o|c/[bwf]|b/l|and/or|e\.g|i\.e)(?![\w/])|\bw/|n['’]t\b"
    r"|\+/-|[±&+\[\]—|→]|(?<=\s)[-–](?=\s)|(?<=\w{5})\.(?=\s)"
)
_PREFIX = re.compile(
    r"\b(non|anti|post|pre|hyper|hypo|sub|intra|extra|peri|para|supra|infra|multi|poly|bi|re|co|micro|macro)"
    r"(?<!status.post)-(?=[a-z])|\b(non) (?=[a-z])"
)
_PLAIN = re.compile(r"[a-z0-9 ,:;()]*")
_MARK = re.compile(r"([,/:;()])")
_LEADING_ASSERTION = re.compile(r"^(?:\\b|\(\?<[=!][^()]*\))")
_DIGITS_OR_LETTERS = re.compile(r"[\d.]+|[^\d.]+")


def tokens(text: str) -> list[str]:
    """Folded, singular words and `MARKS`, with shorthand spelled out and prefixes joined to their words.

    >>> tokens("Non-healing ulcers w/o necrosis [left]")
    ['nonhealing', 'ulcer', 'without', 'necrosis', '(', 'left', ')']
    """
    text = text.lower()
    if not _PLAIN.fullmatch(text):
        text = _SIGN.sub(lambda sign: f" {_SHORTHAND[sign[0]]} ", text)
    if "-" in text or "non " in text:
        text = _PREFIX.sub(lambda prefix: prefix[1] or prefix[2], text)
    return list(chain.from_iterable(map(_tokens_of, text.split())))


@lru_cache(maxsize=1 << 16)
def _tokens_of(piece: str) -> tuple[str, ...]:
    parts = _MARK.split(piece)
    return tuple(token for part in parts for token in ([part] if part in MARKS else words(part)))


def read_wordings(path: Path) -> list[tuple[str, str]]:
    """From a table with the columns meaning and wordings. A meaning with no word, "-", drops its wordings."""
    return [
        (meaning, wording) for meaning, listed, *_ in read_table(path) for wording in alternatives(listed)
    ]


class Normaliser:
    """One task's rewriting, for phrases and for the names of codes alike.

    >>> normaliser = Normaliser([("kidney", "renal"), ("@urine", "urinary"), ("-", "level")])
    >>> normaliser.terms("Renal stones, urinary level")
    ['kidney', 'stone', ',', '@urine']
    """

    def __init__(
        self,
        *tables: Wordings,
        patterns: Sequence[tuple[str, str]] = (),
        split_digits: bool = False,
        spanned: Collection[str] = (),
    ) -> None:
        """`tables` are applied in turn, each once, the longest wording first. Of equal ones the last wins.

        `patterns` are (regular expression, replacement), applied first to the lower-case text. With
        `split_digits`, "B12" and "5mg" are two tokens each. A wording may reach over the marks in `spanned`,
        as in "insulin, regular".
        """
        # `re` skips ahead to a pattern's first letter, unless an assertion stands before it. So a pattern
        # is first looked for without that, which rules out most texts several times as fast.
        self._patterns = [
            (re.compile(_LEADING_ASSERTION.sub("", pattern)), re.compile(pattern), replacement)
            for pattern, replacement in patterns
        ]
        self._split_digits = split_digits
        self._spanned = frozenset(spanned)
        self._tables = [self._compile(table) for table in tables]

    def terms(self, text: str) -> list[str]:
        return self.rewrite(self.tokens(text))

    def tokens(self, text: str) -> list[str]:
        """The tokens before any table is applied: the place to correct their spelling."""
        text = text.lower()
        for loose, pattern, replacement in self._patterns:
            if loose.search(text):
                text = pattern.sub(replacement, text)
        found = tokens(text)
        if self._split_digits:
            return [piece for token in found for piece in _DIGITS_OR_LETTERS.findall(token)]
        return found

    def rewrite(self, found: Sequence[str]) -> list[str]:
        result = list(found)
        for table in self._tables:
            if not table.openings.isdisjoint(result):
                result = table.rewrite(result, self._spanned)
        return result

    @property
    def wordings(self) -> list[tuple[str, ...]]:
        """The tokens of each of the tables' wordings."""
        return [wording for table in self._tables for wording in table.meanings]

    @property
    def words(self) -> set[str]:
        """Every word of the tables' wordings."""
        return {word for wording in self.wordings for word in wording}

    def _compile(self, table: Wordings) -> "Runs":
        meanings: dict[str, list[str]] = {}
        runs = {}
        for meaning, wording in table:
            if meaning not in meanings:
                meanings[meaning] = [
                    term
                    for word in meaning.split()
                    for term in ([word] if word[0] in "@~$" else tokens(word))
                ]
            runs[tuple(token for token in self.tokens(wording) if token not in self._spanned)] = meanings[
                meaning
            ]
        return Runs(runs)


class Runs:
    """Runs of tokens, each with a meaning."""

    def __init__(self, meanings: dict[tuple[str, ...], list[str]]) -> None:
        self.meanings = meanings
        self._beginnings = {run[:size] for run in meanings for size in range(1, len(run) + 1)}
        self.openings = frozenset(run[0] for run in meanings if run)
        """The tokens that a run may begin with."""

    def longest(
        self, found: Sequence[str], start: int, spanned: Collection[str] = ()
    ) -> tuple[int, list[str]]:
        """The end and the meaning of the longest run that begins at `start`. With none, it ends there."""
        best: tuple[int, list[str]] = (start, [])
        run: tuple[str, ...] = ()
        for at in range(start, len(found)):
            if run and found[at] in spanned:
                continue
            run += (found[at],)
            if run not in self._beginnings:
                break
            if run in self.meanings:
                best = (at + 1, self.meanings[run])
        return best

    def rewrite(self, found: Sequence[str], spanned: Collection[str] = ()) -> list[str]:
        result: list[str] = []
        end = 0
        for at, token in enumerate(found):
            if at >= end and token in self.openings:
                end, meaning = self.longest(found, at, spanned)
                result += meaning
            if at >= end:
                result.append(token)
        return result
