"""The `providers` command."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from runner.cli.options import Json
from runner.errors import InputError
from runner.text import dollars, first_few

if TYPE_CHECKING:
    from runner.provider.catalog import Catalog
    from runner.provider.model import Model, Provider


_NAMED = 8


def providers(
    source: Annotated[
        str | None,
        typer.Argument(metavar="FILE", help="For --update-prices: a file or URL to read the table from."),
    ] = None,
    providers_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Provider files that add to or change the shipped ones."),
    ] = None,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Send one tiny paid request to each ready provider's default model, outside any budget.",
        ),
    ] = False,
    update_prices: Annotated[
        bool,
        typer.Option("--update-prices", help="Fetch litellm's current prices and windows, or read FILE."),
    ] = False,
    as_json: Json = False,
) -> None:
    """List the providers: which are ready, what the others need, and prices.

    Variables are read from the environment and ./.env. No key is tried without --check.
    """
    from runner.provider.catalog import Catalog, read_environment
    from runner.strategy.baselines import BASELINES

    if source is not None and not update_prices:
        raise InputError(f"Unexpected argument {source!r}. A price table goes with --update-prices.")
    catalog = Catalog(read_environment(), providers_dir)
    listing: dict[str, Any] = {"price_update": _update(source)} if update_prices else {}
    listing |= {
        "providers": [_describe(catalog, provider) for provider in catalog.providers],
        "baselines": [{"id": name, "tasks": list(tasks)} for name, tasks in BASELINES.items()],
    }
    if check:
        listing["checks"] = _check(catalog)
    if as_json:
        print(json.dumps(listing, indent=2))
    elif not (check or update_prices):
        _show(listing)
    else:
        if update_prices:
            _show_update(listing["price_update"])
        if check:
            _show_checks(listing["checks"])
    if not all(each["works"] for each in listing.get("checks", ())):
        raise typer.Exit(3)


def _update(source: str | None) -> dict[str, Any]:
    from runner.provider.price_update import TABLE_URL, update_prices

    update = update_prices(TABLE_URL if source is None else source)
    return asdict(update) | {"path": str(update.path)}


def _check(catalog: "Catalog") -> list[dict[str, Any]]:
    import asyncio

    from runner.provider.check import check_models

    ready = filter(catalog.ready, catalog.providers)
    models = [catalog.model(id) for provider in ready for id in catalog.default_models(provider)]
    if not models:
        raise InputError("No provider is ready to check. Without --check, this lists what each one needs.")
    return [asdict(check) for check in asyncio.run(check_models(models))]


def _describe(catalog: "Catalog", provider: "Provider") -> dict[str, Any]:
    return {
        "name": provider.name,
        "title": provider.title,
        "prefix": provider.prefix,
        "ready": catalog.ready(provider),
        "missing": catalog.missing(provider),
        "batch": provider.batch is not None,
        "models": [_describe_model(catalog.model(id)) for id in catalog.default_models(provider)],
    }


def _describe_model(model: "Model") -> dict[str, Any]:
    return {
        "id": model.id,
        "endpoint": model.endpoint,
        "local": model.is_local,
        "window": model.window,
        "price": model.price and {"input": model.price.input, "output": model.price.output},
    }


def _show(listing: dict[str, Any]) -> None:
    from runner.terminal.console import make_console
    from runner.terminal.tables import cell, heading, new_table, note

    console = make_console()
    ready = [entry for entry in listing["providers"] if entry["ready"]]
    unset = [entry for entry in listing["providers"] if entry["missing"]]
    built_in = [entry for entry in listing["providers"] if entry not in ready + unset]

    heading(
        console,
        "Ready",
        "run by --providers all" if ready else "none, so --providers all runs the embedded model",
    )
    if ready:
        table = new_table(console, left=("Provider", "Model"), right=("In / out",))
        for entry in ready:
            for model in entry["models"]:
                place = f" at {model['endpoint']}" if model["endpoint"] else ""
                table.add_row(cell(entry["name"], "green"), cell(model["id"] + place), cell(_price(model)))
        console.print(table)

    if unset:
        heading(console, "Not set up", "set these in the environment or in ./.env")
        table = new_table(console, left=("Provider", "Needs", "Default model"), right=("In / out",))
        table.columns[0].no_wrap = True
        table.columns[1].width = max(len(name) for entry in unset for name in entry["missing"])
        for entry in unset:
            model = next(iter(entry["models"]), None)
            table.add_row(
                cell(entry["name"]),
                cell(" ".join(entry["missing"]), "yellow"),
                cell(model["id"].partition("/")[2] if model else ""),
                cell(_price(model) if model else ""),
            )
        console.print(table)

    heading(console, "Built in", "free, with no key")
    for model in (model for entry in built_in for model in entry["models"]):
        note(console, model["id"], "")
    for baseline in listing["baselines"]:
        note(console, f"{baseline['id']} ({', '.join(baseline['tasks'])})", "")
    console.print()
    note(console, "Prices are USD per million tokens. --models takes any other litellm id.")


def _show_update(update: dict[str, Any]) -> None:
    from runner.terminal.console import make_console
    from runner.terminal.tables import note

    console = make_console()
    note(console, f"Chat models read: {update['read']:,}. Changes are kept in {update['path']}.", "")
    for name, title in (("new", "New"), ("repriced", "Repriced"), ("invalid", "Left out as invalid")):
        ids = update[name]
        if ids or name != "invalid":
            note(console, f"{title}: {first_few(ids, _NAMED) or 'none'}.", "")


def _show_checks(checks: list[dict[str, Any]]) -> None:
    from runner.terminal.console import make_console
    from runner.terminal.tables import cell, heading, new_table, note

    console = make_console()
    heading(console, "Check", f"{sum(it['works'] for it in checks)} of {len(checks)} answered")
    table = new_table(console, left=("Model", "Result"), right=("Seconds", "Cost"))
    for check in checks:
        result = cell("works", "green") if check["works"] else cell("failed", "red")
        figures = (f"{check['seconds']:.1f}", dollars(check["cost_usd"])) if check["seconds"] else ()
        table.add_row(cell(check["model"]), result, *map(cell, figures))
    console.print(table)
    note(console, "These costs are in no store, so no budget counts or caps them.")
    for check in checks:
        if check["problem"]:
            console.print()
            note(console, f"{check['model']}: {check['problem']}", "yellow")


def _price(model: dict[str, Any]) -> str:
    if not (price := model["price"]):
        return "unknown"
    if not any(price.values()):
        return "free"
    return "/".join(f"{rate:.2f}" if rate >= 0.1 else f"{rate:.3g}" for rate in price.values())
