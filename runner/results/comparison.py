"""Paired comparisons of the rows of one run, or of several."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from runner.errors import InputError
from runner.results.choice import choose_labels, choose_tasks
from runner.results.counts import TaskCounts, load_counts
from runner.results.pairs import Pair, TaskTerms, compare_rows
from runner.results.summary import scoring_warnings
from runner.scoring.bootstrap import Array
from runner.store import Store
from runner.store.records import Run
from runner.store.runs import invocations
from runner.tasks import TASKS, Task

_SCORER_PARTS = {
    "matcher": "matchers",
    "version": "matcher versions",
    "embedding_model": "embedding models",
    "pool": "code pools",
    "parser": "parser versions",
    "scoring": "scoring versions",
    "notation": "parts of the answers that were read",
}


@dataclass(frozen=True)
class Comparison:
    runs: Sequence[Run]
    pairs: Sequence[Pair]
    """A label that is in more than one of the runs ends in its run's id, as in `openai/x @3f9a0c1b22`."""
    warnings: Sequence[str]

    def as_json(self) -> dict[str, Any]:
        return {
            "runs": [run.id for run in self.runs],
            "correction": "holm",
            "warnings": list(self.warnings),
            "comparisons": [pair.as_json() for pair in self.pairs],
        }


def compare(
    store: Store,
    runs: Sequence[Run],
    *,
    tasks: str | None = None,
    models: Sequence[str] | None = None,
    against: str | None = None,
) -> Comparison:
    """Compare rows on the cases that both have scored: the same id, with the same gold.

    `tasks` (comma-separated), `models` and `against` leave fewer comparisons to correct for.
    Raises InputError if a run has no case in common with any other, or there is only one row.
    """
    runs = list({run.id: run for run in runs}.values())
    by_task: dict[Task, list[TaskCounts]] = {task: [] for task in TASKS}
    for run in runs:
        for task_counts in load_counts(store, run, invocations(store, run.id)[0]):
            by_task[task_counts.task].append(task_counts)
    chosen = choose_tasks([task for task in TASKS if by_task[task]], tasks)
    uses = Counter(row.label for run in runs for row in run.rows)
    names = {
        (run.id, row.label): row.label if uses[row.label] == 1 else f"{row.label} @{run.id}"
        for run in runs
        for row in run.rows
    }
    reference = None if against is None else _one_of(list(names.values()), against)
    kept = {*choose_labels(names.values(), models), reference}
    names = {place: name for place, name in names.items() if name in kept}
    if len(names) < 2:
        raise InputError("There is only one model, and nothing to compare it with. Name another run as well.")
    warnings = list(_warnings(runs, [by_task[task] for task in chosen]))
    all_terms = [_task_terms(by_task[task], names, warnings.append) for task in chosen]
    pairs = compare_rows(all_terms, against=reference)
    _require_shared_cases(pairs, names)
    return Comparison(runs, sorted(pairs, key=_reading_order), list(dict.fromkeys(warnings)))


def _one_of(names: Sequence[str], wanted: str) -> str:
    found = choose_labels(names, [wanted])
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
    for task_counts, own in zip(all_counts, own_places, strict=True):
        for label, values in TaskTerms.of(task_counts).terms.items():
            if name := names.get((task_counts.scope.run.id, label)):
                terms[name] = np.zeros((len(patients), 2), values.dtype)
                terms[name][own] = values
    scale = min(task_counts.drawn for task_counts in all_counts) / min(
        task_counts.selected for task_counts in all_counts
    )
    return TaskTerms(task, patients, scale, terms)


def _warnings(runs: Sequence[Run], by_task: Sequence[Sequence[TaskCounts]]) -> Iterator[str]:
    if len({run.identity["data"] for run in runs}) > 1:
        sources = ", ".join(f"{run.data_name} ({run.identity['data'][:8]})" for run in runs)
        yield f"The data differ: {sources}. Cases are paired by id and gold, but their records may differ."
    prompts = {run.identity.get("prompts") for run in runs}
    if len(prompts) > 1:
        reason = "may differ: some answers were made elsewhere" if None in prompts else "differ"
        yield f"The prompts {reason}. A difference may be theirs, and not the models'."
    if len({run.identity.get("reprompts") for run in runs if run.identity.get("prompts")}) > 1:
        yield "The runs allowed different numbers of reprompts."
    for all_counts in by_task:
        scorers = [task_counts.scope.invocation.scorers[task_counts.task] for task_counts in all_counts]
        for part, plural in _SCORER_PARTS.items():
            if len({scorer.get(part) for scorer in scorers}) > 1:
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
