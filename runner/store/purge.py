"""Remove runs, a dataset or a model's replies, so that no byte of their text stays in the store."""

import json
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.cases import load_dataset
from runner.errors import InputError
from runner.provider.prices import total_usd
from runner.store import contents, ledger
from runner.store.database import FILE_NAME, VECTORS_FOLDER, Store
from runner.store.records import REVIEW, Run
from runner.store.runs import all_runs, find_run, review_checksum, runs_and_reviews

SPARED_TABLES = ("calls", "spend", "jobs", "uploads", "budget")
"""They hold money and what is left with providers, and no text. Every other is in `contents.NEEDED`."""

_LEAST_CHECKSUM_CHARS = 6
_SPLITS = ("test", "train")


@dataclass(frozen=True)
class AffectedRun:
    run: Run
    whole: bool
    """False if it loses only the rows of one model."""
    answers: int


@dataclass(frozen=True)
class RemovedReplies:
    model: str
    replies: int
    cost_usd: float | None


@dataclass(frozen=True)
class Purge:
    """What would go, and what would stay although it may seem to be part of that."""

    model: str | None
    of_data: bool
    """Whether it is a whole dataset that goes."""
    runs: list[AffectedRun]
    replies: list[RemovedReplies]
    requests: int
    """With or without a reply."""
    shared_replies: dict[str, int]
    """By the other run that uses them."""
    shared_total: int
    same_cases: dict[str, int]
    """For a dataset: the runs on other data that have cases with the same id, patient and gold."""
    open_jobs: list[str]
    """The provider's ids of batch jobs whose replies would no longer be collected."""

    @property
    def cost_usd(self) -> float | None:
        return total_usd([each.cost_usd for each in self.replies])

    def as_json(self) -> dict[str, Any]:
        return {
            "runs": [{"run": it.run.id, "whole": it.whole, "answers": it.answers} for it in self.runs],
            "replies": sum(each.replies for each in self.replies),
            "cost_usd": self.cost_usd,
            "requests": self.requests,
            "shared_replies": self.shared_total,
            "shared_with": list(self.shared_replies),
            "same_cases": self.same_cases,
            "open_jobs": self.open_jobs,
        }


def plan_purge(store: Store, runs: Sequence[str], *, data: str | None, model: str | None) -> Purge:
    """Find what would go. Each of `runs`, `data` and `model` that is given narrows the others."""
    store.require_writable()
    _require_idle(store)
    chosen = _named_runs(store, runs) if runs else all_runs(store)
    if data is not None:
        on_data = _runs_on(store, data)
        chosen = [run for run in chosen if run.id in on_data]
    if model is not None:
        model = _model_named(model, runs_and_reviews(store))
        candidates = [*chosen, *_reviews_of(store, chosen)]
        chosen = [run for run in candidates if any(row.model == model for row in run.rows)]
    chosen += [review for review in _reviews_of(store, chosen) if review not in chosen]
    if not chosen:
        raise InputError("No run fits all of that, so nothing was removed. `runs` lists the runs.")
    with store.writing() as db:
        return _survey(store, db, chosen, model, of_data=data is not None and model is None)


def carry_out(store: Store, purge: Purge) -> None:
    """Remove what `purge` lists, or nothing if the store has changed since."""
    with store.owners.joining_lock():
        _require_idle(store)
        with store.erasing() as db:
            chosen = [each.run for each in purge.runs]
            if _survey(store, db, chosen, purge.model, of_data=purge.of_data) != purge:
                raise InputError("The store has changed since that list was made. Nothing was removed.")
            ledger.write_off_dead_calls(store)
            db.execute(
                "update calls set state = 'possibly billed' "
                "where state = 'sent' and key not in temp.needed_keys"
            )
            for table, needed in contents.NEEDED.items():
                db.execute(f"delete from {table} where not ({needed})")
            contents.blank_rejected_prompts(db)
            if purge.of_data or any(_used_vectors(each) for each in purge.runs):
                with suppress(FileNotFoundError):  # They are only a cache, and do not say whose they are.
                    shutil.rmtree(store.folder / VECTORS_FOLDER)


def foreign_files(store: Store) -> list[str]:
    """What else is in the store's folder, such as a backup or a report."""
    own = {FILE_NAME + ending for ending in ("", "-wal", "-shm", "-journal", ".lock")}
    own |= {"owners", VECTORS_FOLDER, ".gitignore", "README.md"}
    return sorted(path.name for path in store.folder.iterdir() if path.name not in own)


def _used_vectors(affected: AffectedRun) -> bool:
    run = affected.run
    return affected.whole and any(contents.has_similar_examples(run, row) for row in run.rows)


def _reviews_of(store: Store, runs: Sequence[Run]) -> list[Run]:
    """A model's review quotes a run's replies, so it goes with any of them."""
    checksums = {review_checksum(run.id) for run in runs}
    return [review for review in all_runs(store, reviews=True) if review.identity["data"] in checksums]


def _require_idle(store: Store) -> None:
    if store.owners.others_at_work():
        raise InputError(f"A run is at work in {store.folder}. Purge when it has ended. Nothing was removed.")


