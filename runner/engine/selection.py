"""Which cases a run covers, and the one order in which every model takes them.

Both are kept in arrays, since an object for each unit would be most of a large run's memory.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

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
        whole = {task: [rank for rank, it in enumerate(entries) if task in it.tasks] for task in TASKS}
        if empty := [task for task in tasks if not whole[task]]:
            present = ", ".join(task for task in TASKS if whole[task])
            raise InputError(f"No case in {dataset.name} has gold for {empty[0]}. It has: {present}.")
        ranks = {task: own[:limit] for task, own in whole.items() if own and (task in tasks or not tasks)}
        self.cases: Mapping[Task, Sequence[str]] = {
            task: [entries[rank].id for rank in own] for task, own in ranks.items()
        }
        limited = any(len(own) < len(whole[task]) for task, own in ranks.items())
        self.sort_keys = {task: np.array(range(len(own)) if limited else own) for task, own in ranks.items()}
        """By task and position. A case's tasks share one, unless the limit gives them other cases."""
        self._dataset = dataset
        self._positions = {task: np.full(len(dataset), -1, np.int32) for task in ranks}
        for task, ids in self.cases.items():
            self._positions[task][list(map(dataset.index, ids))] = range(len(ids))
        self.mean_tasks = sum(map(len, ranks.values())) / len(set().union(*ranks.values()))
        """How many tasks a selected case has, on average."""

    def position(self, task: Task, case_id: str) -> int | None:
        """A case's place among a task's. None if the task does not cover it."""
        if case_id not in self._dataset:
            return None
        position = self._positions[task].item(self._dataset.index(case_id))
        return None if position < 0 else position

    def count_tasks(self, case_id: str) -> int:
        return sum(self.position(task, case_id) is not None for task in self.cases)


class Units:
    """A selection's units, or a shard's, in order. Tasks advance together, and repeats are side by side."""

    def __init__(self, selection: Selection, repeats: int, shard: tuple[int, int] | None) -> None:
        index, shards = shard or (0, 1)
        self._selection, self._repeats, self._tasks = selection, repeats, list(selection.cases)
        own = {task: np.arange(index, len(ids), shards) for task, ids in selection.cases.items()}
        keys = np.concatenate([selection.sort_keys[task][positions] for task, positions in own.items()])
        order, sizes = np.argsort(keys, kind="stable"), list(map(len, own.values()))
        self._task_numbers = np.repeat(np.arange(len(own), dtype=np.int8), sizes)[order]
        self._positions = np.concatenate(list(own.values()), dtype=np.int32)[order]
        self._places = {task: np.full(len(ids), -1, np.int32) for task, ids in selection.cases.items()}
        for number, task in enumerate(self._tasks):
            places = np.flatnonzero(self._task_numbers == number)
            self._places[task][self._positions[places]] = places

    def __len__(self) -> int:
        return len(self._positions) * self._repeats

    def __getitem__(self, index: int) -> Unit:
        place, repeat = divmod(index, self._repeats)
        task, position = self._tasks[self._task_numbers.item(place)], self._positions.item(place)
        return Unit(task, position, self._selection.cases[task][position], repeat)

    def __iter__(self) -> Iterator[Unit]:
        return map(self.__getitem__, range(len(self)))

    def index(self, unit: Unit) -> int:
        return self._places[unit.task].item(unit.position) * self._repeats + unit.repeat

    def find(self, task: Task, case_id: str, repeat: int) -> Unit | None:
        """None for one that is not selected, or is another shard's."""
        position = self._selection.position(task, case_id)
        if position is None or self._places[task].item(position) < 0 or repeat >= self._repeats:
            return None
        return Unit(task, position, case_id, repeat)
