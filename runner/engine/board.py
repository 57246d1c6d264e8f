"""What the lanes of one invocation share: results so far, and the gates that keep them in step."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from runner.ask.decisions import Decisions
from runner.ask.door import Door
from runner.ask.halt import Halt, stop_all
from runner.ask.line import BUDGET_SPENT
from runner.cases import Case
from runner.cases.subgroups import with_profile_groups
from runner.engine.desk import Desk
from runner.engine.plan import Plan
from runner.engine.precision import PrecisionRule
from runner.engine.progress import Progress, RowProgress, TaskProgress
from runner.engine.selection import Unit
from runner.engine.turnstile import Turnstile
from runner.errors import ClibenchError
from runner.scoring.answers import ScoredAnswer
from runner.scoring.counts import pooled
from runner.store import Store, runs
from runner.store.records import Row
from runner.strategy.baselines import Baselines
from runner.tasks import Task

_ANSWERS_PER_WRITE = 200


class Board:
    def __init__(
        self, plan: Plan, store: Store, progress: Progress, halts: Sequence[Halt], turnstile: Turnstile | None
    ) -> None:
        self.plan, self.desk = plan, Desk(plan.scorers, store)
        self._store, self._progress, self._halts, self._turnstile = store, progress, halts, turnstile
        self.decisions = Decisions(store, plan.run.id, again=plan.settings.reprompt_again)
        self.rules = _stopping_rules(plan)
        self._counted: dict[Task, list[tuple[TaskProgress, int, tuple[int, int, int], int]]] = {
            task: [] for task in self.rules
        }
        self._unwritten: list[tuple[str, Case, ScoredAnswer]] = []
        self._failed: set[str] = set()
        self._change = asyncio.Event()
        self._baselines: asyncio.Task[Baselines] | None = None
        self.fault: Exception | None = None
        """An error that nobody foresaw, to be raised once the replies in flight are stored."""

    def changed(self) -> None:
        self._change.set()

    async def next_change(self) -> None:
        self._change.clear()
        await self._change.wait()

    def opens(self, index: int, unit: Unit) -> bool:
        rule = self.rules.get(unit.task)
        if rule and unit.position >= rule.open_cases:
            return False
        return self._turnstile is None or self._turnstile.opens(index)

    def is_past_budget(self, index: int) -> bool:
        """Once the budget is spent, free models and baselines go as far as the others got, and no further."""
        if self._turnstile is None or index < self._turnstile.opened:
            return False
        return any(halt.reason is BUDGET_SPENT for halt in self._halts)

    def is_past_stop(self, unit: Unit) -> bool:
        rule = self.rules.get(unit.task)
        return rule is not None and rule.stop is not None and unit.position >= rule.stop

    async def baselines(self) -> Baselines:
        if self._baselines is None:  # It may read a training split of several GB.
            work = asyncio.to_thread(Baselines, self.plan.dataset, list(self.plan.scorers))
            self._baselines = asyncio.create_task(work)
        return await asyncio.shield(self._baselines)

    def restore(self, row: Row, progress: RowProgress, door: Door) -> set[Unit]:
        """Count the answers that earlier invocations scored, and return their units."""
        finished = set()
        for task in row.tasks:
            units = {(unit.case_id, unit.repeat): unit for unit in self.plan.units if unit.task == task}
            cell, scorer = progress.cells[task], self.plan.scorers[task].id
            stored = runs.stored_counts(self._store, self.plan.run.id, scorer, row.label, task)
            for case_id, repeat, counts, reprompts, turns in stored:
                if (unit := units.get((case_id, repeat))) and self.decisions.are_settled(turns):
                    finished.add(unit)
                    for key in turns:
                        door.count_stored(key, cell)
                    self._count(row.label, unit, cell, pooled(counts), reprompts)
        return finished

    def record(self, unit: Unit, case: Case, answer: ScoredAnswer, cell: TaskProgress) -> None:
        """Answers are written in bulk. One lost to a kill is worked out again from its stored replies."""
        kept = replace(with_profile_groups(case), note="", labs="", radiology="")
        self._unwritten.append((self.plan.scorers[unit.task].id, kept, answer))
        self._count(answer.label, unit, cell, pooled(answer.counts), answer.reprompts)
        self.changed()
        if len(self._unwritten) >= _ANSWERS_PER_WRITE:
            self.write()

    def record_failure(self, label: str, unit: Unit, cell: TaskProgress, message: str) -> None:
        cell.failures += 1
        if label not in self._failed:
            self._failed.add(label)
            self._progress.report(f"{label} left a case unanswered: {message}")
        self._apply_rule(unit.task, label, unit.position, (0, 0, 0))

    def lose(self, label: str, reason: str) -> None:
        """A lane has stopped short."""
        self._progress.report(reason)
        if any(halt.reason is None for halt in self._halts):
            for task, rule in self.rules.items():
                rule.drop(label)
                self._after_decision(task)

    def write(self) -> None:
        answers, self._unwritten = self._unwritten, []
        if not (answers or self.decisions.unsaved):
            return
        with self._store.writing():
            self.decisions.save({key for _, _, answer in answers for key in answer.turns})
            runs.save_answers(self._store, self.plan.run, answers)

    @contextmanager
    def stopping_on_error(self) -> Iterator[None]:
        """A full disk or a matcher that cannot load stops the sending. Replies in flight are still kept."""
        try:
            yield
        except ClibenchError as error:
            stop_all(self._halts, str(error))
            self._progress.report(str(error))
            self.changed()
        except Exception as error:
            self.fault = self.fault or error
            stop_all(self._halts, f"An unexpected {type(error).__name__} stopped the run.")
            self.changed()

    def _count(
        self, label: str, unit: Unit, cell: TaskProgress, counts: tuple[int, int, int], reprompts: int
    ) -> None:
        if self.is_past_stop(unit):
            return
        cell.add(counts, reprompts)
        if unit.task in self.rules:
            self._counted[unit.task].append((cell, unit.position, counts, reprompts))
            self._apply_rule(unit.task, label, unit.position, counts)

    def _apply_rule(self, task: Task, label: str, position: int, counts: tuple[int, int, int]) -> None:
        if rule := self.rules.get(task):
            rule.add(label, position, counts)
            self._after_decision(task)

    def _after_decision(self, task: Task) -> None:
        """Once a task has stopped, its running figures cover only the cases before the stop."""
        if (stop := self.rules[task].stop) is None:
            return
        for cell, position, counts, reprompts in self._counted[task]:
            if position >= stop:
                cell.add(counts, reprompts, sign=-1)
        self._counted[task].clear()
        for row in self._progress.rows:
            if task in row.cells:
                row.cells[task].total = stop * self.plan.settings.repeats


def _stopping_rules(plan: Plan) -> dict[Task, PrecisionRule]:
    settings = plan.settings
    if settings.precision is None:
        return {}
    patients = {entry.id: entry.patient for entry in plan.dataset.entries}
    labels = [row.label for row in plan.run.rows if not row.is_baseline]
    batch = any(map(plan.in_batch, plan.targets.values()))
    return {
        task: PrecisionRule(
            settings.precision,
            [patients[case] for case in ids],
            labels,
            repeats=settings.repeats,
            batch=batch,
        )
        for task, ids in plan.selection.cases.items()
        if labels
    }