def _named_runs(store: Store, prefixes: Sequence[str]) -> list[Run]:
    for prefix in prefixes:
        if not prefix or "-" in prefix:
            raise InputError(f"{prefix!r} is not a run's id. A result can only be purged with its whole run.")
    return list({run.id: run for run in (find_run(store, prefix) for prefix in prefixes)}.values())


def _model_named(name: str, runs: Sequence[Run]) -> str:
    """Its id, in full or without the provider. No part of a name will do, since this deletes."""
    models = sorted({row.model for run in runs for row in run.rows})
    found = [name] if name in models else [model for model in models if model.partition("/")[2] == name]
    if len(found) != 1:
        problem = "More than one model is called" if found else "The store has no model"
        raise InputError(f"{problem} {name!r}. It has {', '.join(found or models) or 'no runs'}.")
    return found[0]


def _runs_on(store: Store, data: str) -> set[str]:
    """The runs that took cases or examples from a dataset, which may itself be gone by now."""
    runs, path, checksums = all_runs(store), Path(data).expanduser().resolve(), set()
    is_there = bool(data) and path.exists()
    if is_there:
        with suppress(InputError):
            dataset = load_dataset(path)
            checksums = {split.checksum for split in (dataset, dataset.train) if split}
    for run in runs:
        is_named = data in (run.data_name, run.data_name.partition("/")[0]) or (
            len(data) >= _LEAST_CHECKSUM_CHARS and run.identity["data"].startswith(data)
        )
        if (data and _is_at(run, path)) or (is_named and not is_there):
            checksums |= _checksums(run)
    found = {run.id for run in runs if _checksums(run) & checksums}
    if not found:
        known = ", ".join(sorted({run.data_label for run in runs}))
        raise InputError(f"No run used the data {data!r}. The store has {known or 'no runs'}.")
    return found


def _is_at(run: Run, path: Path) -> bool:
    own = Path(run.data_path)
    return own == path or (own.parent == path and own.name.partition(".")[0] in _SPLITS)


def _checksums(run: Run) -> set[str]:
    return {run.identity["data"], *(run.identity.get("examples") or ())[:1]}


def _survey(
    store: Store, db: sqlite3.Connection, chosen: Sequence[Run], model: str | None, *, of_data: bool
) -> Purge:
    """Trace what stays, and count the rest."""
    whole = {run.id: _goes_whole(run, model) for run in chosen}
    staying = [
        (run, row)
        for run in runs_and_reviews(store)
        for row in run.rows
        if run.id not in whole or not (whole[run.id] or row.model == model)
    ]
    contents.trace(db, "main", staying)
    answers = dict(
        db.execute(
            "select run, count(*) from (select distinct run, label, task, case_id, repeat from answers "
            f"where not {contents.NEEDED['answers']}) group by run"
        )
    )
    replies = db.execute(
        "select model, count(*), iif(count(*) = count(cost_usd), total(cost_usd), null) from replies "
        "where key not in temp.needed_keys group by model"
    )
    [(requests,)] = db.execute(
        "select count(*) from requests where key not in temp.needed_keys and messages != '[]'"
    )
    jobs = db.execute(
        "select distinct coalesce(provider_id, jobs.id) from calls join jobs on jobs.id = job "
        "where calls.state = 'sent' and key not in temp.needed_keys order by 1"
    )
    return Purge(
        model,
        of_data,
        [AffectedRun(run, whole[run.id], answers.get(run.id, 0)) for run in chosen],
        [RemovedReplies(*row) for row in replies],
        requests,
        *_shared_replies(db, list(whole), model),
        _same_cases(db) if of_data else {},
        [job for (job,) in jobs],
    )


def _goes_whole(run: Run, model: str | None) -> bool:
    """A run that would lose its last model, and be left with baselines alone, goes too."""
    if model is None or run.id.startswith(REVIEW):
        return True
    others = [row for row in run.rows if row.model != model]
    return not others or (all(row.is_baseline for row in others) and not model.startswith("baseline/"))


def _shared_replies(db: sqlite3.Connection, runs: list[str], model: str | None) -> tuple[dict[str, int], int]:
    shared = (
        "select key from temp.uses join replies using (key) where key in temp.needed_keys "
        "and run in (select value from json_each(?1)) and model = coalesce(?2, model)"
    )
    by_run = (
        f"select run, count(*) from temp.uses where key in ({shared}) and {contents.OF_RUNS} "
        "and run not in (select value from json_each(?1)) group by run"
    )
    values = [json.dumps(runs), model]
    [(total,)] = db.execute(f"select count(distinct key) from ({shared})", values)
    return dict(db.execute(by_run, values)), total


def _same_cases(db: sqlite3.Connection) -> dict[str, int]:
    query = f"""
        with going as materialized (select id, patient, gold from cases where not {contents.NEEDED["cases"]}),
        data_of as (select distinct run, data from temp.needed_rows)
        select run, count(*) from data_of join cases using (data)
        where (data, id) in temp.needed_cases and (id, patient, gold) in going group by run"""
    return dict(db.execute(query))
