"""What the tables of results have in common: their look and their numbers."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from runner.scoring.bootstrap import Interval
from runner.text import one_line, printable

MISSING = "-"
_ASCII_RULE = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def new_table(console: Console, *, left: Iterable[str] = (), right: Iterable[str] = ()) -> Table:
    """A table with columns of text, which fold rather than lose anything, then columns of numbers."""
    plain = console.options.ascii_only or console.legacy_windows
    table = Table(
        box=_ASCII_RULE if plain else box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        border_style="dim",
    )
    for header in left:
        table.add_column(Text(header), overflow="fold")
    for header in right:
        table.add_column(Text(header), justify="right", no_wrap=True, overflow="fold")
    return table


def heading(console: Console, title: str, detail: str = "") -> None:
    console.print()
    console.print(Text.assemble((one_line(title), "bold cyan"), (detail and f"  {one_line(detail)}", "dim")))


def note(console: Console, text: str, style: str = "dim") -> None:
    """A line of prose. Piped, it is not wrapped, so that it can be searched and copied."""
    console.print(Text(printable(text), style), soft_wrap=not console.is_terminal)


def cell(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def score(value: float | None) -> str:
    return MISSING if value is None else f"{value:.3f}"


def interval(ci: Interval | None) -> str:
    return MISSING if ci is None else f"{ci[0]:.3f}-{ci[1]:.3f}"


def share(value: float | None) -> str:
    if value is None:
        return MISSING
    return "<1%" if 0 < value < 0.005 else f"{value:.0%}"
