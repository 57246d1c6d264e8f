"""`runs`: list the stored runs."""

import json
from pathlib import Path
from typing import Annotated

import typer


def runs(
    cache: Annotated[Path, typer.Option(metavar="DIR", help="The store's folder.")] = Path("cache"),
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """List runs, latest first, with their state, cost and the command that resumes them."""
    from runner.results.listing import list_runs
    from runner.store.database import FILE_NAME, Store
    from runner.terminal.console import make_console
    from runner.terminal.listing import print_runs
    from runner.terminal.tables import note

    listed = []
    if (cache.expanduser() / FILE_NAME).exists():
        with Store(cache, create=False) as store:
            listed = list_runs(store)
    if as_json:
        print(json.dumps({"runs": [each.as_json() for each in listed]}))
    else:
        print_runs(make_console(), listed)
    if not listed:
        note(
            make_console(stderr=True), f"There are no runs in {cache}. Name another folder with --cache.", ""
        )
