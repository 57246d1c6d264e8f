"""The `purge` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from runner.cli.messages import confirm
from runner.cli.options import Cache
from runner.errors import InputError


def purge(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="RUN", help="The runs' ids, or their starts.")
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option("--data", metavar="DATA", help="Every run on a dataset: its path, name or checksum."),
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A model's replies and answers.")
    ] = None,
    cache: Cache = Path("cache"),
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Remove without asking.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go, and remove nothing.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object, and all else to stderr.")
    ] = False,
) -> None:
    """Remove runs, a dataset or a model's replies for good. Given together, each narrows the others."""
    from runner.ask.uploads import describe_remaining
    from runner.store import Store
    from runner.store.purge import carry_out, foreign_files, plan_purge
    from runner.terminal.console import make_console
    from runner.terminal.purge import print_purge
    from runner.terminal.tables import note

    if not (runs or data or model):
        raise InputError("Say what to purge: a run's id, --data DATA or --model ID. `runs` lists the runs.")
    console = make_console(stderr=as_json)
    with Store(cache, create=False) as store:
        plan = plan_purge(store, runs or (), data=_only(data, "--data"), model=_only(model, "--model"))
        print_purge(console, plan)
        if not dry_run:
            if not yes:
                confirm(
                    "This cannot be undone. Remove it?",
                    no_terminal="There is no terminal to ask on. Add --yes to go ahead. Nothing was removed.",
                    declined="Declined. Nothing was removed.",
                )
            carry_out(store, plan)
            note(console, f"Removed, and erased from {store.path}. The record of spending stays.", "")
        for upload in describe_remaining(store):
            note(console, upload, "yellow")
        if others := foreign_files(store):
            note(console, f"Also in {store.folder}, and not looked at: {', '.join(others)}.", "yellow")
    if as_json:
        print(json.dumps({"purged": not dry_run, **plan.as_json()}))


def _only(values: list[str] | None, option: str) -> str | None:
    """Were the last to win, the user would think the others gone too."""
    if values and len(values) > 1:
        raise InputError(f"Give {option} once, and purge again for the next. Nothing was removed.")
    return values[0] if values else None
