"""Show what a run will cost before it starts."""

from itertools import groupby

from rich.console import Console

from runner.engine.quote import Quote, QuoteLine
from runner.provider.prices import total_usd
from runner.results.short_names import short_names
from runner.terminal.tables import MISSING, cell, heading, new_table, note
from runner.terminal.units import amount, dollar_range, duration
from runner.text import dollars


def print_quote(console: Console, quote: Quote, *, by_task: bool) -> None:
    """A line for each model, and with `by_task` one for each of its tasks as well."""
    plan = quote.plan
    sizes = ", ".join(f"{task} {len(ids):,}" for task, ids in plan.selection.cases.items())
    heading(
        console,
        f"{'New' if plan.is_new else 'Resuming'}{'' if plan.settings.is_review else ' run'} {plan.run.id}",
        f"{plan.dataset.name}: {sizes}",
    )
    for notice in plan.chosen.notices:
        note(console, notice, "yellow")
    if not quote.lines:
        return
    columns = ["Requests", "Cached", "Tokens\nin", "Tokens\nout", "Expected\ncost", "Likely\nrange", "Time"]
    table = new_table(console, left=["Quote"], right=columns)
    names = short_names((line.label for line in quote.lines), min(console.width, 120) - 62)
    for label, group in groupby(quote.lines, lambda line: line.label):
        lines = list(group)
        time = "batch" if lines[0].batch else duration(lines[0].seconds)
        table.add_row(
            cell(names[label]), *_figures(lines), MISSING if not quote.has_requests(label) else time
        )
        for line in lines if by_task else ():
            table.add_row(f"  {line.task}", *_figures([line]), "", style="dim")
    if len(names) > 1:
        table.add_row("Total", *_figures(quote.lines), "", style="bold")
    console.print(table)
    if quote.guesses_lengths:
        note(console, "The range narrows once a model has 5 stored replies: try --limit 5 first.")
    if unpriced := [label for label in names if any(_unpriced(line, label) for line in quote.lines)]:
        note(console, f"No price is known for {', '.join(unpriced)}. Give one with --price IN,OUT.", "yellow")
    if quote.waves:
        more = ", plus any for reprompts" if plan.settings.reprompts else ""
        note(console, f"Batch waves, each of up to a day: about {quote.waves}{more}.")
    for text in quote.notes:
        note(console, text)
    if (budget := plan.settings.budget) is not None:
        used = (quote.spend.billed_usd or 0) + quote.spend.possibly_usd
        note(console, f"Budget: {dollars(budget)} for the run's lifetime, of which {dollars(used)} is used.")
        if quote.worst_usd:
            note(
                console,
                f"Without it the worst case would be {dollars(quote.worst_usd)}, with every cap filled.",
            )
    for cap in quote.caps:
        if cap.scope == "store":
            left = dollars(max(cap.left_usd, 0))
            note(
                console,
                f"The store's budget: {dollars(cap.budget_usd)} for all runs, of which {left} is left.",
            )
    for text in quote.warnings:
        note(console, text, "yellow")
    console.print()


def _unpriced(line: QuoteLine, label: str) -> bool:
    return line.label == label and line.expected_usd is None


def _figures(lines: list[QuoteLine]) -> list[str]:
    counts = (sum(getattr(line, name) for line in lines) for name in ("requests", "cached"))
    tokens = (sum(getattr(line, name) for line in lines) for name in ("input_tokens", "output_tokens"))
    expected, low, high = (
        total_usd([getattr(line, name) for line in lines])
        for name in ("expected_usd", "likely_low_usd", "likely_high_usd")
    )
    likely = dollar_range(low, high) if low is not None and high else MISSING
    return [*(f"{count:,}" for count in counts), *map(amount, tokens), dollars(expected), likely]
