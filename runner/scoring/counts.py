"""Count true positives, false positives and false negatives at each level."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache

from runner.codes import Vocabulary
from runner.codes.editions import successors
from runner.scoring.label_set import LabelSet

Counts = Sequence[Sequence[int]]
"""[tp, fp, fn] for each level, coarse to fine."""

WRONG, NO_LABEL = -1, -2


def f1(tp: float, fp: float, fn: float) -> float:
    return 2 * tp / (2 * tp + fp + fn) if tp else 0.0


def pooled(counts: Counts) -> tuple[int, int, int]:
    """tp, fp and fn, each summed over the levels."""
    tp, fp, fn = map(sum, zip(*counts, strict=True))
    return tp, fp, fn


class Gold:
    """One case's gold codes, lifted to every level. With `labels`, only labels count, on either side."""

    def __init__(
        self, codes: Collection[str], vocabulary: Vocabulary, labels: LabelSet | None = None
    ) -> None:
        self.labels = labels
        codes = labels.within(codes) if labels else codes
        self._codes = frozenset(codes)
        self._path = _paths(vocabulary)
        self._nodes = self._lift(codes) or [set() for _ in vocabulary.levels]
        self.finest = len(self._nodes) - 1
        self.wanted = self._nodes[-1]
        """The gold codes at the finest level."""
        # A predicted code that begins with one of these counts as a gold code.
        self.stands_for: dict[str, str] = {}
        if vocabulary.task != "labs":
            later = successors(vocabulary.task)
            self.stands_for = {new: code for code in sorted(codes) for new in later.get(code, ())}
            self.stands_for.update(zip(codes, codes, strict=True))
        self._prefixes = tuple(self.stands_for)

    def count(self, predicted: Iterable[str], unmatched: int) -> Counts:
        """Lift the prediction to each level, as a set, and compare it with gold.

        Each of the `unmatched` items is a false positive at the finest level. Together they are one at
        each coarser level, as if they were all children of one unknown code. They are no labels, so within
        a label set they do not count.
        """
        unmatched = 0 if self.labels else unmatched
        lifted = self._lift(self.as_gold(predicted)) or [set() for _ in self._nodes]
        counts = []
        for level, (right, given) in enumerate(zip(self._nodes, lifted, strict=True)):
            hits = len(right & given)
            unknown = unmatched if level == self.finest else min(unmatched, 1)
            counts.append([hits, len(given) - hits + unknown, len(right) - hits])
        return counts

    def place(self, code: str) -> tuple[str, int]:
        """What `code` counts as at the finest level, and the finest level at which it is right.

        That is WRONG if there is none, and NO_LABEL if the code is outside the label set.
        """
        nodes, right = self.measure({code})
        return (nodes.pop(), sum(right) - 1) if nodes else (code, NO_LABEL)

    def measure(self, codes: Iterable[str]) -> tuple[set[str], list[int]]:
        """What an answer's codes count as at the finest level, and how many of those are right at each level.

        A code that is right at a level is right at every coarser one.
        """
        by_level: list[Iterable[str]] = list(zip(*set(map(self._path, self.as_gold(codes))), strict=True))
        if not by_level:
            return set(), [0] * len(self._nodes)
        right = [sum(map(gold.__contains__, own)) for gold, own in zip(self._nodes, by_level, strict=True)]
        return set(by_level[-1]), right

    def as_gold(self, predicted: Iterable[str]) -> set[str]:
        """A subdivision of a gold code counts as that code, and so does a later edition's successor."""
        codes = set(self.labels.within(predicted) if self.labels else predicted)
        for code in [code for code in codes - self._codes if code.startswith(self._prefixes)]:
            codes.remove(code)
            codes.add(self.stands_for[max(filter(code.startswith, self._prefixes), key=len)])
        return codes

    def _lift(self, codes: Iterable[str]) -> list[set[str]]:
        return [set(nodes) for nodes in zip(*map(self._path, codes), strict=True)]


@lru_cache(maxsize=8)
def _paths(vocabulary: Vocabulary) -> Callable[[str], tuple[str, ...]]:
    return lru_cache(maxsize=1 << 16)(vocabulary.path)
