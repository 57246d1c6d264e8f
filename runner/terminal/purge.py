"""Show what a purge would remove, and what it cost."""

from collections.abc import Iterator, Mapping

from rich.console import Console

from runner.store.purge import Purge
from runner.terminal.tables import cell, heading, new_table, note
from runner.text import dollars


def print_purge(console: Console, purge: Purge) -> None:
    heading(console, "To be removed")
    runs = new_table(console, left=["Run", "Data", "What goes"], right=["Answers"])
    for each in purge.runs:
        models = ", ".join(dict.fromkeys(row.model for row in each.run.rows))
        what = f"the whole run: {models}" if each.whole else f"only {purge.model}"
        runs.add_row(each.run.id, cell(each.run.data_name), cell(what), f"{each.answers:,}")
    console.print(runs)
    console.print()
    if purge.replies:
        replies = new_table(console, left=["Model"], right=["Replies", "They cost"])
        for line in purge.replies:
            replies.add_row(cell(line.model), f"{line.replies:,}", dollars(line.cost_usd))
        if len(purge.replies) > 1:
            total = sum(line.replies for line in purge.replies)
            replies.add_row("Total", f"{total:,}", dollars(purge.cost_usd), style="bold")
        console.print(replies)
        console.print()
    note(console, f"Prompts that go, answered or not: {purge.requests:,}.", "")
    for warning in _warnings(purge):
        note(console, warning, "yellow")


def _warnings(purge: Purge) -> Iterator[str]:
    if purge.shared_total:
        yield (
            f"Replies that stay, with their prompts, because other runs use them: {purge.shared_total:,} "
            f"({_by_run(purge.shared_replies)}). Name those runs too to remove them."
        )
    if purge.same_cases:
        yield f"Runs on other data seem to have some of these cases, and stay: {_by_run(purge.same_cases)}."
    if not all(each.whole for each in purge.runs):
        yield (
            f"A run that loses {purge.model} becomes incomplete, and ids of its results stop working. "
            "Its command then asks that model again, and pays again."
        )
    if purge.open_jobs:
        yield (
            f"These batch jobs have prompts that go, and their replies will not be collected: "
            f"{', '.join(purge.open_jobs)}. Cancel them, and delete their files, with the provider."
        )


def _by_run(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} in {run}" for run, count in counts.items())
