"""A run's results: what the leaderboard, `--json`, the report and the exports all show."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from runner.results.counts import TaskCounts, load_counts
from runner.results.figures import Level, figures_of
from runner.results.pairs import Pair, TaskTerms, compare_rows
from runner.results.standings import Standing, rank
from runner.scoring.bootstrap import Estimate
from runner.scoring.scorer import is_current
from runner.store import Store
from runner.store.ledger import Spend, spend_of
from runner.store.records import Invocation, Run
from runner.store.results import Scope
from runner.store.runs import invocations
from runner.tasks import Task


@dataclass(frozen=True, repr=False)
class Summary:
    run: Run
    invocation: Invocation
    spend: Spend
    results: Mapping[Task, Sequence[Standing]]
    """Each task's leaderboard, best first."""
    overall: Sequence[Standing]
    """The rows that have every task, best first."""
    pairs: Sequence[Pair]
    counts: Mapping[Task, TaskCounts]

    def __repr__(self) -> str:
        state = "complete" if self.complete else "incomplete"
        return f"<Summary of run {self.run.id}: {len(self.run.rows)} rows, {state}>"

    @property
    def complete(self) -> bool:
        """Whether every row has every selected case and repeat."""
        return all(
            line.figures.scored == line.figures.cases for lines in self.results.values() for line in lines
        )

    @property
    def truncated(self) -> int:
        """How many answers, of all rows and tasks, were given on a record that was cut."""
        return sum(line.figures.truncated for lines in self.results.values() for line in lines)

    @property
    def cut_off(self) -> int:
        """How many answers ended at the output cap."""
        return sum(line.figures.cut_off for lines in self.results.values() for line in lines)

    def scoring_warnings(self, *, with_folder: bool = True) -> list[str]:
        """What a reader must know if these are not today's scores of whole answers."""
        found = (scoring_warnings(each.scope, with_folder=with_folder) for each in self.counts.values())
        return list(dict.fromkeys(chain.from_iterable(found)))

    def as_json(self) -> dict[str, Any]:
        """The object that `--json` prints. Results follow the run's rows, and `overall` is best first."""
        order = {row: place for place, row in enumerate(self.run.rows)}
        lines = [(task, line) for task, lines in self.results.items() for line in lines]
        lines.sort(key=lambda each: order[each[1].figures.row])
        return {
            "run": self.run.id,
            "complete": self.complete,
            "cost_usd": self.spend.billed_usd,
            "possibly_spent_usd": self.spend.possibly_usd,
            "truncated": self.truncated,
            "cut_off": self.cut_off,
            "data": self.run.data_name,
            "notice": self.run.notice,
            "scoring_warnings": self.scoring_warnings(),
            "overall": [_standing(line) for line in self.overall],
            "results": [self._result(task, line) for task, line in lines],
        }

    def rows(self) -> list[dict[str, Any]]:
        """Flat rows for a dataframe: one for each model and task, with the same keys in each.

        `level_1` is a task's coarsest level, and only diagnoses have a `level_5`.
        """
        depth = max((len(task_counts.levels) for task_counts in self.counts.values()), default=0)
        rows = []
        for result in self.as_json()["results"]:
            levels = [_flat(level) for level in result.pop("levels")]
            levels += [dict.fromkeys(levels[0])] * (depth - len(levels))
            row = {"run": self.run.id, **_flat(result)}
            for number, level in enumerate(levels, 1):
                row.update({f"level_{number}_{name}": value for name, value in level.items()})
            rows.append(row)
        return rows

    def overall_rows(self) -> list[dict[str, Any]]:
        """Flat rows for a dataframe: one for each model that has every task, best first."""
        return [{"run": self.run.id, **_flat(_standing(line))} for line in self.overall]

    def _result(self, task: Task, line: Standing) -> dict[str, Any]:
        task_counts, scorer = self.counts[task], self.invocation.scorers[task]
        return {
            "model": line.figures.row.model,
            "task": task,
            **_standing(line),
            "drawn": task_counts.drawn,
            "stopped_early": task_counts.selected < task_counts.drawn,
            "tree": scorer.get("tree"),
            "matcher": scorer.get("matcher"),
            "matcher_version": scorer.get("version"),
            "scorer": scorer["id"],
            "read": scorer.get("notation", "both"),
            "levels": [_level(level) for level in line.figures.levels],
        }


