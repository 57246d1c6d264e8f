"""`budget`: cap all that a store buys, or show what it has spent."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from runner.cli.messages import announce
from runner.cli.options import Cache, Json
from runner.errors import InputError


def budget(
    amount: Annotated[
        str | None, typer.Argument(metavar="USD|none", help="The cap to set. `none` lifts it.")
    ] = None,
    cache: Cache = Path("cache"),
    as_json: Json = False,
) -> None:
    """Cap all that a store buys, over all runs. With no amount, show its spend and what is left."""
    from runner.results.spending import no_spending, read_spending
    from runner.store.caps import set_store_cap
    from runner.store.database import FILE_NAME, Store
    from runner.terminal.console import make_console
    from runner.terminal.spending import print_balance, print_spending

    usd = None if amount is None else _read_amount(amount)
    if usd is None and not (cache.expanduser() / FILE_NAME).exists():
        spending = no_spending()
        announce(f"There is no store in {cache}. Name another folder with --cache.", "")
    else:
        with Store(cache, create=usd is not None) as store:
            if amount is not None:
                store.require_writable()
                set_store_cap(store, usd)
            spending = read_spending(store)
    if as_json:
        print(json.dumps(spending.as_json()))
    elif amount is None:
        print_spending(make_console(), spending)
    else:
        print_balance(make_console(), spending)


def _read_amount(text: str) -> float | None:
    if text.strip().lower() == "none":
        return None
    with suppress(ValueError):
        if 0 <= (usd := float(text.strip().removeprefix("$"))) <= 1e9:
            return usd
    raise InputError(f"{text!r} is not a budget. Give US dollars, such as 25 or 0.50, or none to lift it.")
