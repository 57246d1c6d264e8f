"""A run's results: what the leaderboard, `--json`, the report and the exports all show."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from runner.results.adjustments import adjustment_fields, adjustment_notes, table_notes
from runner.results.choice import choose_labels, choose_tasks
from runner.results.counts import TaskCounts, load_counts
from runner.results.figures import Figures, Level, figures_of
from runner.results.pairs import Pair, TaskTerms, compare_rows
from runner.results.standings import Standing, rank
from runner.results.table_contents import TableContents
from runner.scoring.bootstrap import Estimate
from runner.scoring.scorer import is_current
from runner.store import Store
from runner.store.ledger import Spend, spend_of
from runner.store.records import TABLE, Invocation, Reference, Run
from runner.store.result_ids import fingerprint
from runner.store.results import Scope, scopes, scopes_of, selection_sizes
from runner.store.runs import invocations
from runner.tasks import Task

_ADDED_COLUMNS = (
    "truncated", "cut_off", "equal_to", "label_set", "label_set_size",
    "corrections", "corrections_model_labelled", "f1_without_corrections", "read",
)  # fmt: skip
"""Those that the first release lacked. Add a new one at the end."""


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
    result: str | None = None
    """The id that always gives these figures. A table has none, nor has a run that has moved on."""
    wider: tuple[str, Mapping[Task, int]] | None = None
    """The id and cases of the run's result that has scored the most, if that is more than these."""
    table: TableContents | None = None
    """For a table over several runs, whose `run` and `invocation` are made up of theirs."""
    uncorrected: Mapping[tuple[Task | None, str], Figures] = field(default_factory=dict)
    """If there are corrections, the figures without them, by task (None for overall) and label."""

    def __repr__(self) -> str:
        state = "complete" if self.complete else "incomplete"
        return f"<Summary of run {self.run.id}: {len(self.run.rows)} rows, {state}>"

    @property
    def id(self) -> str:
        """The most exact id that these figures have."""
        return self.result or self.run.id

    @property
    def figures(self) -> list[Figures]:
        """Of every row on every task."""
        return [line.figures for lines in self.results.values() for line in lines]

    @property
    def depth(self) -> int:
        """The most levels that any task has."""
        return max((len(task_counts.levels) for task_counts in self.counts.values()), default=0)

    @property
    def complete(self) -> bool:
        """Whether every row has every selected case and repeat."""
        return all(each.scored == each.cases for each in self.figures)

    @property
    def truncated(self) -> int:
        """How many answers, of all rows and tasks, were given on a record that was cut."""
        return sum(each.truncated for each in self.figures)

    @property
    def cut_off(self) -> int:
        """How many answers ended at the output cap."""
        return sum(each.cut_off for each in self.figures)

    def scoring_warnings(self, *, with_folder: bool = True) -> list[str]:
        """What a reader must know if these are not today's scores of whole answers."""
        found = (scoring_warnings(each.scope, with_folder=with_folder) for each in self.counts.values())
        in_table = table_notes(self.invocation.scorers, self.table.references) if self.table else ()
        return list(dict.fromkeys(chain(*found, in_table)))

    def adjustments(self, task: Task | None = None) -> dict[str, Any]:
        """The label set and corrections of one task, or of all."""
        return adjustment_fields(
            [self.invocation.scorers[each] for each in ([task] if task else self.counts)]
        )

    def adjustment_notes(self) -> list[str]:
        """The label set and corrections, in words."""
        return [note for task in self.counts for note in adjustment_notes(task, self.invocation.scorers)]

    def uncorrected_f1(self, figures: Figures) -> float | None:
        """A row's micro F1 without corrections. None if there are none."""
        own = self.uncorrected.get((figures.task, figures.row.label))
        return own.micro_f1.value if own else None

    def coverage_notes(self) -> list[str]:
        """What the store holds beyond these figures: a run's wider result, or what a table left out."""
        notes = list(self.table.notes()) if self.table else []
        partial = [row.label for row in self.run.rows if len(row.tasks) < len(self.counts)]
        if self.table and (partial := [label for label in partial if label != "baseline/history"]):
            notes.append(f"No overall figure, for lack of a task: {', '.join(partial)}.")
        if self.wider:
            sizes = ", ".join(f"{size:,} for {task}" for task, size in self.wider[1].items())
            notes.append(f"This run has a wider result: {self.wider[0]} (cases: {sizes}).")
        return notes

    def ids_as_json(self) -> dict[str, Any]:
        """The fields that say which run, result or table this is."""
        return {
            "run": self.run.id,
            "result": self.result,
            "wider_result": self.wider and self.wider[0],
            **(self.table.as_json() if self.table else {}),
        }

    def as_json(self) -> dict[str, Any]:
        """The object that `--json` prints. Results follow the run's rows, and `overall` is best first."""
        order = {row: place for place, row in enumerate(self.run.rows)}
        lines = [(task, line) for task, lines in self.results.items() for line in lines]
        lines.sort(key=lambda each: order[each[1].figures.row])
        return {
            **self.ids_as_json(),
            "complete": self.complete,
            "cost_usd": self.spend.billed_usd,
            "possibly_spent_usd": self.spend.possibly_usd,
            "truncated": self.truncated,
            "cut_off": self.cut_off,
            "data": self.run.data_name,
            "notice": self.run.notice,
            "scoring_warnings": self.scoring_warnings(),
            "overall": [self._standing(line) for line in self.overall],
            "results": [self._result(task, line) for task, line in lines],
        }

    def rows(self) -> list[dict[str, Any]]:
        """Flat rows for a dataframe: one for each model and task, with the same keys in each.

        `level_1` is a task's coarsest level, and only diagnoses have a `level_5`.
        """
        rows = []
        for result in self.as_json()["results"]:
            levels = [flat_fields(level) for level in result.pop("levels")]
            levels += [dict.fromkeys(levels[0])] * (self.depth - len(levels))
            row = {"run": self.run.id, **flat_fields(result)}
            for number, level in enumerate(levels, 1):
                row.update({f"level_{number}_{name}": value for name, value in level.items()})
            rows.append(_in_column_order(row))
        return rows

    def overall_rows(self) -> list[dict[str, Any]]:
        """Flat rows for a dataframe: one for each model that has every task, best first."""
        rows = ({"run": self.run.id, **flat_fields(self._standing(line))} for line in self.overall)
        return [_in_column_order(row) for row in rows]

    def _standing(self, line: Standing) -> dict[str, Any]:
        without = {"f1_without_corrections": self.uncorrected_f1(line.figures)}
        return _standing(line) | self.adjustments(line.figures.task) | without

    def _result(self, task: Task, line: Standing) -> dict[str, Any]:
        task_counts, scorer = self.counts[task], self.invocation.scorers[task]
        return {
            "model": line.figures.row.model,
            "task": task,
            **self._standing(line),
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
    """A run as it stands, or what one invocation ended with. `shard` is (index from 0, count)."""
    if invocation is None and shard is None:
        return summarise_reference(store, Reference(run, invocations(store, run.id)[0]))
    invocation = invocation or invocations(store, run.id)[0]
    if invocation.result is None or invocation.shard != (shard or (0, 1)):
        own = scopes(store, run, invocation, shard or (0, 1))
        return summarise_scopes(run, invocation, spend_of(store, run.id), own)
    summary = summarise_reference(store, Reference(run, invocation, invocation.result))
    return summary if shard else _with_wider(store, summary, invocation.scored)


def summarise_reference(
    store: Store, reference: Reference, *, models: Sequence[str] | None = None, tasks: str | None = None
) -> Summary:
    """A run as it stands or a result as it was, or those of its rows and tasks that the user names."""
    run, invocation = reference.run, reference.invocation
    own = scopes_of(store, reference)
    wanted = choose_tasks([scope.task for scope in own], tasks)
    if models or tasks:
        labels = choose_labels((row.label for row in run.rows if set(row.tasks) & set(wanted)), models)
        run = replace(run, rows=tuple(row for row in run.rows if row.label in labels))
        own = [part for scope in own if scope.task in wanted and (part := replace(scope, run=run)).labels]
    summary = summarise_scopes(run, invocation, spend_of(store, run.id), own)
    if reference.result:
        return replace(summary, result=reference.result)
    now = fingerprint(store.rows, invocation.id, (0, 1))
    known = any(each.result == now.result for each in invocations(store, run.id))
    return _with_wider(store, replace(summary, result=now.result if known else None), now.scored)


def _with_wider(store: Store, summary: Summary, scored: int) -> Summary:
    widest = max(invocations(store, summary.run.id), key=lambda each: each.scored)
    if widest.result is None or widest.scored <= scored:
        return summary
    if fingerprint(store.rows, widest.id, widest.shard, kept=True).result != widest.result:
        return summary  # It has lost answers to a purge.
    return replace(summary, wider=(widest.result, selection_sizes(store, widest)))


def summarise_scopes(
    run: Run, invocation: Invocation, spend: Spend, own: Sequence[Scope], table: TableContents | None = None
) -> Summary:
    all_counts = [load_counts(scope) for scope in own]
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
        run, invocation, spend, results, rank(overall, overall_pairs), pairs,
        {task_counts.task: task_counts for task_counts in all_counts}, table=table,
        uncorrected=_uncorrected(own),
    )  # fmt: skip


