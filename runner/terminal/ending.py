"""The lines after the leaderboard: the bill, and what to do next."""

from rich.console import Console
from rich.text import Text

from runner.engine.run import Ending
from runner.results.resuming import cache_option
from runner.results.summary import Summary
from runner.terminal.tables import note
from runner.text import dollars, printable

_NEXT_STEPS = (
    ("See which providers are ready", "python -m runner providers"),
    ("Add a key", "echo OPENAI_API_KEY=... >> .env"),
    ("Quote a run on real cases", "python -m runner --providers all --data codiesp --dry-run"),
)


def print_ending(console: Console, ending: Ending) -> None:
    plan, spend = ending.plan, ending.spend
    bill = (
        f"Spent {dollars(ending.spent_now_usd)} now and {dollars(spend.billed_usd)} on this run in all. "
        f"The cache saved {dollars(ending.saved_usd)}."
    )
    if spend.possibly_usd:
        bill += (
            f" Up to {dollars(spend.possibly_usd)} more was possibly spent, on requests that gave no bill."
        )
    if spend.pending_usd:
        bill += (
            f" Up to {dollars(spend.pending_usd)} is reserved for requests that are still with a provider."
        )
    console.print()
    note(console, bill, "")
    _print_cuts(console, ending.summary)
    for text in ending.notes:
        note(console, text, "yellow")
    if not ending.summary.complete or ending.would_reprompt or plan.settings.ask_again:
        for problem in ending.invocation.problems:
            note(console, problem, "yellow")
    if not ending.summary.complete:
        raised = "" if ending.resume == [ending.invocation.command] else " under a larger budget"
        _command(
            console, f"These results are partial. To resume{raised}, without paying twice", *ending.resume
        )
    cache = cache_option(plan.settings.cache)
    _command(console, "Report", f"python -m runner report {plan.run.id}{cache} --out report.html")
    if plan.chosen.keyless and ending.summary.complete:
        console.print("\nWhat to try next", style="bold cyan")
        for purpose, command in _NEXT_STEPS:
            _command(console, purpose, command)


def _print_cuts(console: Console, summary: Summary) -> None:
    text = f"Records cut to fit a window: {summary.truncated:,}. Answers cut off: {summary.cut_off:,}."
    if summary.truncated:
        text += " A larger --window asks again with the whole record."
    if summary.cut_off:
        text += " A larger --max-tokens lets answers finish, and pays for every case again."
    note(console, text, "yellow" if summary.truncated or summary.cut_off else "")


def _command(console: Console, purpose: str, *commands: str) -> None:
    """Never wrapped, so that they can be copied."""
    text = "\n  ".join(map(printable, commands))
    gap = " " if len(commands) == 1 and len(purpose) + len(text) + 2 <= console.width else "\n  "
    console.print(Text.assemble(f"{purpose}:{gap}", (text, "bold")), soft_wrap=True)
