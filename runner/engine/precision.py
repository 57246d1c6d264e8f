"""`--precision`: stop a task at the first checkpoint where every model's interval is narrow enough."""

from collections.abc import Iterable, Sequence

from runner.engine.plan import Plan
from runner.engine.progress import Totals
from runner.scoring.precision import cases_needed, checkpoints, half_width
from runner.tasks import Task

_LIVE_LOOKAHEAD = 0.8


class _Prefix:
    """One model's counts, by position in the seeded order."""

    def __init__(self, size: int, repeats: int) -> None:
        self.counts = [(0, 0, 0)] * size
        self.awaited = [repeats] * size
        self.length = 0

    def add(self, position: int, counts: Totals) -> None:
        tp, fp, fn = self.counts[position]
        self.counts[position] = (tp + counts[0], fp + counts[1], fn + counts[2])
        self.awaited[position] -= 1
        while self.length < len(self.awaited) and not self.awaited[self.length]:
            self.length += 1


class PrecisionRule:
    """One task's rule. It looks only at prefixes, so the order in which replies come cannot sway it."""

    def __init__(
        self, target: float, patients: Sequence[str], labels: Iterable[str], *, repeats: int, batch: bool
    ) -> None:
        self._target, self._patients, self._batch = target, patients, batch
        self._prefixes = {label: _Prefix(len(patients), repeats) for label in labels}
        self._dropped: set[str] = set()
        self._ahead = list(checkpoints(len(patients)))
        self.open_cases = self._ahead[0] if self._ahead else len(patients)
        """How many of the first cases may be asked now."""
        self.stop: int | None = None

    def add(self, label: str, position: int, counts: Totals) -> None:
        if label in self._prefixes and self.stop is None:
            self._prefixes[label].add(position, counts)
            self._decide()

    def drop(self, label: str) -> None:
        """Stop waiting for a model. Past its last case the run is incomplete, and a resume decides afresh."""
        self._dropped.add(label)
        if self.stop is None:
            self._decide()

    def _decide(self) -> None:
        awaited = [prefix for label, prefix in self._prefixes.items() if label not in self._dropped]
        if not awaited:
            self.open_cases = len(self._patients)
        while awaited and self._ahead and all(prefix.length >= self._ahead[0] for prefix in awaited):
            cases = self._ahead.pop(0)
            width = max(
                half_width(prefix.counts[:cases], self._patients[:cases], target=self._target)
                for prefix in self._prefixes.values()
                if prefix.length >= cases
            )
            if width <= self._target:
                self.stop = self.open_cases = cases
                return
            if cases >= self.open_cases or not self._batch:
                # A batch wave takes hours, so it holds all that is likely to be needed. Live, it is enough
                # to keep requests flowing, and those past the stop would be wasted.
                likely = cases_needed(width, cases, self._target) * (1 if self._batch else _LIVE_LOOKAHEAD)
                later = [*self._ahead, len(self._patients)]
                reach = max([later[0], *(checkpoint for checkpoint in later if checkpoint <= likely)])
                self.open_cases = max(self.open_cases, reach)


def precision_rules(plan: Plan) -> dict[Task, PrecisionRule]:
    """A rule for each task, or none without `--precision` or with only baselines."""
    target, repeats = plan.settings.precision, plan.settings.repeats
    labels = [row.label for row in plan.run.rows if not row.is_baseline]
    if target is None or not labels:
        return {}
    patients = {entry.id: entry.patient for entry in plan.dataset.entries}
    batch = any(map(plan.in_batch, plan.targets.values()))
    return {
        task: PrecisionRule(target, [patients[case] for case in ids], labels, repeats=repeats, batch=batch)
        for task, ids in plan.selection.cases.items()
    }
