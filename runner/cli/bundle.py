"""The `bundle` command."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runner.cli.messages import warn
from runner.cli.options import Cache, Json
from runner.text import counted

if TYPE_CHECKING:
    from runner.store.bundle import Bundle


def bundle(
    runs: Annotated[list[str], typer.Argument(metavar="RUN", help="The runs' ids, or their starts.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    cache: Cache = Path("cache"),
    as_json: Json = False,
) -> None:
    """Write a store that holds these runs alone, from which a colleague gets the same table for free."""
    from runner.report.privacy import secrets_of
    from runner.store import Store
    from runner.store.bundle import write_bundle
    from runner.store.runs import find_run
    from runner.terminal.console import make_console
    from runner.terminal.tables import note

    with Store(cache, read_only=True) as store:
        chosen = list({run.id: run for run in (find_run(store, prefix) for prefix in runs)}.values())
        written = write_bundle(store, chosen, out, {secret for run in chosen for secret in secrets_of(run)})
    warnings = list(_warnings(written))
    console = make_console(stderr=as_json)
    for line in _description(written):
        note(console, line, "")
    for warning in warnings:
        warn(warning)
    if as_json:
        facts = {"bundle": str(out), "runs": [run.id for run in chosen], "replies": written.replies}
        print(
            json.dumps({**facts, "restricted": any(run.restricted for run in chosen), "warnings": warnings})
        )


def _description(written: "Bundle") -> Iterator[str]:
    count, cache = len(written.runs), shlex.quote(written.folder.resolve().name)
    yield (
        f"Wrote {written.folder} ({written.size / 1e6:,.1f} MB): {counted(count, 'run')} "
        f"and {counted(written.replies, 'reply', 'replies')}, with the records that "
        "were sent and their gold codes."
    )
    by_data: dict[str, list[str]] = {}
    for each in written.runs:
        by_data.setdefault(each.run.identity["data"], []).append(each.run.id)
    for ids in by_data.values():
        yield f"To see the table: python -m runner show {' '.join(ids)} --leaderboard --cache {cache}"
    for each in written.runs:
        if each.command.startswith(("python", "runner.evaluate")):
            needs = " and ".join(["the data", *dict.fromkeys(each.files)])
            yield f"To replay {each.run.id}, with {needs}: {each.command}"
    yield from dict.fromkeys(each.run.notice for each in written.runs if each.run.notice)


def _warnings(written: "Bundle") -> Iterator[str]:
    if restricted := [each.run.id for each in written.runs if each.run.restricted]:
        yield (
            f"Warning: this bundle holds restricted records in full, from {', '.join(restricted)}. Give it "
            "only to someone who has their own access to that data, and never publish it. `report` without "
            "--cases makes a page that holds no record."
        )
    for each in written.runs:
        if not each.has_pools:
            yield (
                f"The code pools of run {each.run.id} were not found, so scoring it again needs the data. "
                f"To include them, first run: python -m runner score {each.run.id} --data PATH"
            )
        if each.had_secrets:
            yield f"Run {each.run.id} has a secret among its parameters. It is hidden, and a replay needs it."
