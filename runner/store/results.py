"""Read the answers that a leaderboard covers: a run's, a result's, or those of a table over several."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

from runner.scoring.answers import ScoredAnswer, ScoredItem
from runner.scoring.label_set import LabelSet, labels_in
from runner.store.database import Store
from runner.store.records import Invocation, Reference, Run
from runner.tasks import TASKS, Task

_PAGE = 500


class Source(NamedTuple):
    """Where answers are stored."""

    run: str
    scorer: str
    label: str
    table: str = "answers"


@dataclass(frozen=True)
class RowSources:
    """Where a row's answer to each case is. A source of None means that it has none."""

    repeats: int
    usual: Source | None = None
    by_case: Mapping[str, Source | None] = field(default_factory=dict)

    def of(self, case_id: str) -> Source | None:
        return self.by_case.get(case_id, self.usual)


@dataclass(frozen=True)
class Scope:
    """One task's cases and rows, or a part of that: a shard (index, count), or a span of positions."""

    store: Store
    run: Run
    invocation: Invocation
    task: Task
    case_ids: Sequence[str]
    """Of the whole task, in order."""
    sources: Mapping[str, RowSources]
    """By label."""
    other_gold: Mapping[str, list[str]] = field(default_factory=dict)
    """The gold that these answers were scored against, where the store now has another."""
    shard: tuple[int, int] = (0, 1)
    span: tuple[int, int] = (0, sys.maxsize)
    uncorrected: bool = False
    """Whether `counts` gives the scores without corrections."""

    @property
    def labels(self) -> list[str]:
        return [row.label for row in self.run.rows if self.task in row.tasks]

    @property
    def levels(self) -> list[str]:
        return list(self.invocation.scorers[self.task]["levels"])

    def label_set(self) -> LabelSet | None:
        """What the task is scored within. `gold` and the answers' items still have all their codes."""
        return labels_in(self.invocation.scorers[self.task], self.task)

    def size(self) -> int:
        """How many cases the whole task has selected."""
        return len(self.case_ids)

    def pages(self) -> Iterator["Scope"]:
        """The task in spans small enough to hold in memory."""
        return (replace(self, span=(start, start + _PAGE)) for start in range(0, self.size(), _PAGE))

    def only(self, position: int) -> "Scope":
        return replace(self, span=(position, position + 1))

    def selected(self) -> list[str]:
        """The case ids, in the run's order."""
        (start, stop), (index, count) = self.span, self.shard
        return list(self.case_ids[start + (index - start) % count : stop : count])

    def patients(self) -> dict[str, str]:
        """By case id, in order. The store knows a case from its first answer."""
        return dict(self._cases("patient"))

    def groups(self) -> Iterator[tuple[str, dict[str, list[str]]]]:
        return ((case_id, json.loads(groups)) for case_id, groups in self._cases("groups"))

    def gold(self) -> Iterator[tuple[str, list[str]]]:
        for case_id, stored in self._cases("gold"):
            yield case_id, self.other_gold.get(case_id) or json.loads(stored).get(self.task, [])

    def answered(self) -> int:
        """How many answers all the rows have given."""
        return sum(count for label in self.labels for (count,) in self._answers(label, "count(*)"))

    def counts(self, label: str) -> Iterator[tuple[str, int, int, str, str, int, int]]:
        """(case id, repeat, reprompts, counts as JSON, the same before reprompts, truncated, cut off)."""
        counts = "coalesce(uncorrected_counts, counts)" if self.uncorrected else "counts"
        columns = f"a.case_id, repeat, reprompts, {counts}, first_counts, truncated, cut_off"
        return self._answers(label, columns)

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
        if (sources := self.sources.get(label)) is None:
            return
        for source, case_ids in groupby(self.selected(), sources.of):
            if source is not None:
                # A cross join makes SQLite walk the ids in their order, and look each answer up.
                yield from self.store.rows(
                    f"select {columns} from json_each(?) s cross join {source.table} a on a.run = ? "
                    f"and a.scorer = ? and a.label = ? and a.task = ? and a.case_id = s.value "
                    f"and a.repeat < ? {joined}",
                    [json.dumps(list(case_ids)), *source[:3], self.task, sources.repeats],
                )

    def _cases(self, column: str) -> Iterator[Any]:
        return self.store.rows(
            f"select c.id, c.{column} from json_each(?) s cross join cases c "
            "on c.data = ? and c.id = s.value",
            [json.dumps(self.selected()), self.run.identity["data"]],
        )


def scopes(store: Store, run: Run, invocation: Invocation, shard: tuple[int, int] = (0, 1)) -> list[Scope]:
    """A scope for each task that has cases, in the benchmark's order, with the answers that are there now."""
    found, repeats = [], run.repeats
    for task in TASKS:
        if task in invocation.scorers and (case_ids := selection_of(store, invocation, task)):
            scorer = invocation.scorers[task]["id"]
            sources = {
                row.label: RowSources(repeats, Source(run.id, scorer, row.label))
                for row in run.rows
                if task in row.tasks
            }
            found.append(Scope(store, run, invocation, task, case_ids, sources, shard=shard))
    return found


def scopes_of(store: Store, reference: Reference) -> list[Scope]:
    """The scopes of a run as it stands, or of a result as it was."""
    run, invocation, result = reference.run, reference.invocation, reference.result
    if result is None:
        return scopes(store, run, invocation)
    unanswered = json.loads(store.row("select unanswered from invocations where id = ?", [invocation.id])[0])
    query = "select case_id, gold from former_gold where run = ? and result = ?"
    former_gold = {case_id: json.loads(gold) for case_id, gold in store.rows(query, [run.id, result])}
    found = []
    for scope in scopes(store, run, invocation, invocation.shard):
        sources = {}
        for (label, own), places in zip(sorted(scope.sources.items()), unanswered[scope.task], strict=True):
            copies = Source(run.id, result, label)
            gaps = [scope.case_ids[place] for place in places]
            copied = dict.fromkeys(answered_cases(store, copies, scope.task, own.repeats), copies)
            sources[label] = replace(own, by_case={**copied, **dict.fromkeys(gaps)})
        gold = {case_id: own.get(scope.task, []) for case_id, own in former_gold.items()}
        found.append(replace(scope, sources=sources, other_gold=gold))
    return found


def selection_of(store: Store, invocation: Invocation, task: Task) -> list[str]:
    query = "select case_id from selection where invocation = ? and task = ? order by position"
    return [case_id for (case_id,) in store.rows(query, [invocation.id, task])]


def selection_sizes(store: Store, invocation: Invocation) -> dict[Task, int]:
    query = "select task, count(*) from selection where invocation = ? group by task"
    sizes = dict(store.rows(query, [invocation.id]))
    return {task: sizes[task] for task in TASKS if task in sizes}


def answered_cases(store: Store, source: Source, task: Task, repeats: int) -> list[str]:
    """The cases for which a source has every repeat, whatever selected them."""
    query = (
        f"select case_id from {source.table} where run = ? and scorer = ? and label = ? and task = ? "
        "and repeat < ?5 group by case_id having count(*) = ?5"
    )
    return [case_id for (case_id,) in store.rows(query, [*source[:3], task, repeats])]
