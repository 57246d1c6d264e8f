"""`compare`: test the differences between models."""

import json
from pathlib import Path
from typing import Annotated

import typer

from runner.cli.messages import announce, warn
from runner.cli.options import All, Cache, Json, MinCases, Models, RunIds, Tasks


def compare(
    runs: RunIds = None,
    every: All = False,
    tasks: Tasks = None,
    model: Models = None,
    min_cases: MinCases = None,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare each model with this one alone.")
    ] = None,
    cache: Cache = Path("cache"),
    as_json: Json = False,
) -> None:
    """Test whether models differ, on their shared cases, within a run or across runs.

    python -m runner compare 3f9a 81c2 --against baseline/frequent
    """
    from runner.results import comparison
    from runner.store import Store
    from runner.terminal.comparison import print_comparison
    from runner.terminal.console import make_console

    with Store(cache, create=False) as store:
        found = comparison.compare(
            store, runs or (), every=every, tasks=tasks, models=model, against=against,
            min_cases=min_cases, announce=announce,
        )  # fmt: skip
    if as_json:
        print(json.dumps(found.as_json()))
    else:
        print_comparison(make_console(), found)
    for warning in found.warnings:
        warn(f"Warning: {warning}")
