"""Match phrases and written codes, through the cache, with a task's resolver."""

import importlib
import re
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from runner.codes import Vocabulary
from runner.digest import digest
from runner.errors import InputError
from runner.folders import home
from runner.matching.cache import FILE_NAME, MatchCache
from runner.matching.embedder import DEFAULT_EMBEDDING_MODEL, Embedder
from runner.matching.match import NO_MATCH, Match, Resolver
from runner.matching.version import version
from runner.text import encodable

if TYPE_CHECKING:
    from runner.matching.search import TitleSearch

MATCHERS = ("clinical", "nearest")
LONGEST_PHRASE = 1_000
"""Characters. A longer text is not the name of one thing, and the default matcher gives it no code."""
_COLOURS = re.compile("\x1b\\[[0-9;]*m")
_SAVE_EVERY = 500


class Matcher:
    """Maps phrases to one vocabulary's codes. Nothing heavy is loaded until a new phrase needs it.

    `clinical` is this project's matcher, and `nearest` the paper's.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        name: str = "clinical",
        embedding_model: str = DEFAULT_EMBEDDING_MODEL,
    ) -> None:
        if name not in MATCHERS:
            raise InputError(f"Unknown matcher {name!r}. The matchers are {' and '.join(MATCHERS)}.")
        self.vocabulary = vocabulary
        self.name = name
        self.resolves_codes = (name, vocabulary.task) == ("clinical", "labs")
        """Whether a valid code may stand for others, as a panel's does."""
        self._embedder = Embedder(embedding_model)
        self._cache = MatchCache(home() / FILE_NAME, digest([vocabulary.task, self.identity]))
        self._lock = threading.RLock()

    @property
    def identity(self) -> dict[str, str]:
        """Everything but the phrase that a match depends on."""
        return {
            "matcher": self.name,
            "version": version(),
            "embedding_model": self._embedder.model,
            "pool": self.vocabulary.checksum,
        }

    def check(self) -> None:
        """Raise InputError now, before any money is spent, if a chosen embedding model cannot be had."""
        if self._embedder.model != DEFAULT_EMBEDDING_MODEL:
            self._embedder.check()

    def match(self, phrases: Sequence[str]) -> list[Match]:
        """A match for each phrase, in order. It blocks, and may take seconds the first time."""
        with self._lock:
            known = self._cache.get(phrases)
            new = [phrase for phrase in dict.fromkeys(phrases) if phrase not in known]
            for start in range(0, len(new), _SAVE_EVERY):
                found = {phrase: self._match_new(phrase) for phrase in new[start : start + _SAVE_EVERY]}
                self._cache.put(found)
                known.update(found)
        return [known[phrase] for phrase in phrases]

    def search(self, query: str, limit: int = 10) -> list[tuple[str, str]]:
        """Up to `limit` of (code, title): the query's own match, then its subdivisions or similar names."""
        if limit < 1:
            return []
        query = query[:LONGEST_PHRASE]
        [match] = self.match([query])
        if match.method == "code":
            others = self.vocabulary.descendants(match.codes[0])
        else:
            with self._lock:
                others = self._titles.codes(query, limit)
        titled = ((code, self.vocabulary.title(code)) for code in dict.fromkeys([*match.codes, *others]))
        return [(code, title) for code, title in titled if title][:limit]

    def _match_new(self, phrase: str) -> Match:
        text = " ".join(_COLOURS.sub("", encodable(phrase)).split())
        if not text or (len(text) > LONGEST_PHRASE and self.name == "clinical"):
            return NO_MATCH
        task = self.vocabulary.task
        code = self.vocabulary.read_code(text)
        # A bare letter has the shape of an ATC group, and "D50" is dextrose.
        if code is None or (task == "prescriptions" and len(code) < 4):
            match = self._resolver.match(text)
        else:
            match = (self.resolves_codes and self._resolver.match_code(code)) or Match((code,), "code", 1.0)
        return Match(match.codes, match.method, round(float(match.similarity), 4), match.related)

    @cached_property
    def _resolver(self) -> Resolver:
        name = "nearest" if self.name == "nearest" else self.vocabulary.task
        module = importlib.import_module(f"runner.matching.{name}")
        resolver: Resolver = getattr(module, f"{name.capitalize()}Resolver")(self.vocabulary, self._embedder)
        return resolver

    @cached_property
    def _titles(self) -> "TitleSearch":
        from runner.matching.search import TitleSearch

        return TitleSearch(self.vocabulary)
