"""`export`: write a run's tables, or a dataset's training split."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runner.cli.messages import INCOMPLETE, RESTRICTED, announce
from runner.cli.options import All, Cache, Errors, MinCases, Models, RunIds, Subgroups, Tasks
from runner.errors import InputError

if TYPE_CHECKING:
    from runner.results.summary import Summary


def export(
    runs: RunIds = None,
    every: All = False,
    model: Models = None,
    tasks: Tasks = None,
    min_cases: MinCases = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write. [default: stdout]")
    ] = None,
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="csv, jsonl, markdown or latex. [default: by --out's ending, else csv]",
        ),
    ] = None,
    cases: Annotated[bool, typer.Option("--cases", help="A row for each answer, with its text.")] = False,
    items: Annotated[bool, typer.Option("--items", help="A row for each item of each answer.")] = False,
    overall: Annotated[bool, typer.Option("--overall", help="A row for each model, over all tasks.")] = False,
    subgroups: Subgroups = False,
    errors: Errors = False,
    pairs: Annotated[bool, typer.Option("--pairs", help="The paired comparisons.")] = False,
    training: Annotated[
        bool, typer.Option("--training", help="A dataset's training split, as chats for fine-tuning.")
    ] = False,
    data: Annotated[
        str | None, typer.Option("--data", metavar="DATA", help="With --training: the dataset.")
    ] = None,
    prompts: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With --training: your own prompts.")
    ] = None,
    cache: Cache = Path("cache"),
) -> None:
    """Write results as CSV, JSON Lines, Markdown or LaTeX, or the training split for fine-tuning.

    python -m runner export --out table.tex

    python -m runner export --training --data codiesp --out chats.jsonl
    """
    flags = {
        "cases": cases,
        "items": items,
        "overall": overall,
        "subgroups": subgroups,
        "errors": errors,
        "pairs": pairs,
    }
    chosen = [name for name, given in {**flags, "training": training}.items() if given]
    if len(chosen) > 1:
        raise InputError(f"Export one table at a time: choose --{chosen[0]} or --{chosen[1]}.")
    out = None if out == Path("-") else out
    if training:
        if data is None or runs or every or model or min_cases or format_name not in (None, "jsonl"):
            raise InputError(
                "--training writes a dataset's chats as JSON Lines. It needs --data, and no run."
            )
        _export_training(data, tasks, prompts, out)
    elif data or prompts:
        raise InputError("--data and --prompts go with --training.")
    else:
        from runner.export import format_for
        from runner.results.load import load_summary
        from runner.store import Store

        chosen_format = format_for(format_name, out)
        with Store(cache, create=False) as store:
            summary = load_summary(
                store,
                runs or (),
                every=every,
                models=model,
                tasks=tasks,
                min_cases=min_cases,
                announce=announce,
            )
            _export_results(summary, chosen[0] if chosen else "results", chosen_format, out)


def _export_results(summary: "Summary", table: str, chosen_format: str, out: Path | None) -> None:
    from runner.export import PRIVATE_TABLES, render
    from runner.text import printable

    restricted = summary.run.restricted and table in PRIVATE_TABLES
    _write(out, render(summary, table, chosen_format), restricted, [Path(summary.run.data_path)])
    for warning in (*summary.scoring_warnings(), *summary.coverage_notes()):
        print(printable(warning), file=sys.stderr)
    if not summary.complete:
        print(INCOMPLETE, file=sys.stderr)


def _export_training(data: str, tasks: str | None, prompts: Path | None, out: Path | None) -> None:
    from itertools import chain

    from runner.build.named import open_data
    from runner.export.formats import json_lines
    from runner.strategy.examples import training_chats, training_split
    from runner.tasks import as_task

    chosen = None if tasks is None else list(dict.fromkeys(map(as_task, tasks.split(","))))
    dataset = open_data(data)
    train = training_split(dataset, "export --training")
    chats = training_chats(dataset, chosen, prompts)
    if (first := next(chats, None)) is None:
        raise InputError(f"The training split of {dataset.name} has no case with gold for {tasks}.")
    _write(out, json_lines(chain([first], chats)), train.restricted, filter(None, [train.path, dataset.path]))


def _write(out: Path | None, chunks: Iterable[str], restricted: bool, sources: Iterable[Path]) -> None:
    from runner.results.saving import save
    from runner.text import printable

    if out is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunk.encode("utf-8", "backslashreplace") for chunk in chunks)
        sys.stdout.buffer.flush()
    else:
        save(out, chunks, private=restricted, sources=sources)
        print(printable(f"Wrote {out}"), file=sys.stderr)
    if restricted:
        print(RESTRICTED, file=sys.stderr)
