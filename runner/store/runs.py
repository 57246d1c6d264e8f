"""Record runs, their invocations and their scored answers."""

import json
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, replace
from typing import Any

from runner.cases import Case
from runner.digest import canonical, digest
from runner.errors import InputError
from runner.scoring.answers import ScoredAnswer
from runner.scoring.counts import Counts
from runner.store.database import Store
from runner.store.records import Invocation, LeaderboardRow, Run, State
from runner.tasks import Task
from runner.text import encodable


def run_id(identity: Mapping[str, Any]) -> str:
    return digest(identity)[:10]


def save_run(store: Store, run: Run) -> None:
    """Record a run. A known one keeps its date, and learns where its data now is."""
    definition = {name: value for name, value in asdict(run).items() if name not in ("id", "created_at")}
    with store.writing() as db:
        db.execute(
            "insert into runs values (?, ?, ?) "
            "on conflict (id) do update set definition = excluded.definition",
            [run.id, run.created_at, canonical(definition)],
        )


def has_run(store: Store, run: str) -> bool:
    return store.row("select 1 from runs where id = ?", [run]) is not None


def all_runs(store: Store) -> list[Run]:
    """Every run, the one last worked on first."""
    runs = []
    for identifier, created_at, text in store.rows(
        "select runs.id, created_at, definition from runs join invocations on run = runs.id "
        "group by runs.id order by max(started_at) desc"
    ):
        definition = json.loads(text)
        rows = tuple(
            LeaderboardRow(row["model"], row["variant"], tuple(row["tasks"]))
            for row in definition.pop("rows")
        )
        runs.append(Run(identifier, created_at, rows=rows, **definition))
    return runs


def find_run(store: Store, prefix: str | None = None) -> Run:
    """The run whose id starts so, or the one last worked on."""
    runs = all_runs(store)
    if not runs:
        raise InputError(f"The store in {store.folder} holds no runs yet.")
    if prefix is None:
        return runs[0]
    found = [run for run in runs if run.id.startswith(prefix.lower())]
    if len(found) == 1:
        return found[0]
    problem = "More than one run starts with" if found else "There is no run"
    known = ", ".join(run.id for run in (found or runs)[:8])
    raise InputError(f"{problem} {prefix!r} in {store.folder}. Its runs include {known}; `runs` lists them.")


def begin_invocation(
    store: Store,
    run: str,
    selection: Mapping[Task, Sequence[str]],
    *,
    command: str,
    settings: Mapping[str, Any],
    scorers: Mapping[Task, Mapping[str, Any]],
    prices: Mapping[str, Any],
    sizes: Mapping[Task, int] | None = None,
) -> Invocation:
    """Record an invocation and its case ids, in order. A shard records the whole run's."""
    sizes = sizes or {task: len(ids) for task, ids in selection.items()}
    invocation = Invocation(
        uuid.uuid4().hex[:16], run, time.time(), "running", store.owners.me, encodable(command),
        settings, scorers, sizes, prices,
    )  # fmt: skip
    values = astuple(invocation)
    with store.writing() as db:
        db.execute(
            "insert into invocations values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*values[:6], *map(canonical, values[6:])],
        )
        db.executemany(
            "insert into selection values (?, ?, ?, ?)",
            ((invocation.id, task, *place) for task, ids in selection.items() for place in enumerate(ids)),
        )
    return invocation


def cut_selection(store: Store, invocation: Invocation, task: Task, size: int) -> None:
    """Keep a task's first `size` cases, when `--precision` has stopped it."""
    with store.writing() as db:
        db.execute(
            "delete from selection where invocation = ? and task = ? and position >= ?",
            [invocation.id, task, size],
        )


def end_invocation(
    store: Store, invocation: Invocation, state: State, problems: Sequence[str] = ()
) -> Invocation:
    with store.writing() as db:
        db.execute(
            "update invocations set state = ?, problems = ? where id = ?",
            [state, canonical(problems), invocation.id],
        )
    return replace(invocation, state=state, problems=problems)


def invocations(store: Store, run: str) -> list[Invocation]:
    """A run's invocations, the latest first."""
    rows = store.rows("select * from invocations where run = ? order by started_at desc", [run])
    return [Invocation(*row[:6], *map(json.loads, row[6:])) for row in rows]


def save_answers(store: Store, run: Run, answers: Iterable[tuple[str, Case, ScoredAnswer]]) -> None:
    """Record (scorer id, case, answer) triples, with what later analysis needs to know of each case."""
    with store.writing() as db:
        for scorer, case, answer in answers:
            db.execute(
                # The sample's gold can be corrected under one checksum. A case with no gold changes nothing.
                "insert into cases values (?, ?, ?, ?, ?, ?) on conflict (data, id) "
                "do update set gold = excluded.gold where excluded.gold not in (gold, '{}')",
                [
                    run.identity["data"], case.id, case.patient,
                    canonical(dict(case.groups)), canonical(dict(case.gold)), case.restricted,
                ],
            )  # fmt: skip
            db.execute(
                "insert or replace into answers values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    run.id, scorer, answer.label, answer.task, answer.case_id, answer.repeat,
                    answer.outcome, answer.reprompts, answer.truncated, answer.cut_off,
                    canonical(answer.counts), canonical(answer.first_counts), canonical(answer.turns),
                    canonical(answer.items), encodable(answer.text),
                ],
            )  # fmt: skip


def stored_counts(
    store: Store, run: str, scorer: str, label: str, task: Task
) -> Iterator[tuple[str, int, Counts, int, list[str], bool]]:
    """(case id, repeat, counts, reprompts, request keys, truncated) of a row's answers under one scorer."""
    for case_id, repeat, counts, reprompts, turns, truncated in store.rows(
        "select case_id, repeat, counts, reprompts, turns, truncated from answers "
        "where run = ? and scorer = ? and label = ? and task = ?",
        [run, scorer, label, task],
    ):
        yield case_id, repeat, json.loads(counts), reprompts, json.loads(turns), bool(truncated)
