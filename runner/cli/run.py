"""The `run` command."""

import importlib
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from runner.text import printable

_ONE_PROMPTS = (
    "Warning: of several --prompts only the last, {}, is used. To put them in one table, give each a row in "
    'a run file: [rows.NAME] with prompts = "DIR" (docs/strategies.md).'
)


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def _import_sqlite_utils() -> None:
    """It imports pandas wherever that is installed, which doubles our start-up and serves nothing here."""
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("sqlite_utils")
        finally:
            del sys.modules["pandas"]


# Every default is None, so that a flag that was given can be told from one that was not.
def run(
    context: typer.Context,
    providers: Annotated[list[str] | None, _option("all|NAME,...", "Providers, each with its default model. `all` is those with a key, plus the baselines.")] = None,
    models: Annotated[list[str] | None, _option("ID,...", "litellm model ids, baseline/frequent or baseline/history.")] = None,
    data: Annotated[str | None, _option("DATA", "sample (the default), mimic-demo, codiesp, or a path.")] = None,
    columns: Annotated[list[str] | None, _option("FIELD=COLUMN,...", "Your own column names, as in id=visit,note=hpi,diagnoses=icd.")] = None,
    long: Annotated[bool | None, _option(None, "The data has a row for each code.", "--long")] = None,
    tasks: Annotated[list[str] | None, _option("TASK,...", "diagnoses, procedures, labs, prescriptions. Default: all in the data.")] = None,
    limit: Annotated[int | None, _option("N", "Cases per task: the first N of a seeded shuffle.")] = None,
    seed: Annotated[int | None, _option("N", "The shuffle's seed. Default 0.")] = None,
    cache: Annotated[Path | None, _option("DIR", "The store's folder. Default ./cache.")] = None,
    config: Annotated[Path | None, _option("FILE", "A TOML file of these options. Flags override it.")] = None,
    dry_run: Annotated[bool, _option(None, "Print the quote, and send nothing.", "--dry-run")] = False,
    budget: Annotated[str | None, _option("USD", "A hard cap on the run's lifetime spend.")] = None,
    price: Annotated[str | None, _option("IN,OUT", "USD per million input and output tokens.")] = None,
    precision: Annotated[float | None, _option("W", "Stop a task once every 95% interval is within W.")] = None,
    batch: Annotated[bool | None, _option(None, "Use batch APIs, at half price, where there is one.", "--batch/--no-batch")] = None,
    resubmit: Annotated[bool | None, _option(None, "Send again the requests of an earlier batch job that cannot be found.", "--resubmit")] = None,
    yes: Annotated[bool, _option(None, "Accept the quote without asking.", "--yes", "-y")] = False,
    allow_restricted: Annotated[list[str] | None, _option("NAME,...", "Providers that may be sent restricted records. NAME:batch also allows uploads.")] = None,
    api_base: Annotated[str | None, _option("URL", "The provider's base URL.")] = None,
    providers_dir: Annotated[Path | None, _option("DIR", "A folder of your own provider files.")] = None,
    concurrency: Annotated[int | None, _option("N", "The most requests in flight, per provider.")] = None,
    rpm: Annotated[float | None, _option("N", "The most requests a minute, per provider.")] = None,
    tpm: Annotated[float | None, _option("N", "The most tokens a minute, per provider.")] = None,
    timeout: Annotated[float | None, _option("SECONDS", "The deadline for one call. Default 600.")] = None,
    patience: Annotated[float | None, _option("SECONDS", "How long an outage may last. Default 180.")] = None,
    shard: Annotated[str | None, _option("I/N", "Do part I (from 0) of N. Join the parts with `merge`.")] = None,
    max_tokens: Annotated[int | None, _option("N", "The output cap. Default 8192 for hosted models.")] = None,
    window: Annotated[int | None, _option("N", "The model's context window in tokens, if it is not known.")] = None,
    params: Annotated[list[str] | None, _option("KEY=VALUE", "A parameter to send, such as temperature=0. Repeatable.", "--param")] = None,
    reprompts: Annotated[int | None, _option("N", "Follow-ups for an unreadable answer. Default 2; 0 is strict.")] = None,
    reprompt_again: Annotated[bool | None, _option(None, "Reprompt the stored replies that an earlier version accepted and this one cannot read.", "--reprompt-again")] = None,
    ask_again: Annotated[bool | None, _option(None, "Ask again with the whole record where a stored overflow had it cut.", "--ask-again")] = None,
    strategy: Annotated[list[str] | None, _option("NAME,...", "zero-shot (the default), chain-of-thought, self-consistency, agent, workflow, or your own: FILE.py:NAME or MODULE:NAME. Each is a row.")] = None,
    turns: Annotated[int | None, _option("N", "An agent's most turns of tool calls. Default 5.")] = None,
    shots: Annotated[int | None, _option("K", "Worked examples from the training split.")] = None,
    examples: Annotated[str | None, _option("random|similar", "How --shots are chosen: by the seed (the default), or for each case by likeness.")] = None,
    example_model: Annotated[str | None, _option("NAME", "The sentence-transformers model for --examples similar.")] = None,
    without: Annotated[list[str] | None, _option("PART,...", "Leave out labs, radiology, history, profile or note.")] = None,
    format: Annotated[str | None, _option("text|json", "json holds answers to a schema.")] = None,
    repeats: Annotated[int | None, _option("N", "Ask each case N times, and show the spread. For self-consistency, the size of the vote.")] = None,
    prompts: Annotated[list[Path] | None, _option("DIR", "A folder of your own templates. To compare several, give a run file rows.")] = None,
    matcher: Annotated[str | None, _option("NAME", "clinical (the default), or nearest: the paper's rule.")] = None,
    embedding_model: Annotated[str | None, _option("NAME", "The embedding model of --matcher nearest.")] = None,
    labels: Annotated[Path | None, _option("FILE", "Score within these codes, one on each line.")] = None,
    corrections: Annotated[Path | None, _option("FILE", "Score with a sheet from `review`, or a table of task,phrase,codes.")] = None,
    vocab: Annotated[Path | None, _option("DIR", "LOINC and ATC maps, for building mimic-demo offline.")] = None,
    as_json: Annotated[bool, _option(None, "Print one JSON object, and all else to stderr.", "--json")] = False,
) -> None:  # fmt: skip
    """Evaluate models. The same command again resumes, and pays for nothing twice."""
    from runner.engine.run_file import read_settings
    from runner.terminal.preparing import announce_reading

    own = ("config", "dry_run", "yes", "as_json")
    given = {
        name: value for name, value in context.params.items() if name not in own and value not in ((), [])
    }
    given["budget"] = budget and budget.removeprefix("$")
    if prompts:
        given["prompts"] = prompts[-1]
        if len(set(prompts)) > 1:
            typer.echo(printable(_ONE_PROMPTS.format(prompts[-1])), err=True)
    settings = read_settings(given, config)
    announce_reading(settings.data, with_training=settings.shots > 0)
    _import_sqlite_utils()
    from runner.cli.frontend import evaluate  # After that line, since the engine is slow to import.

    raise typer.Exit(evaluate(settings, dry_run=dry_run, yes=yes, as_json=as_json))
