"""Find each answer of a table in the store, and bring them all under one scorer."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from runner.cases import Dataset
from runner.errors import InputError, StoreError
from runner.results.rescore import score_again, todays_scorer
from runner.results.row_identity import Identity
from runner.results.run_data import data_of
from runner.scoring.scorer import Scorer, is_current
from runner.store import Store, runs
from runner.store.records import LeaderboardRow, Reference
from runner.store.results import RowSources, Scope, Source, answered_cases, scopes_of
from runner.tasks import Task


@dataclass(frozen=True)
class TableRow:
    """A model asked in one way, in however many runs."""

    row: LeaderboardRow
    identity: Identity
    members: Sequence[tuple[Reference, LeaderboardRow]]
    """The latest first."""


@dataclass(frozen=True)
class _Stored:
    """Some of a row's answers on one task."""

    reference: Reference
    row: LeaderboardRow
    scorer: str
    source: Source
    cases: Sequence[str]


class TableAnswers:
    """The stored answers of a table's runs and results, which are all on the same data."""

    def __init__(
        self, store: Store, references: Sequence[Reference], announce: Callable[[str], None]
    ) -> None:
        self._store, self._references, self._announce = store, references, announce
        self._scopes = {each.id: {it.task: it for it in scopes_of(store, each)} for each in references}
        self._invocations = {each.run.id: runs.invocations(store, each.run.id) for each in references}
        self._found: dict[tuple[Source, Task], list[str]] = {}

    def scopes(self, task: Task) -> list[Scope]:
        """Those of the runs and results themselves, the latest first."""
        return [own[task] for own in self._scopes.values() if task in own]

    def cases(self, row: TableRow, task: Task) -> set[str]:
        """The cases that a row has answered, under any scorer."""
        return {case_id for stored in self._stored(row, task) for case_id in stored.cases}

    def under_one_scorer(
        self, rows: Sequence[TableRow], task: Task, cases: Sequence[str]
    ) -> tuple[Mapping[str, Any], dict[str, RowSources], Mapping[str, list[str]]]:
        """The scorer's description, each row's sources, and any gold that is not the store's.

        The scorer is today's, with the latest run's settings. Results that all share a scorer keep it.
        """
        latest = self.scopes(task)[0]
        own = latest.invocation.scorers[task]
        alike = len({scope.invocation.scorers[task]["id"] for scope in self.scopes(task)}) == 1
        sources = {each.row.label: self._sources(each, task, own["id"], cases) for each in rows}
        answered = {each.row.label: self.cases(each, task).intersection(cases) for each in rows}
        whole = all(each.by_case.keys() >= answered[label] for label, each in sources.items())
        if alike and all(each.result for each in self._references):
            return own, sources, latest.other_gold
        if whole and is_current(own) and own.get("notation", "both") == "both":
            return own, sources, {}
        try:
            scorer = todays_scorer(latest, self._dataset)
        except InputError:
            if whole:  # Such as an old store whose data has gone. Its scores still agree with each other.
                return own, sources, {}
            raise
        gold: dict[str, list[str]] = {}
        sources = {each.row.label: self._sources(each, task, scorer.id, cases) for each in rows}
        if missing := sum(len(answered[label] - each.by_case.keys()) for label, each in sources.items()):
            self._announce(f"Scoring {missing:,} stored answers for {task} again, at no cost.")
        for each in rows:
            known = sources[each.row.label]
            wanted = [case_id for case_id in cases if case_id not in known.by_case]
            added = self._score_again(each, task, wanted, scorer, gold)
            sources[each.row.label] = replace(known, by_case={**known.by_case, **added})
        return scorer.description, sources, gold

    @cached_property
    def _dataset(self) -> Dataset | None:
        places = {each.run.data_path: each for each in reversed(self._references)}
        found = (data_of(each.run, each.invocation) for each in reversed(places.values()))
        return next((dataset for dataset in found if dataset is not None), None)

    def _stored(self, row: TableRow, task: Task) -> Iterator[_Stored]:
        """A run gives all its answers, whichever invocation asked for them. A result gives its own."""
        for reference, member in row.members:
            if (scope := self._scopes[reference.id].get(task)) is None or task not in member.tasks:
                continue
            if reference.result:
                by_source = defaultdict(list)
                for case_id in scope.selected():
                    by_source[scope.sources[member.label].of(case_id)].append(case_id)
                scorer = reference.invocation.scorers[task]["id"]
                yield from (
                    _Stored(reference, member, scorer, it, ids) for it, ids in by_source.items() if it
                )
            else:
                known = (each.scorers for each in self._invocations[reference.run.id])
                for scorer in dict.fromkeys(scorers[task]["id"] for scorers in known if task in scorers):
                    source = Source(reference.run.id, scorer, member.label)
                    yield _Stored(reference, member, scorer, source, self._answered(row, source, task))

    def _answered(self, row: TableRow, source: Source, task: Task) -> list[str]:
        if (source, task) not in self._found:
            self._found[source, task] = answered_cases(self._store, source, task, row.identity["repeats"])
        return self._found[source, task]

    def _sources(self, row: TableRow, task: Task, scorer: str, cases: Sequence[str]) -> RowSources:
        """Where those of the cases are that `scorer` has scored already.

        Runs may hold different answers, if one was asked again. The latest run's counts, whatever its scorer.
        """
        found: dict[str, Source] = {}
        latest: dict[str, str] = {}
        for stored in reversed(list(self._stored(row, task))):
            for case_id in stored.cases:
                if latest.get(case_id) != stored.reference.id:
                    latest[case_id] = stored.reference.id
                    found.pop(case_id, None)
            if stored.scorer == scorer:
                found.update(dict.fromkeys(stored.cases, stored.source))
            else:
                kept = _kept(stored, scorer)
                found.update(dict.fromkeys(self._answered(row, kept, task), kept))
        return RowSources(
            row.identity["repeats"], None, {each: found[each] for each in cases if each in found}
        )

    def _score_again(
        self, row: TableRow, task: Task, cases: Sequence[str], scorer: Scorer, gold: dict[str, list[str]]
    ) -> dict[str, Source]:
        """Say where each case's new scores are. Gold that the store could not take is added to `gold`."""
        done: dict[str, Source] = {}
        for stored in self._stored(row, task):
            run, own = stored.reference.run, set(stored.cases).difference(done)
            scope = replace(
                self._scopes[stored.reference.id][task],
                case_ids=[case_id for case_id in cases if case_id in own],
                sources={stored.row.label: RowSources(row.identity["repeats"], stored.source)},
                other_gold={},
                shard=(0, 1),
            )
            for page in scope.pages():
                source = _kept(stored, scorer.id)
                scored = [
                    (case, new) for case, _, new in score_again(page, stored.row, scorer, self._dataset)
                ]
                try:
                    runs.save_answers(self._store, run, [(source.scorer, *each) for each in scored])
                except StoreError:
                    runs.save_temporary_answers(self._store, run, [(source.scorer, new) for _, new in scored])
                    source = source._replace(table=runs.TEMPORARY)
                    gold.update({case.id: list(case.gold[task]) for case, _ in scored if task in case.gold})
                done.update(dict.fromkeys(page.selected(), source))
        return done


def _kept(stored: _Stored, scorer: str) -> Source:
    """Where answers go once scored again. A result's may no longer be its run's, so they go apart."""
    result = stored.reference.result
    return Source(stored.source.run, f"{result} {scorer}" if result else scorer, stored.source.label)
