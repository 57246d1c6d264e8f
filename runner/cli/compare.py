"""`compare`: test the differences between models."""

import json
from pathlib import Path
from typing import Annotated

import typer


def compare(
    runs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RUN]...", help="Run ids, or their starts. [default: latest]"),
    ] = None,
    tasks: Annotated[
        str | None, typer.Option("--tasks", "--task", metavar="T,...", help="Only these tasks.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only models with this in their name. Repeatable."),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare each model with this one alone.")
    ] = None,
    cache: Annotated[Path, typer.Option(metavar="DIR", help="The store's folder.")] = Path("cache"),
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Test whether models differ, on their shared cases, within a run or across runs.

    python -m runner compare 3f9a 81c2 --against baseline/frequent
    """
    from runner.results import comparison
    from runner.store import Store
    from runner.store.runs import find_run
    from runner.terminal.comparison import print_comparison
    from runner.terminal.console import make_console
    from runner.terminal.tables import note

    with Store(cache, create=False) as store:
        chosen = [find_run(store, prefix) for prefix in runs] if runs else [find_run(store)]
        found = comparison.compare(store, chosen, tasks=tasks, models=model, against=against)
    if as_json:
        print(json.dumps(found.as_json()))
    else:
        print_comparison(make_console(), found)
    for warning in found.warnings:
        note(make_console(stderr=True), f"Warning: {warning}", "yellow")
