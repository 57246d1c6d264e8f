"""`report`: write a run's HTML report."""

import json
from pathlib import Path
from typing import Annotated

import typer


def report(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's id, or its start. [default: latest]")
    ] = None,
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
    from runner.results.summary import summarise
    from runner.store import Store
    from runner.store.runs import find_run
    from runner.terminal.console import make_console
    from runner.terminal.tables import note

    if case_limit and not cases:
        raise InputError("--case-limit goes with --cases.")
    with Store(cache, create=False) as store:
        summary = summarise(store, find_run(store, run))
        out = out or Path(f"report-{summary.run.id}.html")
        write_report(summary, out, cases=cases, case_limit=case_limit)
    if as_json:
        print(json.dumps({"run": summary.run.id, "complete": summary.complete, "report": str(out)}))
    else:
        note(make_console(), f"Wrote {out}", "")
    stderr = make_console(stderr=True)
    if not summary.complete:
        note(stderr, "The run is incomplete: the figures cover only the cases scored so far.", "yellow")
    if cases:
        advice = (
            "The data is restricted: do not share it." if summary.run.restricted else "Share it with care."
        )
        note(stderr, f"Warning: this report holds record text, model text and case ids. {advice}", "yellow")
