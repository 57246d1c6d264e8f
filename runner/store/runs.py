"""Record runs, their invocations and their scored answers."""

import json
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, replace
from typing import Any

from runner.cases import Case
from runner.digest import canonical, digest
from runner.errors import InputError
from runner.scoring.answers import ScoredAnswer
from runner.scoring.counts import Counts
from runner.store import result_ids, revisions
from runner.store.database import Store
from runner.store.records import REVIEW, TABLE, Invocation, LeaderboardRow, Reference, Run, State
from runner.tasks import Task
from runner.text import encodable

TEMPORARY = "temp.rescored"
_INVOCATION = "id, run, started_at, state, owner, command, settings, scorers, sizes, prices, problems"
_OTHER_CONVERSATION = (
    "scorer = ? and label = ? and task = ? and case_id = ? and repeat = ? and (turns != ? or text != ?)"
)


def run_id(identity: Mapping[str, Any]) -> str:
    return digest(identity)[:10]


def review_checksum(run: str) -> str:
    """What a review of `run` has for its data's checksum."""
    return digest(["review", run])


def review_id(identity: Mapping[str, Any]) -> str:
    """It stays the same as the tasks that are left to review become fewer."""
    return REVIEW + run_id({**identity, "tasks": None})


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


def all_runs(store: Store, *, reviews: bool = False) -> list[Run]:
    """Every run that is no review, or else every review, the one last worked on first."""
    runs = []
    for identifier, created_at, text in store.rows(
        "select runs.id, created_at, definition from runs join invocations on run = runs.id "
        f"where (runs.id like '{REVIEW}%') = ? group by runs.id order by max(started_at) desc",
        [reviews],
    ):
        definition = json.loads(text)
        rows = tuple(
            LeaderboardRow(row["model"], row["variant"], tuple(row["tasks"]))
            for row in definition.pop("rows")
        )
        runs.append(Run(identifier, created_at, rows=rows, **definition))
    return runs


def runs_and_reviews(store: Store) -> list[Run]:
    return [*all_runs(store), *all_runs(store, reviews=True)]


def find_run(store: Store, prefix: str | None = None) -> Run:
    """The run whose id starts so, or that of a result, or the one last worked on."""
    if prefix is not None and "-" in prefix:
        return find(store, prefix).run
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


def find(store: Store, text: str | None = None) -> Reference:
    """The run or result that an id names, by default the run last worked on. Each part may be cut short."""
    if text and text.startswith(TABLE):
        raise InputError(f"{text} is a table, which is not stored. Name its runs or results, or use --all.")
    start, dash, ending = (text or "").lower().partition("-")
    run = find_run(store, None if text is None else start)
    known = invocations(store, run.id)
    if not dash:
        return Reference(run, known[0])
    results = results_among(known)
    found = [result for result in results if result.startswith(f"{run.id}-{ending}")]
    if len(found) != 1:
        problem = "More than one result starts with" if found else "There is no result"
        raise InputError(
            f"{problem} {text!r} in {store.folder}. Run {run.id} has {', '.join(results) or 'none'}."
        )
    [result], invocation = found, results[found[0]]
    if result_ids.fingerprint(store.rows, invocation.id, invocation.shard, kept=True).result != result:
        raise InputError(
            f"The store in {store.folder} no longer holds all the answers of result {result}. "
            f"For what it holds now, name the run: {run.id}."
        )
    return Reference(run, invocation, result)


def results_among(latest_first: Sequence[Invocation]) -> dict[str, Invocation]:
    """Each result, with the invocation that first gave it. The one given last comes first."""
    return {each.result: each for each in latest_first if each.result}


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
            f"insert into invocations ({_INVOCATION}) values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*values[:6], *map(canonical, values[6:11])],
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


def update_settings(store: Store, invocation: Invocation, **changes: object) -> Invocation:
    settings = {**invocation.settings, **changes}
    with store.writing() as db:
        db.execute("update invocations set settings = ? where id = ?", [canonical(settings), invocation.id])
    return replace(invocation, settings=settings)


def end_invocation(
    store: Store, invocation: Invocation, state: State, problems: Sequence[str] = ()
) -> Invocation:
    """Record how it ended, and give its result an id."""
    with store.writing() as db:
        db.execute(
            "update invocations set state = ?, problems = ? where id = ?",
            [state, canonical(problems), invocation.id],
        )
        found = result_ids.record_result(db, invocation.id)
    return replace(invocation, state=state, problems=problems, result=found.result, scored=found.scored)


def invocations(store: Store, run: str) -> list[Invocation]:
    """A run's invocations, the latest first."""
    query = f"select {_INVOCATION}, result, scored from invocations where run = ? order by started_at desc"
    rows = ([*row[:6], *map(json.loads, row[6:11]), *row[11:]] for row in store.rows(query, [run]))
    return [Invocation(*row) for row in rows]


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
            row = _answer_row(run.id, scorer, answer)
            revisions.record(db, run.id, _OTHER_CONVERSATION, _conversation(scorer, answer))
            result_ids.keep_if_replaced(db, row)
            db.execute(f"insert or replace into answers values ({', '.join('?' * len(row))})", row)


def scorers_of(store: Store, run: str) -> set[str]:
    """Those that a run's answers are stored under, tables' too. Results' own copies are left out."""
    found = store.rows("select distinct scorer from answers where run = ?", [run])
    return {scorer for (scorer,) in found if not scorer.startswith(f"{run}-")}


def drop_superseded(store: Store, run: str, scorers: Collection[str], answer: ScoredAnswer) -> None:
    """Drop what these scorers made of another conversation for the same unit, now that it was asked again."""
    with store.writing() as db:
        for scorer in scorers:
            values = _conversation(scorer, answer)
            revisions.record(db, run, _OTHER_CONVERSATION, values)
            result_ids.drop_answers(db, run, _OTHER_CONVERSATION, values)


def _conversation(scorer: str, answer: ScoredAnswer) -> list[object]:
    unit = [answer.label, answer.task, answer.case_id, answer.repeat]
    return [scorer, *unit, canonical(answer.turns), encodable(answer.text)]


def save_temporary_answers(store: Store, run: Run, answers: Iterable[tuple[str, ScoredAnswer]]) -> None:
    """Hold (scorer id, answer) pairs until the store is closed. It may be read-only."""
    store.row(f"create table if not exists {TEMPORARY} as select * from main.answers where false")
    store.row(
        "create unique index if not exists temp.rescored_key "
        "on rescored (run, scorer, label, task, case_id, repeat)"
    )
    for scorer, answer in answers:
        row = _answer_row(run.id, scorer, answer)
        store.row(f"insert or replace into {TEMPORARY} values ({', '.join('?' * len(row))})", row)


def _answer_row(run: str, scorer: str, answer: ScoredAnswer) -> list[object]:
    return [
        run, scorer, answer.label, answer.task, answer.case_id, answer.repeat,
        answer.outcome, answer.reprompts, answer.truncated, answer.cut_off,
        canonical(answer.counts), canonical(answer.first_counts), canonical(answer.turns),
        canonical(answer.items), encodable(answer.text),
        answer.uncorrected_counts and canonical(answer.uncorrected_counts),
    ]  # fmt: skip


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
