"""`report`: write a run's HTML report."""

import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from runner.cli.messages import INCOMPLETE, announce, warn
from runner.cli.options import All, Cache, Json, MinCases, Models, RunIds, Tasks
from runner.errors import InputError


def report(
    runs: RunIds = None,
    every: All = False,
    model: Models = None,
    tasks: Tasks = None,
    min_cases: MinCases = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Where to write. [default: report-RUN.html]")
    ] = None,
    cases: Annotated[
        bool, typer.Option("--cases", help="Add a case browser, with records, replies and case ids.")
    ] = False,
    case_limit: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Cases per task in the browser. [default: up to 10,000 answers]"
        ),
    ] = None,
    cache: Cache = Path("cache"),
    as_json: Json = False,
) -> None:
    """Write one HTML file with charts, which works offline.

    Without --cases it holds no record text, model text or case id, so it can be shared.
    """
    from runner.report import write_report
    from runner.results.load import load_summary
    from runner.store import Store
    from runner.terminal.console import make_console
    from runner.terminal.tables import note

    if case_limit and not cases:
        raise InputError("--case-limit goes with --cases.")
    with Store(cache, create=False) as store, _without_gc_or_threads():
        summary = load_summary(
            store, runs or (), every=every, models=model, tasks=tasks, min_cases=min_cases, announce=announce
        )
        named_result = any("-" in each for each in runs or ())
        out = out or Path(f"report-{summary.id if named_result else summary.run.id}.html")
        write_report(summary, out, cases=cases, case_limit=case_limit)
    if as_json:
        print(json.dumps({**summary.ids_as_json(), "complete": summary.complete, "report": str(out)}))
    else:
        note(make_console(), f"Wrote {out}", "")
    for text in summary.coverage_notes():
        warn(text)
    if not summary.complete:
        warn(INCOMPLETE)
    if cases:
        advice = (
            "The data is restricted: do not share it." if summary.run.restricted else "Share it with care."
        )
        warn(f"Warning: this report holds record text, model text and case ids. {advice}")


@contextmanager
def _without_gc_or_threads() -> Iterator[None]:
    """A report reads millions of lists with no cycles, and its matrix products are too small for threads."""
    from threadpoolctl import threadpool_limits

    gc.disable()
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        gc.enable()
