"""`Results`: what `show`, `compare`, `export` and `report` do, from Python."""

import shutil
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from runner.errors import InputError
from runner.export import PRIVATE_TABLES, TABLES, format_for, render
from runner.export.notebook import html_table
from runner.export.tables import flat_rows
from runner.results import comparison
from runner.results.load import load_summary
from runner.results.saving import save
from runner.results.summary import Summary
from runner.store import Store

Names = str | Sequence[str] | None


class ScratchFolder:
    """A temporary store's folder, which goes when nothing refers to it."""

    def __init__(self) -> None:
        self.path = Path(mkdtemp(prefix="clibench-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class Origin:
    """Where results are kept, and how they were chosen."""

    cache: Path
    ids: Sequence[str]
    choice: Mapping[str, Any] = field(default_factory=dict)
    """The keyword arguments of `load_summary`."""
    scratch: ScratchFolder | None = None

    @classmethod
    def of(
        cls, summary: Summary, cache: str | Path, scratch: ScratchFolder | None = None, **choice: Any
    ) -> "Origin":
        """A result's id gives the same figures again, whatever its run has done since."""
        ids = [each.id for each in summary.table.references] if summary.table else [summary.id]
        return cls(Path(cache).expanduser().resolve(), ids, choice, scratch)


@dataclass(frozen=True)
class Results:
    """The figures of a run, or of a table over several."""

    _summary: Summary
    _origin: Origin
    _extras: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Results of run {self.run}: {'complete' if self.complete else 'incomplete'}>"

    def _repr_html_(self) -> str:
        return html_table(self._summary)

    @property
    def run(self) -> str:
        return self._summary.run.id

    @property
    def result(self) -> str | None:
        """The id to cite, which always gives these figures. A table over several runs has none."""
        return self._summary.result

    @property
    def complete(self) -> bool:
        return self._summary.complete

    def as_json(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return self._summary.as_json() | dict(self._extras)

    def rows(self, table: str = "results") -> list[dict[str, Any]]:
        """One of `export`'s tables, as flat dictionaries: `pandas.DataFrame(results.rows("cases"))`."""
        if _checked(table) in ("results", "overall", "pairs"):
            return list(flat_rows(self._summary, table))
        with self._opened() as summary:
            return list(flat_rows(summary, table))

    def compare(
        self, *others: "Results | str", against: str | None = None, models: Names = None, tasks: Names = None
    ) -> dict[str, Any]:
        """The object of `compare --json`, for these rows and those of other results or ids in their store."""
        origins = [self._origin, *(each._origin for each in others if isinstance(each, Results))]
        if len({each.cache for each in origins}) > 1:
            raise InputError("These results are in different stores. Make them with the same cache=.")
        ids = [id_ for each in origins for id_ in each.ids] + [it for it in others if isinstance(it, str)]
        choice = ({} if others else dict(self._origin.choice)) | row_choice(models, tasks)
        with Store(self._origin.cache, create=False) as store:
            return comparison.compare(store, ids, against=against, **choice).as_json()

    def export(self, out: str | Path, table: str = "results", *, format: str | None = None) -> Path:
        """Write a table as CSV, JSON Lines, Markdown or LaTeX, by default as the file's name ends."""
        path = Path(out).expanduser()
        with self._opened() as summary:
            text = render(summary, _checked(table), format_for(format, path))
            private = summary.run.restricted and table in PRIVATE_TABLES
            save(path, text, private=private, sources=[Path(summary.run.data_path)])
        return path

    def report(
        self, out: str | Path | None = None, *, cases: bool = False, case_limit: int | None = None
    ) -> Path:
        """Write the HTML report. With `cases`, it holds record text, model text and case ids."""
        from runner.report import write_report

        if case_limit is not None and not (cases and case_limit > 0):
            raise InputError("case_limit is a number above 0, and goes with cases=True.")
        path = Path(out or f"report-{self.run}.html").expanduser()
        with self._opened() as summary:
            write_report(summary, path, cases=cases, case_limit=case_limit)
        return path

    @contextmanager
    def _opened(self) -> Iterator[Summary]:
        """The summary on an open store. A table is made again, as its scores may have been temporary."""
        origin, summary = self._origin, self._summary
        with Store(origin.cache, create=False) as store:
            if summary.table or summary.result:
                yield load_summary(store, origin.ids, **origin.choice)
            else:
                counts = {
                    task: replace(each, scope=replace(each.scope, store=store))
                    for task, each in summary.counts.items()
                }
                yield replace(summary, counts=counts)


def row_choice(models: Names, tasks: Names) -> dict[str, Any]:
    """Those that are given, in the form that the commands pass on."""
    given = {
        "models": [models] if isinstance(models, str) else models,
        "tasks": tasks if isinstance(tasks, str) else ",".join(tasks or ()),
    }
    return {name: value for name, value in given.items() if value}


def _checked(table: str) -> str:
    if table not in TABLES:
        raise InputError(f"There is no table {table!r}. The tables are {', '.join(TABLES)}.")
    return table
