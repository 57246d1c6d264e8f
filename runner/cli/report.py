"""`report`: write a run's HTML report."""

import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from runner.cli.choosing import All, MinCases, Models, Runs, announce


def report(
    runs: Runs = None,
    every: All = False,
    model: Models = None,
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
    cache: Annotated[Path, typer.Option(metavar="DIR", help="The store's folder.")] = Path("cache"),
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Write one HTML file with charts, which works offline.

    Without --cases it holds no record text, model text or case id, so it can be shared.
    """
    from runner.errors import InputError
    from runner.report import write_report
    from runner.results.load import load_summary
    from runner.store import Store
    from runner.terminal.console import make_console
    from runner.terminal.tables import note

    if case_limit and not cases:
        raise InputError("--case-limit goes with --cases.")
    with Store(cache, create=False) as store, _sparing_the_cpu():
        summary = load_summary(
            store, runs or (), every=every, models=model, min_cases=min_cases, announce=announce
        )
        named_result = any("-" in each for each in runs or ())
        out = out or Path(f"report-{summary.id if named_result else summary.run.id}.html")
        write_report(summary, out, cases=cases, case_limit=case_limit)
    if as_json:
        print(json.dumps({**summary.ids_as_json(), "complete": summary.complete, "report": str(out)}))
    else:
        note(make_console(), f"Wrote {out}", "")
    stderr = make_console(stderr=True)
    for text in summary.coverage_notes():
        note(stderr, text, "yellow")
    if not summary.complete:
        note(stderr, "The run is incomplete: the figures cover only the cases scored so far.", "yellow")
    if cases:
        advice = (
            "The data is restricted: do not share it." if summary.run.restricted else "Share it with care."
        )
        note(stderr, f"Warning: this report holds record text, model text and case ids. {advice}", "yellow")


@contextmanager
def _sparing_the_cpu() -> Iterator[None]:
    """A report reads millions of lists with no cycles, and its matrix products are too small for threads."""
    from threadpoolctl import threadpool_limits

    gc.disable()
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        gc.enable()
