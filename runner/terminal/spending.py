"""Print what a store has spent, and what is left of its budget."""

from rich.console import Console

from runner.results.spending import Spending
from runner.store.ledger import Spend
from runner.terminal.tables import cell, new_table, note
from runner.text import dollars


def print_spending(console: Console, spending: Spending) -> None:
    total = spending.total
    extras = {"Possibly\nspent": "possibly_usd", "Reserved": "pending_usd"}
    extras = {header: name for header, name in extras.items() if getattr(total, name)}
    for kind, group in spending.groups.items() if total.requests else ():
        table = new_table(console, left=[kind.capitalize()], right=["Requests", "Spent", *extras])
        for name, spend in group.items():
            label = f"{name}  {spending.data_names.get(name, '(purged)')}" if kind == "run" else name
            amounts = (dollars(getattr(spend, each)) for each in extras.values())
            table.add_row(cell(label), f"{spend.requests:,}", _spent(spend), *amounts)
        console.print(table)
        console.print()
    print_balance(console, spending)


def print_balance(console: Console, spending: Spending) -> None:
    total = spending.total
    used = [f"Spent: {_spent(total)}."]
    used += [f"Possibly spent: up to {dollars(total.possibly_usd)}."] * bool(total.possibly_usd)
    used += [f"Reserved: up to {dollars(total.pending_usd)}."] * bool(total.pending_usd)
    note(console, " ".join(used), "")
    if spending.budget_usd is None:
        note(console, "The store has no budget. `budget USD` caps all that it buys.")
    else:
        left = f"{dollars(spending.left_usd)} is left of the store's budget of {dollars(spending.budget_usd)}"
        note(console, f"{left}, which counts all its runs, past ones too.", "bold")
    if unpriced := [model for model, spend in spending.groups["model"].items() if spend.unpriced]:
        note(
            console,
            f"No price is known for {', '.join(unpriced)}, so no budget counts {total.unpriced:,} of these "
            "requests. They count once a run gives the model a price, with --price IN,OUT.",
            "yellow",
        )


def _spent(spend: Spend) -> str:
    if spend.unpriced and spend.priced_usd:
        return f"{dollars(spend.priced_usd)} + unknown"
    return dollars(spend.billed_usd)
