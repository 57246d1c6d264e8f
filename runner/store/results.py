"""Read the answers that a run's figures cover: its invocation's selection, under that one's scorers."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from runner.scoring.answers import ScoredAnswer, ScoredItem
from runner.store.database import Store
from runner.store.records import Invocation, Run
from runner.tasks import TASKS, Task

# A cross join makes SQLite walk the selection, which is already in order, and look each answer up.
_ANSWERS = (
    "selection s cross join answers a on a.run = ? and a.scorer = ? and a.label = ? and a.task = s.task "
    "and a.case_id = s.case_id"
)
_SELECTED = "s.invocation = ? and s.task = ? and s.position % ? = ? and s.position >= ? and s.position < ?"
_PAGE = 500


@dataclass(frozen=True)
class Scope:
    """One task of one invocation, or a part of that: a shard (index, count), or a span of positions."""

    store: Store
    run: Run
    invocation: Invocation
    task: Task
    shard: tuple[int, int] = (0, 1)
    span: tuple[int, int] = (0, sys.maxsize)

    @property
    def labels(self) -> list[str]:
        return [row.label for row in self.run.rows if self.task in row.tasks]

    @property
    def levels(self) -> list[str]:
        return list(self.invocation.scorers[self.task]["levels"])

    def size(self) -> int:
        """How many cases the whole task has selected."""
        query = "select count(*) from selection where invocation = ? and task = ?"
        return int(self.store.row(query, self._selection[:2])[0])

    def pages(self) -> Iterator["Scope"]:
        """The task in spans small enough to hold in memory."""
        return (replace(self, span=(start, start + _PAGE)) for start in range(0, self.size(), _PAGE))

    def only(self, position: int) -> "Scope":
        return replace(self, span=(position, position + 1))

    def selected(self) -> list[str]:
        """The case ids, in the run's order."""
        query = f"select case_id from selection s where {_SELECTED} order by position"
        return [case_id for (case_id,) in self.store.rows(query, self._selection)]

    def patients(self) -> dict[str, str]:
        """By case id, in order. The store knows a case from its first answer."""
        return dict(self._cases("patient"))

    def groups(self) -> Iterator[tuple[str, dict[str, list[str]]]]:
        return ((case_id, json.loads(groups)) for case_id, groups in self._cases("groups"))

    def gold(self) -> Iterator[tuple[str, list[str]]]:
        return ((case_id, json.loads(gold).get(self.task, [])) for case_id, gold in self._cases("gold"))

    def answered(self) -> int:
        """How many answers all the rows have given."""
        return sum(count for label in self.labels for (count,) in self._answers(label, "count(*)"))

    def counts(self, label: str) -> Iterator[tuple[str, int, int, str, str, int, int]]:
        """(case id, repeat, reprompts, counts as JSON, the same before reprompts, truncated, cut off)."""
        return self._answers(label, "a.case_id, repeat, reprompts, counts, first_counts, truncated, cut_off")

    def items(self, label: str) -> Iterator[tuple[str, str, int, int, str]]:
        """(case id, outcome, truncated, cut off, the items as JSON)."""
        return self._answers(label, "a.case_id, outcome, truncated, cut_off, items")

    def replies(self, label: str) -> Iterator[tuple[str, float | None, str | None]]:
        """(key, cost in USD, model version) of the replies behind a row's answers. A key may recur."""
        joined = "cross join json_each(a.turns) turn cross join replies r on r.key = turn.value"
        return self._answers(label, "r.key, r.cost_usd, r.model_version", joined)

    def turns(self, label: str) -> Iterator[list[str]]:
        """The keys of the requests behind each of a row's answers."""
        return (json.loads(turns) for (turns,) in self._answers(label, "turns"))

    def answers(self, label: str) -> Iterator[ScoredAnswer]:
        columns = "a.case_id, repeat, outcome, text, reprompts, truncated, cut_off, "
        for case_id, repeat, outcome, text, reprompts, truncated, cut_off, *lists in self._answers(
            label, columns + "items, counts, first_counts, turns"
        ):
            items, counts, first_counts, turns = map(json.loads, lists)
            yield ScoredAnswer(
                label, self.task, case_id, repeat, outcome, text, [ScoredItem(*item) for item in items],
                counts, first_counts, turns, reprompts, bool(truncated), bool(cut_off),
            )  # fmt: skip

    def _answers(self, label: str, columns: str, joined: str = "") -> Iterator[Any]:
        scorer = self.invocation.scorers[self.task]["id"]
        return self.store.rows(
            f"select {columns} from {_ANSWERS} {joined} where {_SELECTED} order by s.position",
            [self.run.id, scorer, label, *self._selection],
        )

    def _cases(self, column: str) -> Iterator[Any]:
        return self.store.rows(
            f"select c.id, c.{column} from selection s cross join cases c on c.data = ? and c.id = s.case_id "
            f"where {_SELECTED} order by s.position",
            [self.run.identity["data"], *self._selection],
        )

    @property
    def _selection(self) -> list[object]:
        return [self.invocation.id, self.task, self.shard[1], self.shard[0], *self.span]


def scopes(store: Store, run: Run, invocation: Invocation, shard: tuple[int, int] = (0, 1)) -> list[Scope]:
    """A scope for each task that has cases, in the benchmark's order."""
    found = (Scope(store, run, invocation, task, shard) for task in TASKS if task in invocation.scorers)
    return [scope for scope in found if scope.size()]
