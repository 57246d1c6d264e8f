"""The arguments by which `show`, `compare`, `report` and `export` choose runs and rows."""

from typing import Annotated

import typer

Runs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[RUN]...",
        help="Ids of runs or results, or their starts. Several make one table. [default: latest run]",
    ),
]
All = Annotated[
    bool, typer.Option("--all", help="One table of every run on the latest run's data, or RUN's.")
]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="TEXT", help="Only rows with this in their label. Repeatable."),
]
MinCases = Annotated[
    int | None,
    typer.Option("--min-cases", min=1, metavar="N", help="Leave rows with fewer cases out of a table."),
]


def announce(text: str) -> None:
    from runner.terminal.console import make_console
    from runner.terminal.tables import note

    note(make_console(stderr=True), text)
