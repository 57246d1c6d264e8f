"""`runs`: list the stored runs."""

import json
from pathlib import Path

from runner.cli.messages import announce
from runner.cli.options import Cache, Json


def runs(
    cache: Cache = Path("cache"),
    as_json: Json = False,
) -> None:
    """List runs, latest first, with their state, cost and the command that resumes them."""
    from runner.ask.uploads import describe_remaining
    from runner.results.listing import list_runs
    from runner.store.database import FILE_NAME, Store
    from runner.terminal.console import make_console
    from runner.terminal.listing import print_runs
    from runner.terminal.tables import note

    listed, uploads = [], []
    if (cache.expanduser() / FILE_NAME).exists():
        with Store(cache, create=False) as store:
            listed, uploads = list_runs(store), describe_remaining(store)
    if as_json:
        print(
            json.dumps(
                {"runs": [each.as_json() for each in listed]} | ({"uploads": uploads} if uploads else {})
            )
        )
    else:
        console = make_console()
        print_runs(console, listed)
        for upload in uploads:
            note(console, f"\n{upload}", "yellow")
    if not listed:
        announce(f"There are no runs in {cache}. Name another folder with --cache.", "")