def summarise(
    store: Store, run: Run, invocation: Invocation | None = None, *, shard: tuple[int, int] | None = None
) -> Summary:
    """The results of an invocation, by default the run's latest. `shard` is (index from 0, count)."""
    invocation = invocation or invocations(store, run.id)[0]
    all_counts = load_counts(store, run, invocation, shard=shard)
    by_task, overall = figures_of(all_counts)
    pairs = compare_rows([TaskTerms.of(task_counts) for task_counts in all_counts])
    results = {
        task_counts.task: rank(
            (each for each in by_task if each.task == task_counts.task),
            [pair for pair in pairs if pair.task == task_counts.task],
        )
        for task_counts in all_counts
    }
    overall_pairs = [pair for pair in pairs if pair.task is None or len(all_counts) == 1]
    return Summary(
        run, invocation, spend_of(store, run.id), results, rank(overall, overall_pairs), pairs,
        {task_counts.task: task_counts for task_counts in all_counts},
    )  # fmt: skip


def scoring_warnings(scope: Scope, *, with_folder: bool = True) -> Iterator[str]:
    scorer, command = scope.invocation.scorers[scope.task], f"python -m runner score {scope.run.id}"
    if with_folder:
        command += f" --cache {shlex.quote(str(scope.store.folder))}"
    if not is_current(scorer):
        yield f"An older version scored these results. To score them again, at no cost: {command}"
    if (notation := scorer.get("notation", "both")) != "both":
        yield f"Answers were read by their {notation} alone. To read them whole: {command}"


def _standing(line: Standing) -> dict[str, Any]:
    figures = line.figures
    return {
        "model": figures.row.model,
        "variant": figures.row.variant,
        "label": figures.row.label,
        "cases": figures.cases,
        "scored": figures.scored,
        "patients": figures.patients,
        **_estimate("micro_f1", figures.micro_f1, "ci"),
        **_estimate("code_f1", figures.code_f1),
        **_estimate("mean_f1", figures.mean_f1),
        **_estimate("macro_f1", figures.macro_f1),
        **_estimate("f1_before_reprompts", figures.first_f1),
        "reprompt_rate": figures.reprompt_rate,
        "truncated": figures.truncated,
        "cut_off": figures.cut_off,
        "repeat_f1": list(figures.repeat_f1),
        "repeat_sd": figures.repeat_sd,
        "cost_usd": figures.cost_usd,
        "rank": line.ranks and list(line.ranks),
        "tied_with": list(line.tied_with),
        "equal_to": list(line.equal_to),
        "beats_baseline": line.beats_baseline,
        "model_versions": list(figures.model_versions),
    }


def _level(level: Level) -> dict[str, Any]:
    return {
        "name": level.name,
        "tp": level.tp,
        "fp": level.fp,
        "fn": level.fn,
        "precision": level.precision,
        "recall": level.recall,
        **_estimate("f1", level.f1, "ci"),
    }


def _estimate(name: str, found: Estimate, interval_name: str | None = None) -> dict[str, Any]:
    return {name: found.value, interval_name or f"{name}_ci": found.ci and list(found.ci)}


def _flat(values: Mapping[str, Any]) -> dict[str, Any]:
    flat = {}
    for name, value in values.items():
        if name in ("ci", "rank") or name.endswith("_ci"):
            flat[f"{name}_low"], flat[f"{name}_high"] = value or (None, None)
        else:
            flat[name] = "; ".join(map(str, value)) if isinstance(value, list) else value
    return flat
