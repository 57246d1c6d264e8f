"""Add a newer copy of litellm's table, from its repository, another URL or a file."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from runner.errors import InputError
from runner.provider.endpoint import is_loopback
from runner.provider.failures import parse_json
from runner.provider.litellm import price_table
from runner.provider.litellm.price_table import PriceRow
from runner.provider.prices import Price
from runner.text import decode

TABLE_URL = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"
_CREDENTIALS = re.compile(r"(?<=//)[^/]*@|\?.*")
_MOST_BYTES = 50_000_000
_TIMEOUT_S = 30
_MOST_USD_PER_MILLION = 10_000  # A higher price was written by the million, where the table is by the token.

_Tokens = Annotated[float | None, Field(ge=0, le=1e9, multiple_of=1)]


class _Row(BaseModel):
    """The fields that we read, other than prices."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    litellm_provider: str
    max_input_tokens: _Tokens = None
    max_output_tokens: _Tokens = None
    prompt_cache_min_tokens: _Tokens = None
    regional_endpoint_uplift_multiplier: float = Field(1.0, gt=0)
    supports_function_calling: bool | None = None
    supports_response_schema: bool | None = None
    supports_native_streaming: bool = True


_RATES = TypeAdapter(list[Annotated[float, Field(ge=0, le=_MOST_USD_PER_MILLION)]])


@dataclass(frozen=True)
class PriceUpdate:
    """Models by their keys in the table."""

    path: Path
    read: int
    new: list[str]
    repriced: list[str]
    invalid: list[str]


def update_prices(source: str = TABLE_URL) -> PriceUpdate:
    """Keep the table's valid chat models, over those of earlier updates. A failure changes nothing."""
    table = _read_table(source)
    # An alias keeps the meaning that the installed litellm gives it, so no command changes its model.
    listed = {
        id: row
        for id, row in table.items()
        if isinstance(row, dict) and row.get("mode", "chat") in ("chat", "responses")
        if "alias_of" not in row and id != "fallback_generalizations"
    }
    valid = {id: row for id, row in listed.items() if _is_valid(row)}
    if not valid:
        raise InputError(
            f"{_shown(source)} has no valid chat model. Each needs a row as in litellm's table, such as "
            '"openai/NAME": {"litellm_provider": "openai", "input_cost_per_token": 1e-7, ...}.'
        )
    added: dict[str, PriceRow] = {}
    with suppress(InputError):  # There is none yet, or it is damaged.
        added = price_table.read_update(price_table.update_path())
    known = {**price_table.bundled_rows(), **added}
    changed = {id: row for id, row in valid.items() if _replaces(row, known.get(id))}
    price_table.save_update(added | changed)
    return PriceUpdate(
        price_table.update_path(),
        read=len(valid),
        new=[id for id in changed if id not in known],
        repriced=[
            id for id in changed if id in known and Price.from_row(known[id]) != Price.from_row(valid[id])
        ],
        invalid=[id for id in listed if id not in valid],
    )


def _replaces(row: PriceRow, known: PriceRow | None) -> bool:
    if known is None:
        return True
    loses_price = Price.from_row(row) is None and Price.from_row(known) is not None
    return row != known and "alias_of" not in known and not loses_price


def _is_valid(row: PriceRow) -> bool:
    try:
        _Row.model_validate(row)
        for priced in (row, *({**row, **later} for later in row.get("scheduled_pricing", ()))):
            price = Price.from_row(priced)
            for tier in price.as_json()["tiers"] if price else ():
                _RATES.validate_python([*tier["live"].values(), *tier["batch"].values()])
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        return False
    return True


def _read_table(source: str) -> dict[str, Any]:
    data = _download(source) if _is_url(source) else _read_file(Path(source).expanduser())
    if len(data) > _MOST_BYTES:
        raise InputError(
            f"{_shown(source)} is larger than {_MOST_BYTES // 10**6} MB, so it is no price table."
        )
    table = parse_json(decode(data, _shown(source)))
    if not isinstance(table, dict):
        raise InputError(f"{_shown(source)} is not a whole JSON object, so it is not litellm's price table.")
    return table


def _read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _download(url: str) -> bytes:
    import httpx

    data = bytearray()
    try:
        with httpx.stream(
            "GET", url, follow_redirects=True, timeout=_TIMEOUT_S, trust_env=not is_loopback(url)
        ) as response:
            for chunk in response.raise_for_status().iter_bytes():
                data += chunk
                if len(data) > _MOST_BYTES:
                    break
        return bytes(data)
    except httpx.HTTPStatusError as error:
        reason = f"HTTP {error.response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        reason = str(error) or type(error).__name__
    raise InputError(f"Cannot fetch {_shown(url)} ({reason}). With a saved copy, use --update-prices FILE.")


def _is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _shown(source: str) -> str:
    """A URL without the credentials that it may hold."""
    return _CREDENTIALS.sub("", source) if _is_url(source) else source
