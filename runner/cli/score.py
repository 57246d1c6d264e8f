"""`score`: score a stored run again, or answers made elsewhere."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from runner.cli.messages import announce, warn
from runner.cli.options import Cache, Json
from runner.errors import InputError

if TYPE_CHECKING:
    from runner.results.imported_answers import Scored

_IDS_SHOWN = 10


def score(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="RUN|FILE", help="A stored run or result, or a file of answers. [default: latest run]"
        ),
    ] = None,
    data: Annotated[
        str | None,
        typer.Option(
            "--data", metavar="DATA", help="The cases that FILE answers, or where RUN's data is now."
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=COLUMN,...", help="Your own column names, in FILE and in the data."),
    ] = None,
    long: Annotated[bool, typer.Option("--long", help="FILE or the data has a row for each code.")] = False,
    tasks: Annotated[
        str | None, typer.Option("--tasks", "--task", metavar="TASK,...", help="The task that FILE answers.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The model behind FILE. [default: the file's name]"),
    ] = None,
    matcher: Annotated[
        str | None, typer.Option(metavar="NAME", help="clinical, or nearest for the paper's rule.")
    ] = None,
    embedding_model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The embedding model of --matcher nearest.")
    ] = None,
    read: Annotated[
        Literal["both", "words", "codes"],
        typer.Option(help="Read each item whole, or by its words alone, or by its code alone."),
    ] = "both",
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE|none", help="Score within these codes. [default: the run's own]"),
    ] = None,
    corrections: Annotated[
        Path | None,
        typer.Option(metavar="FILE|none", help="Score with a sheet from `review`. [default: the run's own]"),
    ] = None,
    cache: Cache = Path("cache"),
    as_json: Json = False,
) -> None:
    """Score a stored run with another matcher, or answers made elsewhere. No model is called.

    FILE is JSON Lines, JSON, CSV, Excel, Parquet or Feather with an id and either text or codes, or the
    CliBench authors' [{"hadm_id": 1, "output": ["text"]}]. It is recorded as a run, for `compare` and
    `report`.

    python -m runner score --matcher nearest

    python -m runner score --read words

    python -m runner score --labels top50.txt --corrections review.csv

    python -m runner score answers.csv --data codiesp --tasks diagnoses
    """
    from runner.build.named import open_data
    from runner.cases.layout import Layout
    from runner.cases.opening import split_sheet
    from runner.matching import DEFAULT_EMBEDDING_MODEL
    from runner.results.imported_answers import Scored, score_answers
    from runner.results.rescore import rescore
    from runner.results.resuming import cache_option
    from runner.results.run_data import layout_of
    from runner.store import Store
    from runner.store.runs import find
    from runner.tasks import as_task
    from runner.terminal.console import make_console
    from runner.terminal.leaderboard import print_leaderboard

    layout = Layout.of(columns, long)
    if source is None or (
        re.fullmatch(r"[0-9a-fA-F]+(-[0-9a-fA-F]+)?", source) and not Path(source).is_file()
    ):
        if tasks or name:
            raise InputError("--tasks and --name describe a file of answers. A stored run is scored whole.")
        if (columns or long) and data is None:
            raise InputError("--columns and --long describe FILE or --data. A stored run remembers its own.")
        with Store(cache, create=False) as store:
            named = find(store, source)
            if data is not None and not (columns or long):
                layout = layout_of(named.invocation).for_copy(data)
            dataset = None if data is None else open_data(data, layout=layout)
            again = rescore(
                store, named.run, matcher=matcher, embedding_model=embedding_model, notation=read,
                dataset=dataset, result=named.invocation, labels=labels, corrections=corrections,
            )  # fmt: skip
        scored = Scored(again.summary, [], [])
        if again.now_unreadable:
            warn(
                f"{again.now_unreadable:,} answer(s) that an older version accepted are now unreadable, and "
                "score as empty. To reprompt them, add --reprompt-again to the run's command (see `runs`)."
            )
        result = scored.summary.as_json()
    else:
        if not split_sheet(file := Path(source).expanduser())[0].exists():
            raise InputError(f"There is no run or file {source!r}. `runs` lists the runs.")
        chosen = None if tasks is None else [as_task(task) for task in tasks.split(",")]
        dataset = open_data("sample" if data is None else data, layout=layout.for_cases())
        options = {
            "--data": data, "--tasks": tasks, "--name": name, "--matcher": matcher,
            "--embedding-model": embedding_model, "--read": read if read != "both" else None,
            "--labels": labels and str(labels), "--corrections": corrections and str(corrections),
            "--columns": ",".join(columns or ()), "--cache": str(cache),
        }  # fmt: skip
        words = [word for option, value in options.items() if value for word in (option, value)]
        words += ["--long"] * long
        with Store(cache) as store:
            scored = score_answers(
                store, dataset, file, tasks=chosen, name=name, matcher=matcher or "clinical",
                embedding_model=embedding_model or DEFAULT_EMBEDDING_MODEL, notation=read,
                layout=layout.for_answers(dataset.layout), labels=labels, corrections=corrections,
                command=shlex.join(["python", "-m", "runner", "score", source, *words]),
            )  # fmt: skip
        result = scored.as_json()
    if as_json:
        print(json.dumps(result))
    else:
        print_leaderboard(make_console(), scored.summary)
    for warning in _warnings(scored):
        warn(warning)
    announce(
        f"Report: python -m runner report {scored.summary.id}{cache_option(cache)} --out report.html", ""
    )
    raise typer.Exit(0 if scored.summary.complete else 3)


def _warnings(scored: "Scored") -> Iterator[str]:
    lists = {
        "Missing ids, not scored": scored.missing_ids,
        "Unknown ids (not in the data, or with no gold for the task), left out": scored.unknown_ids,
    }
    for what, ids in lists.items():
        if ids:
            yield f"{what}: {len(ids):,} ({', '.join(ids[:_IDS_SHOWN])}{', ...' * (len(ids) > _IDS_SHOWN)})."
    if scored.malformed:
        yield (
            f"{len(scored.malformed):,} list(s) of codes hold something not shaped like a code, first at "
            f"{scored.malformed[0]}. It was matched as a phrase. "
            "Spreadsheets turn codes into dates and numbers."
        )
