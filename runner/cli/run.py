"""The `run` command."""

import json
import re
import shlex
import sys
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from runner.errors import InputError

if TYPE_CHECKING:
    from runner.engine.quote import Quote
    from runner.engine.settings import Settings


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


# Every default is None, so that a flag that was given can be told from one that was not.
def run(
    context: typer.Context,
    providers: Annotated[list[str] | None, _option("all|NAME,...", "Providers, each with its default model. `all` is those with a key, plus the baselines.")] = None,
    models: Annotated[list[str] | None, _option("ID,...", "litellm model ids, baseline/frequent or baseline/history.")] = None,
    data: Annotated[str | None, _option("DATA", "sample (the default), mimic-demo, codiesp, or a path.")] = None,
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
    strategy: Annotated[list[str] | None, _option("NAME,...", "zero-shot (the default), agent, workflow. Each is a row.")] = None,
    turns: Annotated[int | None, _option("N", "An agent's most turns of tool calls. Default 5.")] = None,
    shots: Annotated[int | None, _option("K", "Worked examples from the training split.")] = None,
    without: Annotated[list[str] | None, _option("PART,...", "Leave out labs, radiology, history, profile or note.")] = None,
    format: Annotated[str | None, _option("text|json", "json holds answers to a schema.")] = None,
    repeats: Annotated[int | None, _option("N", "Ask each case N times, and show the spread.")] = None,
    prompts: Annotated[Path | None, _option("DIR", "A folder of your own templates.")] = None,
    matcher: Annotated[str | None, _option("NAME", "clinical (the default), or nearest: the paper's rule.")] = None,
    embedding_model: Annotated[str | None, _option("NAME", "Any sentence-transformers model.")] = None,
    vocab: Annotated[Path | None, _option("DIR", "LOINC and ATC maps, for building mimic-demo offline.")] = None,
    as_json: Annotated[bool, _option(None, "Print one JSON object, and all else to stderr.", "--json")] = False,
) -> None:  # fmt: skip
    """Evaluate models. The same command again resumes, and pays for nothing twice."""
    from runner.engine.settings import read_settings

    own = ("config", "dry_run", "yes", "as_json")
    given = {
        name: value for name, value in context.params.items() if name not in own and value not in ((), [])
    }
    given["budget"] = budget and budget.removeprefix("$")
    _evaluate(read_settings(given, config), dry_run=dry_run, yes=yes, as_json=as_json)


def _evaluate(settings: "Settings", *, dry_run: bool, yes: bool, as_json: bool) -> None:
    from runner.build.named import open_data
    from runner.cli.signals import leave, run_until_stopped
    from runner.engine.ending import conclude
    from runner.engine.execution import Execution
    from runner.engine.plan import make_plan
    from runner.engine.quote import make_quote
    from runner.provider.catalog import read_environment
    from runner.store import Store
    from runner.terminal.console import make_console
    from runner.terminal.ending import print_ending
    from runner.terminal.leaderboard import print_leaderboard
    from runner.terminal.quote import print_quote

    console = make_console(stderr=as_json)
    dataset = open_data(settings.data, vocab=settings.vocab)
    with Store(settings.cache) as store:
        plan = make_plan(settings, dataset, store, read_environment())
        quote = make_quote(plan, store)
        print_quote(console, plan, quote, by_task=dry_run)
        if dry_run:
            if as_json:
                head = {"run": plan.run.id, "new": plan.is_new, "complete": False, "dry_run": True}
                print(json.dumps({**head, "cost_usd": quote.spend.billed_usd, "quote": quote.as_json()}))
            return
        execution = Execution(plan, quote, store, _command_line())
        execution.check_keys()
        if quote.needs_consent and not yes and settings.budget is None:
            _ask(quote)
        execution.prepare()
        ending = conclude(plan, store, run_until_stopped(execution, console), execution.progress)
    if as_json:
        print(json.dumps(ending.summary.as_json() | ending.extras))
    elif execution.interrupts < 2:
        print_leaderboard(console, ending.summary)
    print_ending(console, plan, ending)
    if execution.interrupts:
        leave(ending.exit_status)
    raise typer.Exit(ending.exit_status)


def _ask(quote: "Quote") -> None:
    cost = quote.in_words
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise InputError(
            f"This run would cost {cost}, and there is no terminal to ask on. "
            "Add --yes to accept, or --budget USD to cap it. Nothing was sent."
        )
    print(f"This run will cost {cost}. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("The quote was declined. Nothing was sent.")


def _command_line() -> str:
    """What was typed, less any credentials in the base URL."""
    words = [
        re.sub(r"^(--api-base=)?(\w+://)?.*@|[?&](?!api-version)[^&]*", r"\1\2", word)
        if before == "--api-base" or word.startswith("--api-base=")
        else word
        for before, word in pairwise(sys.argv)
    ]
    return shlex.join(["python", "-m", "runner", *words])
