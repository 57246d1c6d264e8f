"""What went into a table over several runs, and what was left out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.results.shared_cases import Advice, Shared
from runner.store.records import Reference, Run
from runner.tasks import Task
from runner.text import counted, first_few

_NAMED = 6


@dataclass(frozen=True)
class TableContents:
    references: Sequence[Reference]
    """The runs and results that have a row in it, the latest first."""
    rows: Mapping[str, Sequence[str]]
    """The ids of each row's runs and results, by label."""
    shared: Mapping[Task, Shared]
    advice: Advice | None
    other_data: Sequence[Run]
    """The runs that `--all` left out."""
    rescored: Sequence[str]
    """The ids of those that are scored otherwise here than when shown alone."""

    def as_json(self) -> dict[str, Any]:
        rows = [
            {"label": label, "task": task, "reason": reason}
            for task, shared in self.shared.items()
            for label, reason in shared.left_out.items()
        ]
        return {
            "runs": [each.id for each in self.references],
            "rows": [{"label": label, "runs": list(ids)} for label, ids in self.rows.items()],
            "rescored": list(self.rescored),
            "left_out": {
                "rows": rows,
                "cases": {task: shared.other_cases for task, shared in self.shared.items()},
                "runs": [{"run": run.id, "data": run.data_name} for run in self.other_data],
            },
            "suggested_min_cases": self.advice and self.advice.min_cases,
        }

    def notes(self) -> Iterator[str]:
        if self.other_data:
            names = _some(run.data_label for run in self.other_data)
            yield f"Left out: {counted(len(self.other_data), 'run')} on other data: {names}."
        yield from self._rows_left_out()
        if narrowed := {task: shared for task, shared in self.shared.items() if shared.other_cases}:
            counts = (
                f"{it.other_cases:,} of {it.other_cases + len(it.cases):,} for {task}"
                for task, it in narrowed.items()
            )
            yield f"Left out: the cases that not every row has answered, {', '.join(counts)}."
        if advice := self.advice:
            gains = ", ".join(f"{count:,} for {task}" for task, count in advice.cases.items())
            yield (
                f"The table is held to few cases by {_some(advice.labels)}. Run those on more cases, or add "
                f"--min-cases {advice.min_cases} to rank the other rows on {gains}."
            )
        if self.rescored:
            yield (
                "Every row is scored by this version, with the settings of the run last worked on. "
                f"Shown alone, these may score otherwise: {_some(self.rescored)}."
            )

    def _rows_left_out(self) -> Iterator[str]:
        tasks = defaultdict(list)
        for task, shared in self.shared.items():
            for label, reason in shared.left_out.items():
                tasks[label, reason].append(task)
        labels = defaultdict(list)
        for (label, reason), own in tasks.items():
            labels[", ".join(own), reason].append(label)
        for (where, reason), alike in labels.items():
            yield f"Left out of {where}: {_some(alike)} ({reason})."


def _some(names: Iterable[str]) -> str:
    return first_few(list(dict.fromkeys(names)), _NAMED)
