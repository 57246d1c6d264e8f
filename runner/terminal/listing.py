"""Print a store's runs."""

from collections.abc import Sequence
from datetime import datetime

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from runner.results.listing import ListedRun
from runner.terminal.tables import dollars, one_line

_COLOURS = {"complete": "green", "running": "cyan"}


def print_runs(console: Console, listed: Sequence[ListedRun]) -> None:
    for place, each in enumerate(listed):
        if place:
            console.print()
        when = datetime.fromtimestamp(each.invocation.started_at).strftime("%Y-%m-%d %H:%M")
        console.print(
            Text.assemble(
                (each.run.id, "bold"), "  ", (each.state, _COLOURS.get(each.state, "yellow")),
                f"  {each.answered:,}/{each.expected:,} answers  {_cost(each)}  ", (when, "dim"),
            )
        )  # fmt: skip
        lines = [
            f"{each.run.data_name}: {', '.join(each.run.identity['tasks'])}",
            ", ".join(row.label for row in each.run.rows),
            *(each.invocation.problems if each.state != "complete" else ()),
        ]
        for line in lines:
            console.print(Padding(Text(one_line(line)), (0, 0, 0, 2), expand=False))
        if each.invocation.command:
            verb = "command" if each.state in _COLOURS else "resume"
            # Never wrapped, so that it can be copied.
            console.print(
                Text.assemble((f"  {verb}: ", "dim"), one_line(each.invocation.command)), soft_wrap=True
            )


def _cost(each: ListedRun) -> str:
    spend = each.spend
    parts = ["cost unknown" if spend.billed_usd is None else dollars(spend.billed_usd)]
    parts += [f"up to {dollars(spend.possibly_usd)} possibly spent"] * bool(spend.possibly_usd)
    parts += [f"up to {dollars(spend.pending_usd)} pending"] * bool(spend.pending_usd)
    return ", ".join(parts)
