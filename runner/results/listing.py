"""What a store holds: its runs, and a run's cases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from runner.results.adjustments import adjustment_fields
from runner.results.counts import TaskCounts
from runner.results.resuming import resume_commands
from runner.scoring.counts import f1
from runner.store import Store
from runner.store.ledger import Spend, spend_of
from runner.store.records import Invocation, Run
from runner.store.results import scopes, selection_sizes
from runner.store.runs import all_runs, invocations, results_among
from runner.tasks import Task


@dataclass(frozen=True)
class ListedResult:
    invocation: Invocation
    cases: Mapping[Task, int]
    expected: int
    """Cases, summed over rows and tasks, as `Invocation.scored` is."""

    @property
    def complete(self) -> bool:
        return self.invocation.scored >= self.expected

    @property
    def scoring(self) -> Mapping[str, Any]:
        """The first task's scorer. The others have the same matcher and versions."""
        return next(iter(self.invocation.scorers.values()), {})

    def as_json(self) -> dict[str, Any]:
        return {
            "result": self.invocation.result,
            "started": _date(self.invocation),
            "complete": self.complete,
            "cases": dict(self.cases),
            "shard": self.invocation.settings.get("shard"),
            "matcher": self.scoring.get("matcher"),
            "matcher_version": self.scoring.get("version"),
            "read": self.scoring.get("notation", "both"),
            **adjustment_fields(list(self.invocation.scorers.values())),
        }


@dataclass(frozen=True)
class ListedRun:
    run: Run
    invocation: Invocation
    state: str
    """`complete`, `running`, `incomplete`, `interrupted`, or `killed` if its process died."""
    answered: int
    expected: int
    spend: Spend
    results: Sequence[ListedResult]
    resume: Sequence[str]
    """The commands that would take it further, if it is neither complete nor running."""

    def as_json(self) -> dict[str, Any]:
        return {
            "run": self.run.id,
            "state": self.state,
            "complete": self.state == "complete",
            "started": _date(self.invocation),
            "data": self.run.data_name,
            "tasks": list(self.run.identity["tasks"]),
            "models": [row.label for row in self.run.rows],
            "answered": self.answered,
            "expected": self.expected,
            "cost_usd": self.spend.billed_usd,
            "possibly_spent_usd": self.spend.possibly_usd,
            "pending_usd": self.spend.pending_usd,
            "command": self.invocation.command,
            "resume": list(self.resume),
            "problems": list(self.invocation.problems),
            "result": self.invocation.result,
            "results": [each.as_json() for each in self.results],
        }


def list_runs(store: Store) -> list[ListedRun]:
    """Every run, the one last worked on first."""
    listed = []
    for run in all_runs(store):
        known = invocations(store, run.id)
        latest = known[0]
        tasks = scopes(store, run, latest)
        answered = sum(scope.answered() for scope in tasks)
        expected = sum(scope.size() * len(scope.labels) for scope in tasks) * run.repeats
        state: str = latest.state
        if not is_running(store, latest):
            # A shard that has done its part leaves the run incomplete, and a merge may complete it.
            stopped = {"running": "killed", "complete": "incomplete"}.get(state, state)
            state = "complete" if answered >= expected else stopped
        results = [_listed_result(store, run, each) for each in results_among(known).values()]
        resume = [] if state in ("complete", "running") else resume_commands(store, latest)
        spend = spend_of(store, run.id)
        listed.append(ListedRun(run, latest, state, answered, expected, spend, results, resume))
    return listed


def _listed_result(store: Store, run: Run, invocation: Invocation) -> ListedResult:
    index, count = invocation.shard
    cases = {
        task: len(range(index, size, count)) for task, size in selection_sizes(store, invocation).items()
    }
    return ListedResult(invocation, cases, sum(cases.get(task, 0) for row in run.rows for task in row.tasks))


def _date(invocation: Invocation) -> str:
    return datetime.fromtimestamp(invocation.started_at, UTC).isoformat(timespec="seconds")


def is_running(store: Store, invocation: Invocation) -> bool:
    return invocation.state == "running" and store.owners.is_alive(invocation.owner)


def list_cases(task_counts: TaskCounts, labels: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A task's case ids in the run's order, each with the mean, lowest and highest micro F1 of those rows."""
    places = task_counts.places
    by_row = [(each.scored, each.counts.sum(axis=1)) for each in task_counts.rows if each.row.label in labels]
    for case_id in task_counts.scope.selected():
        place = places.get(case_id)
        scores = [
            f1(*counts[place].tolist()) for scored, counts in by_row if place is not None and scored[place]
        ]
        yield {
            "id": case_id,
            "task": task_counts.task,
            "answered": len(scores),
            "mean_f1": sum(scores) / len(scores) if scores else None,
            "lowest_f1": min(scores, default=None),
            "highest_f1": max(scores, default=None),
        }