def _uncorrected(own: Sequence[Scope]) -> dict[tuple[Task | None, str], Figures]:
    if not any("corrections" in scope.invocation.scorers[scope.task] for scope in own):
        return {}
    by_task, overall = figures_of([load_counts(replace(scope, uncorrected=True)) for scope in own])
    return {(each.task, each.row.label): each for each in (*by_task, *overall)}


def scoring_warnings(scope: Scope, *, with_folder: bool = True) -> Iterator[str]:
    scorer, command = scope.invocation.scorers[scope.task], f"python -m runner score {scope.run.id}"
    if with_folder:
        command += f" --cache {shlex.quote(str(scope.store.folder))}"
    if scope.run.id.startswith(TABLE):
        command = command.replace(scope.run.id, "RUN", 1)
    if not is_current(scorer):
        yield f"An older version scored these results. To score them again, at no cost: {command}"
    if (notation := scorer.get("notation", "both")) != "both":
        yield f"Answers were read by their {notation} alone. To read them whole: {command}"
    yield from adjustment_notes(scope.task, scope.invocation.scorers)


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


def _in_column_order(row: Mapping[str, Any]) -> dict[str, Any]:
    """Added columns come last, since scripts and spreadsheets read a CSV file by position."""
    first = {name: value for name, value in row.items() if name not in _ADDED_COLUMNS}
    return first | {name: row[name] for name in _ADDED_COLUMNS if name in row}


def flat_fields(values: Mapping[str, Any]) -> dict[str, Any]:
    """JSON fields as a table's cells: an interval or a span of ranks takes two, and another list one."""
    flat = {}
    for name, value in values.items():
        if name in ("ci", "rank") or name.endswith("_ci"):
            flat[f"{name}_low"], flat[f"{name}_high"] = value or (None, None)
        else:
            flat[name] = "; ".join(map(str, value)) if isinstance(value, list) else value
    return flat
