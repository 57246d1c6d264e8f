"""The `merge` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from runner.store.records import Invocation

_UNFINISHED = "The run is incomplete: a shard is missing or unfinished. Merge again when it is done."
_OTHER_SCORERS = (
    "The run is incomplete: its shards were scored differently, as by another version or matcher. Once all "
    "are merged, give its command this --cache and no --shard. That scores the stored replies at no cost."
)


def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR", help="The shards' --cache folders.")],
    cache: Annotated[
        Path, typer.Option("--cache", "--out", metavar="DIR", help="The store to merge them into.")
    ] = Path("cache"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the merged run's results as JSON.")] = False,
) -> None:
    """Join stores, such as those of a sharded run, and show the whole run's results."""
    from contextlib import ExitStack

    from runner.results.summary import summarise
    from runner.store import Store
    from runner.store.merge import merge_into
    from runner.store.runs import find_run, invocations
    from runner.terminal.console import make_console
    from runner.terminal.leaderboard import print_leaderboard
    from runner.terminal.tables import note

    console = make_console(stderr=as_json)
    with ExitStack() as stack:
        sources = [stack.enter_context(Store(folder, read_only=True)) for folder in folders]
        latest = dict.fromkeys(find_run(source).id for source in sources)
        store = stack.enter_context(Store(cache))
        store.require_writable()
        for source in sources:
            added = 0 if source.path.samefile(store.path) else merge_into(store, source)
            note(console, f"{source.folder}: {added:,} new replies", "")
        summary = summarise(store, find_run(store, next(reversed(latest))))
        shards = [each for each in invocations(store, summary.run.id) if each.shard[1] > 1]
    if len(latest) > 1:
        note(
            console, f"These stores end with different runs: {', '.join(latest)}. This is the last.", "yellow"
        )
    if as_json:
        print(json.dumps(summary.as_json()))
    else:
        print_leaderboard(console, summary)
    if not summary.complete:
        note(console, _OTHER_SCORERS if _scored_differently(shards) else _UNFINISHED, "yellow")
        raise typer.Exit(3)


def _scored_differently(latest_first: list["Invocation"]) -> bool:
    """Whether the shards' latest invocations have different scorers."""
    latest = {each.shard: each.scorers for each in reversed(latest_first)}
    return len({tuple(scorer["id"] for scorer in scorers.values()) for scorers in latest.values()}) > 1
