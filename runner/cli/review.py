"""`review`: write a run's phrases as a sheet to correct."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from runner.cli.messages import RESTRICTED
from runner.cli.options import Cache
from runner.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console

    from runner.engine.run import Ending


def _with_model(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=f"With --with: {text}", show_default=False)


def review(
    context: typer.Context,
    out: Annotated[
        Path, typer.Option(metavar="FILE.csv", help="Where to write. Corrections in it are kept.")
    ],
    run: Annotated[
        str | None, typer.Argument(metavar="RUN", help="A run or a result. [default: latest run]")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--with", metavar="MODEL", help="Have this model fill in the doubtful rows.")
    ] = None,
    limit: Annotated[int | None, _with_model("N", "only the first N doubtful rows.")] = None,
    dry_run: Annotated[bool, _with_model(None, "print the quote, and stop.", "--dry-run")] = False,
    yes: Annotated[bool, _with_model(None, "accept the quote without asking.", "--yes", "-y")] = False,
    budget: Annotated[
        str | None, _with_model("USD", "a hard cap on this model's review of this run.")
    ] = None,
    price: Annotated[str | None, _with_model("IN,OUT", "USD per million input and output tokens.")] = None,
    batch: Annotated[bool, _with_model(None, "use the batch API.", "--batch")] = False,
    allow_restricted: Annotated[
        list[str] | None, _with_model("NAME,...", "providers that may be sent restricted phrases.")
    ] = None,
    api_base: Annotated[str | None, _with_model("URL", "the provider's base URL.")] = None,
    providers_dir: Annotated[Path | None, _with_model("DIR", "your own provider files.")] = None,
    concurrency: Annotated[int | None, _with_model("N", "the most requests in flight.")] = None,
    rpm: Annotated[float | None, _with_model("N", "the most requests a minute.")] = None,
    tpm: Annotated[float | None, _with_model("N", "the most tokens a minute.")] = None,
    max_tokens: Annotated[int | None, _with_model("N", "the output cap.")] = None,
    params: Annotated[list[str] | None, _with_model("KEY=VALUE", "a parameter to send.", "--param")] = None,
    cache: Cache = Path("cache"),
) -> None:
    """Write a sheet of a run's distinct phrases and our codes for them, with a column to correct.

    It shows no gold and no model's name. `score --corrections FILE` applies it.

    python -m runner review --out review.csv

    python -m runner review --out review.csv --with openai/gpt-6-luna --budget 1
    """
    from runner.cli.frontend import ask_for_review, leave
    from runner.results.rescore import todays_scorer
    from runner.results.resuming import cache_option
    from runner.results.run_data import data_of
    from runner.results.saving import save
    from runner.review.model_labels import filled_in, review_cases, review_settings, rows_to_ask
    from runner.review.phrases import sheet_of
    from runner.review.sheet import earlier_corrections, sheet_text
    from runner.store import Store
    from runner.store.results import scopes_of
    from runner.store.runs import find
    from runner.terminal.console import make_console
    from runner.terminal.tables import note

    unset: tuple[object, ...] = (None, (), [])
    given = {name: it for name, it in context.params.items() if it is not False and it not in unset}
    options = {name: it for name, it in given.items() if name not in ("out", "run", "model", "cache")}
    if model is None and options:
        raise InputError(
            f"--{min(options).replace('_', '-').replace('params', 'param')} goes with --with MODEL."
        )
    if (out := out.expanduser()).suffix.lower() != ".csv" or out.is_dir():
        raise InputError("The sheet is a CSV file, which any spreadsheet opens. Give --out FILE.csv.")
    options = {name: it for name, it in options.items() if name not in ("dry_run", "yes")}
    options |= {"cache": cache, "budget": budget and budget.removeprefix("$")}
    settings = None if model is None else review_settings(model, options)
    console, ending = make_console(stderr=True), None
    with Store(cache, create=False) as store:
        named = find(store, run)
        dataset, scopes = data_of(named.run, named.invocation), scopes_of(store, named)
        scorers = {scope.task: todays_scorer(scope, dataset) for scope in scopes}
        vocabularies = {task: scorer.vocabulary for task, scorer in scorers.items()}
        rows = sheet_of(scopes, scorers, earlier_corrections(out, vocabularies))
        if not any(row.count for row in rows):
            raise InputError(
                f"The scored answers of {named.id} hold no words, so there is nothing to review."
            )
        if settings and (asked := rows_to_ask(rows, limit)):
            ending = ask_for_review(settings, review_cases(named.run, asked), dry_run=dry_run, yes=yes)
        elif settings:
            note(console, "No doubtful row is left for a model to fill in.", "")
        if dry_run:
            return
        if ending:  # The sheet may have been edited while the model was at work.
            rows = sheet_of(scopes, scorers, earlier_corrections(out, vocabularies))
            rows, unusable = filled_in(rows, store, ending)
            _print_ending(console, ending, unusable)
    save(out, [sheet_text(rows)], private=named.run.restricted, sources=[Path(named.run.data_path)])
    filled, marked = sum(row.corrected is not None for row in rows), sum(row.model_labelled for row in rows)
    note(
        console,
        f"Wrote {out}. Phrases: {len(rows):,}; doubtful: {sum(row.is_doubtful for row in rows):,}; "
        f"filled in: {filled:,}{f', of which model-labelled: {marked:,}' * bool(marked)}.",
        "",
    )
    if named.run.restricted:
        note(console, RESTRICTED, "yellow")
    command = f"python -m runner score {named.id} --corrections {shlex.quote(str(out))}{cache_option(cache)}"
    note(console, "In the column `codes`, write the right codes or `none`. A blank keeps ours.", "")
    note(console, f"To apply it: {command}", "")
    if ending and ending.interrupts:
        leave(ending.exit_status)
    raise typer.Exit(ending.exit_status if ending else 0)


def _print_ending(console: "Console", ending: "Ending", unusable: int) -> None:
    from runner.terminal.tables import note
    from runner.text import dollars

    spent = (
        f"{dollars(ending.spent_now_usd)} now and {dollars(ending.spend.billed_usd)} on this review in all"
    )
    note(console, f"Spent {spent}.", "")
    warnings = list(ending.uploads)
    if unusable:
        warnings.append(f"Replies that chose no candidate, whose rows stay blank: {unusable:,}.")
    if ending.exit_status:
        warnings += [*ending.invocation.problems, "The review is partial. Run it again to resume."]
    for warning in warnings:
        note(console, warning, "yellow")
