"""Predictions that need no model. Each gives as many codes as an average case has, within any label set."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from runner.cases import Case, Dataset
from runner.codes import normalise
from runner.parsing import Item
from runner.scoring.answers import Answer
from runner.scoring.label_set import LabelSet, within
from runner.tasks import TASKS, Task

FREQUENT, HISTORY = "baseline/frequent", "baseline/history"
BASELINES: dict[str, tuple[Task, ...]] = {FREQUENT: TASKS, HISTORY: ("diagnoses",)}


class _GoldCounts:
    """One task's gold over a set of cases, from which one patient's can be left out."""

    def __init__(self) -> None:
        self.cases = 0
        self.codes: Counter[str] = Counter()
        self.by_patient: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
        self._ranked: list[str] = []

    def add(self, codes: Sequence[str], patient: str | None) -> None:
        self.cases += 1
        self.codes.update(codes)
        if patient is not None:
            self.by_patient[patient].append(codes)

    def finish(self) -> None:
        self._total = self.codes.total()
        self._ranked = sorted(self.codes, key=lambda code: (-self.codes[code], code))

    def average_size(self, without: str) -> int:
        own = self.by_patient.get(without, [])
        others = self.cases - len(own)
        return max(1, int((self._total - sum(map(len, own))) / others + 0.5)) if others else 0

    def commonest(self, without: str) -> list[str]:
        own = Counter(code for codes in self.by_patient.get(without, []) for code in codes)
        size = self.average_size(without)
        ranks = [(own[code] - self.codes[code], code) for code in self._ranked[: size + len(own)]]
        return [code for minus_count, code in heapq.nsmallest(size, ranks) if minus_count]


class Baselines:
    """Counts come from the training split, else from all the other patients' cases, whatever the limit."""

    def __init__(
        self, dataset: Dataset, tasks: Sequence[Task], labels: Iterable[LabelSet | None] = ()
    ) -> None:
        self._labels = {each.task: each for each in labels if each}
        self._counts = {task: _GoldCounts() for task in tasks}
        for gold in dataset.train_gold() or ():
            self._add(gold, None, tasks)
        if untrained := [task for task, counts in self._counts.items() if not counts.cases]:
            for case in dataset:
                self._add(case.gold, case.patient, untrained)
        for counts in self._counts.values():
            counts.finish()

    def answer(self, name: str, case: Case, task: Task) -> Answer:
        counts = self._counts[task]
        if name == FREQUENT:
            codes = counts.commonest(case.patient)
        else:
            written = (normalise(task, entry.split()[0]) for entry in case.history if entry.strip())
            codes = within(self._labels.get(task), filter(None, written))
            codes = codes[: counts.average_size(case.patient) or None]
        items = [Item(code, None) for code in codes]
        return Answer("list" if codes else "none", items, "\n".join(codes) or "None")

    def _add(self, gold: Mapping[Task, Sequence[str]], patient: str | None, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if codes := gold.get(task):
                labels = self._labels.get(task)
                self._counts[task].add(labels.within(codes) if labels else codes, patient)
