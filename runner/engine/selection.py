"""Which cases a run covers, and the one order in which every model takes them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runner.cases import Dataset
from runner.cases.case import shuffled
from runner.errors import InputError
from runner.tasks import TASKS, Task


class Unit(NamedTuple):
    """One answer to get from each model."""

    task: Task
    position: int
    case_id: str
    repeat: int


class Selection:
    def __init__(self, dataset: Dataset, tasks: Sequence[Task], *, seed: int, limit: int | None) -> None:
        """With no `tasks`, all that the data has gold for."""
        entries = shuffled(dataset.entries, seed)
        whole = {task: [entry.id for entry in entries if task in entry.tasks] for task in TASKS}
        if empty := [task for task in tasks if not whole[task]]:
            present = ", ".join(task for task in TASKS if whole[task])
            raise InputError(f"No case in {dataset.name} has gold for {empty[0]}. It has: {present}.")
        self.cases: Mapping[Task, Sequence[str]] = {
            task: ids[:limit] for task, ids in whole.items() if ids and (task in tasks or not tasks)
        }
        limited = any(len(ids) < len(whole[task]) for task, ids in self.cases.items())
        self._ranks = None if limited else {entry.id: rank for rank, entry in enumerate(entries)}
        self.tasks_per_case = Counter(case_id for ids in self.cases.values() for case_id in ids)

    def units(self, repeats: int, shard: tuple[int, int] | None) -> list[Unit]:
        """Tasks advance together, and a case's tasks are next to each other where the limit allows."""
        index, shards = shard or (0, 1)
        units = [
            Unit(task, position, ids[position], repeat)
            for task, ids in self.cases.items()
            for position in range(index, len(ids), shards)
            for repeat in range(repeats)
        ]
        ranks = self._ranks
        return sorted(units, key=lambda unit: ranks[unit.case_id] if ranks else unit.position)
