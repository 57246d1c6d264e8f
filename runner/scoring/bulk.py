"""Compare many answers with gold at once, in arrays. It gives the sums of what `Gold` gives for each."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np

from runner.codes import Vocabulary
from runner.scoring.bootstrap import Array
from runner.scoring.counts import Gold
from runner.scoring.label_set import LabelSet


@dataclass(frozen=True)
class Predictions:
    """The items of some answers."""

    cases: Array
    """For each answer, its place among the gold."""
    answers: Array
    """For each item, its answer's place."""
    codes: Sequence[Sequence[str]]
    """For each item."""


@dataclass(frozen=True)
class Nearness:
    """Of each answer's distinct codes, summed over the answers."""

    right: list[int]
    """How many are right at each level."""
    found: list[str]
    surplus: list[str]


class BulkGold:
    """The gold of some cases. Codes, and the nodes on their paths, are numbered as they are met."""

    def __init__(
        self, gold: Sequence[Collection[str]], vocabulary: Vocabulary, labels: LabelSet | None = None
    ) -> None:
        self._vocabulary, self._labels = vocabulary, labels
        self._gold = [Gold(codes, vocabulary, labels) for codes in gold]
        gold = [list(labels.within(codes)) for codes in gold] if labels else gold
        self._numbers: dict[str, int] = {}
        self._nodes: dict[tuple[int, str], int] = {}
        self._paths = np.zeros((0, len(vocabulary.levels)), int)
        self._codes: list[str] = []
        self._finest: list[str] = []
        # Few codes can stand for another, in any case. Only those are put to their case's `Gold`.
        self._stems = {stem for each in self._gold for stem in each.stands_for}
        self._successors = {new for each in self._gold for new, old in each.stands_for.items() if new != old}
        self._may_stand_in = np.zeros(0, bool)
        numbers = self._number(list(chain.from_iterable(gold)))
        cases = np.repeat(np.arange(len(gold)), [len(codes) for codes in gold])
        # By case and node. The last column is for all the nodes that no gold has.
        self._is_gold = np.zeros((len(gold), len(self._nodes) + 1), bool)
        self._is_gold[cases[:, None], self._paths[numbers]] = True
        self._wanted = dict(zip(self._finest, self._paths[:, -1].tolist(), strict=True))
        self._sizes = self._is_gold.sum(axis=1)

    def wanted(self, cases: Array) -> Counter[str]:
        """How often each finest gold code occurs in these cases."""
        times = self._is_gold[cases].sum(axis=0).tolist()
        return Counter({code: times[node] for code, node in self._wanted.items() if times[node]})

    def count(self, given: Predictions, unmatched: Collection[int]) -> tuple[int, int, int]:
        """tp, fp and fn over all levels. `unmatched` has the number in each answer that has any."""
        answers, numbers = self._as_gold(given)
        keys = np.sort(answers[:, None] * len(self._nodes) + self._paths[numbers], axis=None)
        answers, nodes = np.divmod(keys[np.diff(keys, prepend=-1) > 0], max(len(self._nodes), 1))
        hits = int(self._are_gold(given.cases[answers], nodes).sum())
        unknown = 0 if self._labels else sum(unmatched) + len(unmatched) * (self._paths.shape[1] - 1)
        return hits, len(nodes) - hits + unknown, int(self._sizes[given.cases].sum()) - hits

    def nearness(self, given: Predictions) -> Nearness:
        answers, numbers = self._as_gold(given)
        _, distinct = np.unique(answers * len(self._nodes) + self._paths[numbers, -1], return_index=True)
        answers, numbers = answers[distinct], numbers[distinct]
        right = self._are_gold(given.cases[answers, None], self._paths[numbers])
        found, surplus = (
            list(map(self._finest.__getitem__, numbers[chosen].tolist()))
            for chosen in (right[:, -1], ~right[:, -1])
        )
        return Nearness(right.sum(axis=0).tolist(), found, surplus)

    def _are_gold(self, cases: Array, nodes: Array) -> Array:
        return np.asarray(self._is_gold[cases, np.minimum(nodes, self._is_gold.shape[1] - 1)])

    def _as_gold(self, given: Predictions) -> tuple[Array, Array]:
        """For each predicted code, its answer and the number of the code that it counts as."""
        codes = [list(self._labels.within(own)) for own in given.codes] if self._labels else given.codes
        answers = np.repeat(given.answers, np.fromiter(map(len, codes), int, len(codes)))
        numbers = self._number(list(chain.from_iterable(codes)))
        for place in np.flatnonzero(self._may_stand_in[numbers]).tolist():
            [code] = self._gold[given.cases[answers[place]]].as_gold([self._codes[numbers[place]]])
            numbers[place] = self._numbers[code]
        return answers, numbers

    def _number(self, codes: Sequence[str]) -> Array:
        with suppress(KeyError):  # After the first few answers, there is seldom a new code.
            return np.fromiter(map(self._numbers.__getitem__, codes), int, len(codes))
        self._add(list(set(codes).difference(self._numbers)))
        return self._number(codes)

    def _add(self, codes: Sequence[str]) -> None:
        paths = [self._vocabulary.path(code) for code in codes]
        nodes = [[self._nodes.setdefault(node, len(self._nodes)) for node in enumerate(it)] for it in paths]
        may_stand_in = [
            code in self._successors or not self._stems.isdisjoint(accumulate(code[:-1])) for code in codes
        ]
        self._numbers.update((code, number) for number, code in enumerate(codes, len(self._codes)))
        self._codes += codes
        self._finest += [path[-1] for path in paths]
        self._paths = np.concatenate([self._paths, nodes])
        self._may_stand_in = np.concatenate([self._may_stand_in, may_stand_in])
