"""Paired comparisons of the rows of one run, or of several."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from runner.errors import InputError
from runner.results.choice import choose_labels, choose_tasks
from runner.results.counts import TaskCounts, load_counts
from runner.results.pairs import Pair, TaskTerms, compare_rows
from runner.results.shared_cases import DISJOINT
from runner.results.summary import scoring_warnings
from runner.results.table import Table, choose_runs, gather_rows, make_table
from runner.results.table_answers import TableRow
from runner.results.table_contents import TableContents
from runner.scoring.bootstrap import Array
from runner.store import Store
from runner.store.records import Reference, Run
from runner.store.results import scopes_of
from runner.tasks import TASKS, Task

_SCORER_PARTS = {
    "matcher": "matchers",
    "version": "matcher versions",
    "embedding_model": "embedding models",
    "pool": "code pools",
    "parser": "parser versions",
    "scoring": "scoring versions",
    "notation": "parts of the answers that were read",
    "labels": "label sets",
    "corrections": "corrections",
}


@dataclass(frozen=True)
class Comparison:
    references: Sequence[Reference]
    pairs: Sequence[Pair]
    """By the rows' labels."""
    warnings: Sequence[str]
    names: Mapping[str, str] = field(default_factory=dict)
    """A row's `a` or `b` in JSON: its label in its own run, and that run's id if rows share it."""
    table: TableContents | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            **(self.table.as_json() if self.table else {}),
            "runs": [each.id for each in self.references],
            "correction": "holm",
            "warnings": list(self.warnings),
            "comparisons": [
                pair.as_json()
                | {"a": self.names.get(pair.a, pair.a), "b": self.names.get(pair.b, pair.b)}
                | {"label_a": pair.a, "label_b": pair.b}
                for pair in self.pairs
            ],
        }


