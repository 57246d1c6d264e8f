"""The options and arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Cache = Annotated[Path, typer.Option(metavar="DIR", help="The store's folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
TaskName = Annotated[
    str, typer.Argument(metavar="TASK", help="diagnoses, procedures, labs or prescriptions.")
]
Subgroups = Annotated[bool, typer.Option("--subgroups", help="Scores by sex, age band and so on.")]
Errors = Annotated[bool, typer.Option("--errors", help="Where the score went.")]
RunIds = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="RUN",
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
Tasks = Annotated[str | None, typer.Option("--tasks", "--task", metavar="TASK,...", help="Only these tasks.")]
MinCases = Annotated[
    int | None,
    typer.Option("--min-cases", min=1, metavar="N", help="Leave rows with fewer cases out of a table."),
]
