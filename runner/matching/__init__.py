"""Map the words of an answer to codes."""

from runner.matching.embedder import DEFAULT_EMBEDDING_MODEL
from runner.matching.match import Match
from runner.matching.matcher import MATCHERS, Matcher

__all__ = ["DEFAULT_EMBEDDING_MODEL", "MATCHERS", "Match", "Matcher"]
