"""Tell a provider's own words from the parts of a request that its error repeats."""

import json
import re
from collections.abc import Iterable
from functools import cached_property

_ESCAPE = re.compile(r"\\+(?:u[0-9a-f]{4}|x[0-9a-f]{2}|[nrtbf])", re.IGNORECASE)
_CUT = re.compile(r"\.{3,}|…")
_WORD = re.compile(r"[a-z0-9]+")
_QUOTES = "'\"`“”‘’"
_QUOTED_WORDS = re.compile(r"""(?<!\w)(['"`])(?:(?!\1)\S)*+\s.*?(?:\1(?!\w)|$)""", re.DOTALL)
_NEIGHBOURHOOD = 200


class Echoes:
    """Finds what an error repeats of the messages `sent`, however it was cut or escaped.

    If the messages are not at hand (None), any words between quotation marks count as repeated.
    """

    def __init__(self, sent: object, phrases: Iterable[re.Pattern[str]]) -> None:
        self._sent, self._phrases = sent, tuple(phrases)

    def removed_from(self, text: str) -> str:
        """`text` without each of the phrases that is there only as an echo."""
        text = _CUT.sub("\n", " ".join(_ESCAPE.sub(" ", text).split()))
        if self._sent is None:
            return _QUOTED_WORDS.sub("\n", text)
        characters = list(text)
        for found in (found for phrase in self._phrases for found in phrase.finditer(text)):
            if self._is_echo(found):
                characters[found.start() : found.end()] = "\n" * len(found[0])
        return "".join(characters)

    def _is_echo(self, found: re.Match[str]) -> bool:
        """A phrase that the messages hold too is the provider's only inside a sentence of its own."""
        if _words(found[0]) not in self._sent_words:
            return False
        text, (start, end) = found.string, found.span()
        before, after = text[max(0, start - _NEIGHBOURHOOD) : start], text[end : end + _NEIGHBOURHOOD]
        edges = before[-1:] + found[0][0] + found[0][-1] + after[:1]
        if not _words(after) or any(mark in edges for mark in f"{_QUOTES}\n"):
            return True
        with_next = _words(found[0] + after).split()[: len(_words(found[0]).split()) + 1]
        with_last = _words(before + found[0]).split()[-len(with_next) :]
        return any(
            " ".join(it) in self._sent_words for it in (with_next, with_last) if len(it) == len(with_next)
        )

    @cached_property
    def _sent_words(self) -> str:
        return _words(_ESCAPE.sub(" ", json.dumps(self._sent, default=str)))


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.lower()))