def compare(
    store: Store,
    ids: Sequence[str] = (),
    *,
    every: bool = False,
    tasks: str | None = None,
    models: Sequence[str] | None = None,
    against: str | None = None,
    min_cases: int | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> Comparison:
    """Compare the rows of one run or result, or of the table that several make.

    Of named runs, each pair has all the cases that both rows have, and a small third row takes none away.
    Named runs that make no table, as on different data, are compared as they stand, pair by pair.
    `tasks` (comma-separated), `models` and `against` leave fewer comparisons to correct for.
    Raises InputError if a run has no case in common with any other, or there is only one row.
    """
    chosen = choose_runs(store, ids, every)
    only_a_table = every or min_cases is not None
    if not only_a_table and (len(chosen.references) == 1 or not chosen.on_one_dataset):
        return _compare_apart(store, chosen.references, tasks, models, against)
    rows = gather_rows(chosen)
    aliases = {
        f"{member.label} @{reference.id}": each.row.label
        for each in rows
        for reference, member in each.members
    }
    labels = [each.row.label for each in rows]
    reference = None if against is None else _one_of(_called(against, labels, aliases), against)
    kept = {label for name in models or () for label in _called(name, labels, aliases)} or set(labels)
    names = {} if every else _names_by_run(rows)
    rows = [each for each in rows if each.row.label in {*kept, reference}]
    if len(rows) > 1:
        table = make_table(
            store, chosen, rows, tasks=tasks, min_cases=min_cases or 1, every_case=not only_a_table,
            announce=announce,
        )  # fmt: skip
        pairs = compare_rows([TaskTerms.of(load_counts(scope)) for scope in table.scopes], against=reference)
        paired = {label for pair in pairs for label in (pair.a, pair.b)}
        if pairs and (only_a_table or _all_met(rows, paired, table)):
            scoring = (warning for scope in table.scopes for warning in scoring_warnings(scope))
            runs = [each.run for each in table.contents.references]
            warnings = [*_run_warnings(runs), *_scorer_warnings(table), *scoring, *table.contents.notes()]
            pairs.sort(key=_reading_order)
            return Comparison(chosen.references, pairs, list(dict.fromkeys(warnings)), names, table.contents)
    if only_a_table:
        raise InputError("No two of these rows have a case in common, so there is nothing to compare.")
    return _compare_apart(store, chosen.references, tasks, models, against)


def _called(name: str, labels: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    """The labels of the rows that a name picks, by their labels in the table or else by their runs' ids."""
    if any(name.lower() in label.lower() for label in labels):
        return choose_labels(labels, [name])
    by_run = [label for alias, label in aliases.items() if name.lower() in alias.lower()]
    return list(dict.fromkeys(by_run)) or choose_labels(labels, [name])


def _names_by_run(rows: Sequence[TableRow]) -> dict[str, str]:
    uses = Counter(each.members[0][1].label for each in rows)
    return {
        each.row.label: member.label + f" @{reference.id}" * (uses[member.label] > 1)
        for each in rows
        for reference, member in each.members[:1]
    }


def _all_met(rows: Sequence[TableRow], paired: Set[str], table: Table) -> bool:
    """Whether each run has a row that is compared, and no row lost its pairs to the cases of a third."""
    every = {reference.id for each in rows for reference, _ in each.members}
    met = {reference.id for each in rows if each.row.label in paired for reference, _ in each.members}
    return met == every and not any(DISJOINT in it.left_out.values() for it in table.contents.shared.values())


def _scorer_warnings(table: Table) -> Iterator[str]:
    for scope in table.scopes:
        own = [each.invocation.scorers.get(scope.task) for each in table.contents.references]
        for plural in _differing_parts([scorer for scorer in own if scorer]):
            matcher = scope.invocation.scorers[scope.task]["matcher"]
            yield f"The {plural} differ between the runs. Here every row has one scorer, with {matcher}."


def _compare_apart(
    store: Store,
    references: Sequence[Reference],
    tasks: str | None,
    models: Sequence[str] | None,
    against: str | None,
) -> Comparison:
    """Each run's own rows and scores, on the cases that both of a pair have: the same id and gold."""
    by_task: dict[Task, list[TaskCounts]] = {task: [] for task in TASKS}
    # Two results of one run are told apart by their own ids.
    runs = [replace(each.run, id=each.id) for each in references]
    for each, run in zip(references, runs, strict=True):
        for scope in scopes_of(store, each):
            by_task[scope.task].append(load_counts(replace(scope, run=run)))
    chosen = choose_tasks([task for task in TASKS if by_task[task]], tasks)
    uses = Counter(row.label for run in runs for row in run.rows)
    names = {
        (run.id, row.label): row.label if uses[row.label] == 1 else f"{row.label} @{run.id}"
        for run in runs
        for row in run.rows
    }
    reference = None if against is None else _one_of(choose_labels(names.values(), [against]), against)
    kept = {*choose_labels(names.values(), models), reference}
    names = {place: name for place, name in names.items() if name in kept}
    if len(names) < 2:
        raise InputError("There is only one model, and nothing to compare it with. Name another run as well.")
    warnings = [*_run_warnings(runs), *_task_warnings([by_task[task] for task in chosen])]
    all_terms = [_task_terms(by_task[task], names, warnings.append) for task in chosen]
    pairs = compare_rows(all_terms, against=reference)
    _require_shared_cases(pairs, names)
    return Comparison(references, sorted(pairs, key=_reading_order), list(dict.fromkeys(warnings)))


def _one_of(found: Sequence[str], wanted: str) -> str:
    if len(found) > 1:
        raise InputError(f"--against {wanted!r} could be any of {', '.join(found)}. Give one in full.")
    return found[0]


def _reading_order(pair: Pair) -> tuple[int, float, float]:
    return [*TASKS, None].index(pair.task), -pair.f1_a, -pair.f1_b


def _task_terms(
    all_counts: Sequence[TaskCounts], names: Mapping[tuple[str, str], str], warn: Callable[[str], None]
) -> TaskTerms:
    """One task's rows from every run, over one list of cases."""
    task = all_counts[0].task
    places: dict[tuple[str, frozenset[str]], int] = {}
    patients: list[str] = []
    own_places = []
    same_data = len({task_counts.scope.run.identity["data"] for task_counts in all_counts}) == 1
    for task_counts in all_counts:
        gold = {} if same_data else dict(task_counts.scope.gold())
        keys = [(case_id, frozenset(gold.get(case_id, ()))) for case_id in task_counts.ids]
        for key, patient in zip(keys, task_counts.patients, strict=True):
            if key not in places:
                places[key] = len(patients)
                patients.append(patient)
        own_places.append(np.array([places[key] for key in keys], int))
    if clashes := len(places) - len({case_id for case_id, _ in places}):
        warn(f"For {task}, {clashes:,} case id(s) have different gold in these runs, and are not paired.")
    terms: dict[str, Array] = {}
    scored: dict[str, Array] = {}
    for task_counts, own in zip(all_counts, own_places, strict=True):
        in_run = TaskTerms.of(task_counts)
        for label, values in in_run.terms.items():
            if name := names.get((task_counts.scope.run.id, label)):
                terms[name] = np.zeros((len(patients), 2), values.dtype)
                scored[name] = np.zeros(len(patients), bool)
                terms[name][own], scored[name][own] = values, in_run.scored[label]
    scale = min(task_counts.drawn for task_counts in all_counts) / min(
        task_counts.selected for task_counts in all_counts
    )
    return TaskTerms(task, patients, scale, terms, scored)


def _run_warnings(runs: Sequence[Run]) -> Iterator[str]:
    if len({run.identity["data"] for run in runs}) > 1:
        sources = ", ".join(run.data_label for run in runs)
        yield f"The data differ: {sources}. Cases are paired by id and gold, but their records may differ."
    prompts = {run.identity.get("prompts") for run in runs}
    if len(prompts) > 1:
        reason = "may differ: some answers were made elsewhere" if None in prompts else "differ"
        yield f"The prompts {reason}. A difference may be theirs, and not the models'."
    if len({run.identity.get("reprompts") for run in runs if run.identity.get("prompts")}) > 1:
        yield "The runs allowed different numbers of reprompts."


def _differing_parts(scorers: Sequence[Mapping[str, Any]]) -> list[str]:
    return [plural for part, plural in _SCORER_PARTS.items() if len({each.get(part) for each in scorers}) > 1]


def _task_warnings(by_task: Sequence[Sequence[TaskCounts]]) -> Iterator[str]:
    for all_counts in by_task:
        scorers = [task_counts.scope.invocation.scorers[task_counts.task] for task_counts in all_counts]
        for plural in _differing_parts(scorers):
            yield f"The {plural} differ. `score RUN --matcher M` scores a run again, at no cost."
        for task_counts in all_counts:
            yield from scoring_warnings(task_counts.scope)
            if any(row_counts.scored.sum() < task_counts.cases for row_counts in task_counts.rows):
                run_id = task_counts.scope.run.id
                yield f"Run {run_id} is incomplete. Each pair covers the cases both have scored."


def _require_shared_cases(pairs: Sequence[Pair], names: Mapping[tuple[str, str], str]) -> None:
    run_of = {name: run for (run, _), name in names.items()}
    runs = list(dict.fromkeys(run_of.values()))
    met = {run_of[name] for pair in pairs if run_of[pair.a] != run_of[pair.b] for name in (pair.a, pair.b)}
    if len(runs) > 1 and (alone := [run for run in runs if run not in met]):
        others = ", ".join(run for run in runs if run != alone[0])
        raise InputError(
            f"Run {alone[0]} has no case in common with {others}. A comparison needs cases with the same id "
            "and gold, scored on the same task: use the same --data, --tasks and --seed."
        )
    if not pairs:
        raise InputError(f"The models of run {runs[0]} have no case in common yet. Resume the run first.")
