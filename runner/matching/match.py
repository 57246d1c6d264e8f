"""The result of matching one phrase, and what each task's resolver provides."""

from dataclasses import dataclass

from runner.codes import Vocabulary
from runner.matching.embedder import Embedder


@dataclass(frozen=True, slots=True)
class Match:
    """No codes means that the phrase matched nothing. A panel or a list has several."""

    codes: tuple[str, ...]
    method: str
    """How it was made, in a word. docs/matching.md lists them."""
    similarity: float
    """See `similarity`. With no codes it is 0."""
    related: tuple[str, ...] = ()
    """Other codes that the phrase does not contradict: a drug's classes by other routes, a test's siblings.
    For a test that the pool lacks, the codes that it has elsewhere."""


NO_MATCH = Match((), "none", 0.0)

PANEL, OUTSIDE, UNRECORDED = "panel", "outside", "unrecorded"
"""Methods that the error analysis counts: a panel that stands for its tests, a known test that the pool
lacks, and an order of a kind that the pool's source never records, such as a culture in MIMIC's lab table."""

FLUSH = "flush"
"""The method of a line flush or a diluent. It is no prescription, so in an answer it is not counted."""


def similarity(explained: float, stated: float, unstated: float) -> float:
    """How much of what a phrase and its code's name say, both say: from 0 to 1, for every task.

    The arguments are weights of terms: the phrase's that the name accounts for, all of the phrase's, and
    those that the name asserts or assumes beyond them.

    >>> similarity(explained=2, stated=3, unstated=1)
    0.5
    """
    return min(1.0, explained / (stated + unstated)) if explained else 0.0


class Resolver:
    """One task's step from a phrase to codes of one pool. A match depends on nothing but the phrase."""

    def __init__(self, vocabulary: Vocabulary, embedder: Embedder) -> None:
        self.vocabulary = vocabulary
        self.embedder = embedder

    def match(self, phrase: str) -> Match:
        """`phrase` is a whole item, with its dose, reason or comment: one line of up to 1,000 characters."""
        raise NotImplementedError

    def match_code(self, code: str) -> Match | None:
        """What a valid written code stands for, or None if it stands for itself."""
        return None
