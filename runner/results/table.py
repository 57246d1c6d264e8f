"""One table over several runs. It is read as a run is, through scopes, under a made-up run and invocation."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from runner.digest import canonical, digest
from runner.errors import InputError
from runner.results.choice import choose_tasks
from runner.results.row_identity import Identity, distinct_variants, is_named, row_identity
from runner.results.shared_cases import advise, share, widened
from runner.results.table_answers import TableAnswers, TableRow
from runner.results.table_contents import TableContents
from runner.store import Store
from runner.store.records import TABLE, Invocation, LeaderboardRow, Reference, Run
from runner.store.results import Scope
from runner.store.runs import all_runs, find, invocations
from runner.tasks import TASKS, Task


@dataclass(frozen=True)
class Chosen:
    """The runs and results that a command names."""

    references: Sequence[Reference]
    other_data: Sequence[Run] = ()
    """The runs that `--all` leaves out."""

    @property
    def on_one_dataset(self) -> bool:
        return len({each.run.identity["data"] for each in self.references}) == 1


@dataclass(frozen=True)
class Table:
    scopes: Sequence[Scope]
    contents: TableContents


def choose_runs(store: Store, ids: Sequence[str], every: bool) -> Chosen:
    """Those named, or else the latest. `every` adds all the other runs on their data."""
    named = [find(store, text) for text in ids] or [find(store)]
    references, other_data = {each.id: each for each in named}, []
    for run in all_runs(store) if every else ():
        if run.identity["data"] != named[0].run.identity["data"]:
            other_data.append(run)
        elif all(run.id != each.run.id for each in named):
            references[run.id] = Reference(run, invocations(store, run.id)[0])
    return Chosen(list(references.values()), other_data)


def gather_rows(chosen: Chosen) -> list[TableRow]:
    """The distinct rows, in the order in which they were first run. Raises InputError across datasets."""
    if not chosen.on_one_dataset:
        runs = (each.run for each in chosen.references)
        data = ", ".join(f"{run.id} is on {run.data_label}" for run in runs)
        raise InputError(
            f"One table cannot rank runs on different data: {data}. "
            "`compare` with these ids pairs the cases that have the same id and gold."
        )
    found: dict[str, tuple[Identity, list[tuple[Reference, LeaderboardRow]]]] = {}
    for reference in sorted(chosen.references, key=lambda each: (each.run.created_at, each.id)):
        for row in reference.run.rows:
            identity = row_identity(reference.run, row)
            found.setdefault(canonical(identity), (identity, []))[1].append((reference, row))
    # A row is labelled as in its first run, unless a later one has given it a name.
    labelled = [
        next(
            ((it.run, row) for it, row in reversed(own) if is_named(it.run, row)), (own[0][0].run, own[0][1])
        )
        for _, own in found.values()
    ]
    variants = distinct_variants(labelled)
    rows = []
    for (identity, members), variant in zip(found.values(), variants, strict=True):
        tasks = tuple(task for task in TASKS if any(task in row.tasks for _, row in members))
        latest_first = sorted(members, key=lambda each: -each[0].invocation.started_at)
        rows.append(TableRow(replace(members[0][1], variant=variant, tasks=tasks), identity, latest_first))
    return rows


def make_table(
    store: Store,
    chosen: Chosen,
    rows: Sequence[TableRow],
    *,
    tasks: str | None = None,
    min_cases: int = 1,
    every_case: bool = False,
    announce: Callable[[str], None] = lambda _: None,
) -> Table:
    """The rows on the cases that they share, under one scorer. `announce` hears of slow work before it.

    With `every_case`, each row keeps all its cases, which suits only comparing the rows two at a time.
    """
    references = sorted(chosen.references, key=lambda each: -each.invocation.started_at)
    answers = TableAnswers(store, references, announce)
    present = [task for task in TASKS if any(task in each.row.tasks for each in rows)]
    answered = {
        task: {each.row.label: answers.cases(each, task) for each in rows if task in each.row.tasks}
        for task in choose_tasks(present, tasks)
    }
    shared = {task: share(own, min_cases) for task, own in answered.items()}
    advice = None if every_case else advise(answered, min_cases)
    if every_case:
        shared = {task: widened(it, answered[task]) for task, it in shared.items()}
    cases = {task: _in_order(it.cases, answers.scopes(task)) for task, it in shared.items() if it.cases}
    if not cases:
        raise InputError("These runs have no scored case yet. `runs` shows how to resume them.")
    ranked = [
        replace(each, row=replace(each.row, tasks=own))
        for each in rows
        if (own := tuple(task for task in cases if each.row.label in shared[task].labels))
    ]
    scored = {
        task: answers.under_one_scorer([each for each in ranked if task in each.row.tasks], task, own)
        for task, own in cases.items()
    }
    scorers = {task: scorer for task, (scorer, _, _) in scored.items()}
    ids = {each.row.label: [reference.id for reference, _ in each.members] for each in ranked}
    used = [each for each in references if any(each.id in own for own in ids.values())]
    run = _run(used, ranked, cases, scorers)
    invocation = replace(
        _invocation(run, used),
        scorers=scorers,
        sizes={task: _drawn(len(own), answers.scopes(task)) for task, own in cases.items()},
    )
    rescored = [
        each.id
        for each in used
        if any(own["id"] != scorers.get(task, own)["id"] for task, own in each.invocation.scorers.items())
    ]
    return Table(
        [Scope(store, run, invocation, task, cases[task], *found[1:]) for task, found in scored.items()],
        TableContents(used, ids, shared, advice, chosen.other_data, rescored),
    )


def _in_order(cases: Set[str], scopes: Sequence[Scope]) -> list[str]:
    """As the widest selection has them, and then by id."""
    widest = max((scope.case_ids for scope in scopes), key=len, default=())
    return [case_id for case_id in widest if case_id in cases] + sorted(cases - set(widest))


def _drawn(cases: int, scopes: Sequence[Scope]) -> int:
    """A task that `--precision` stopped at these cases weighs as much overall as it does in its run."""
    stopped = (scope.invocation.sizes.get(scope.task, cases) for scope in scopes if scope.size() == cases)
    return max(stopped, default=cases)


def _run(
    references: Sequence[Reference],
    rows: Sequence[TableRow],
    cases: Mapping[Task, Sequence[str]],
    scorers: Mapping[Task, Mapping[str, Any]],
) -> Run:
    """Its identity has what all the rows share, and under `rows` each row's own settings, by label."""
    latest, asked = references[0].run, [each.identity for each in rows if "variant" in each.identity]
    identity = {
        "data": latest.identity["data"],
        "tasks": list(cases),
        "prompts": ", ".join(dict.fromkeys(each["prompts"] for each in asked if each["prompts"])) or None,
        "reprompts": next(iter(same)) if len(same := {each["reprompts"] for each in asked}) == 1 else None,
        "repeats": max(each.identity["repeats"] for each in rows),
        "models": {},
        "rows": {each.row.label: each.identity for each in rows},
    }
    checksum = digest([[each.identity for each in rows], cases, [own["id"] for own in scorers.values()]])
    return replace(
        latest,
        id=TABLE + checksum[:6],
        identity=identity,
        rows=tuple(each.row for each in rows),
        restricted=any(each.run.restricted for each in references),
    )


def _invocation(run: Run, references: Sequence[Reference]) -> Invocation:
    """Its settings are those on which all the runs agree."""
    latest, every = references[0].invocation, [each.invocation for each in references]
    settings = {
        name: value
        for name, value in latest.settings.items()
        if name not in ("limit", "shard") and all(each.settings.get(name) == value for each in every)
    }
    prices = {model: price for each in reversed(every) for model, price in each.prices.items()}
    return replace(
        latest, run=run.id, state="complete", command="", problems=(), result=None, scored=0,
        settings={**settings, "layout": latest.settings.get("layout", {})}, prices=prices,
    )  # fmt: skip
