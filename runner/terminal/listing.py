"""Print a store's runs."""

from collections.abc import Sequence
from datetime import datetime

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from runner.results.adjustments import adjustment_fields
from runner.results.listing import ListedResult, ListedRun
from runner.results.sizes import counted_range
from runner.scoring.scorer import is_current
from runner.text import dollars, one_line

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
            *map(_result, each.results),
            *(each.invocation.problems if each.state != "complete" else ()),
        ]
        for line in lines:
            console.print(Padding(Text(one_line(line)), (0, 0, 0, 2), expand=False))
        if each.invocation.command:
            # Never wrapped, so that it can be copied.
            console.print(_commands(each), soft_wrap=True)


def _commands(each: ListedRun) -> Text:
    if each.resume in ([], [each.invocation.command]):
        verb = "resume" if each.resume else "command"
        return Text.assemble((f"  {verb}: ", "dim"), one_line(each.invocation.command))
    lines = (f"\n    {one_line(command)}" for command in each.resume)
    return Text.assemble(("  resume under a larger budget:", "dim"), *lines)


def _result(each: ListedResult) -> str:
    parts = [counted_range(each.cases.values() or [0], "case")]
    parts += ["shard {}/{}".format(*each.invocation.shard)] * (each.invocation.shard[1] > 1)
    parts += ["incomplete"] * (not each.complete)
    parts.append(f"{each.scoring.get('matcher')} matcher")
    parts += [f"{each.scoring.get('notation')} alone"] * (each.scoring.get("notation", "both") != "both")
    adjusted = adjustment_fields(list(each.invocation.scorers.values()))
    parts += [f"{it.replace('_', ' ')} {adjusted[it]}" for it in ("label_set", "corrections") if adjusted[it]]
    parts += ["older version"] * (not is_current(each.scoring))
    return f"result {each.invocation.result}: {', '.join(parts)}"


def _cost(each: ListedRun) -> str:
    spend = each.spend
    parts = ["cost unknown" if spend.billed_usd is None else dollars(spend.billed_usd)]
    parts += [f"up to {dollars(spend.possibly_usd)} possibly spent"] * bool(spend.possibly_usd)
    parts += [f"up to {dollars(spend.pending_usd)} pending"] * bool(spend.pending_usd)
    return ", ".join(parts)
