"""What tokens cost. Rates are USD per million tokens."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from runner.errors import InputError
from runner.provider.call import Usage

_MILLION = 1_000_000
_BATCH_SHARE = 0.5  # Each batch API that we use charges half, but not every row of the table says so.
_COLUMNS = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "reasoning": "output_cost_per_reasoning_token",
}
_TIER = re.compile(r"(?:in|out)put_cost_per_token(_above_(\d+)k_tokens)")


@dataclass(frozen=True, slots=True)
class Rates:
    input: float
    output: float
    cached: float
    cache_write: float
    reasoning: float

    def times(self, factor: float) -> "Rates":
        return Rates(*(rate * factor for rate in astuple(self)))


@dataclass(frozen=True, slots=True)
class Tier:
    """The rates for the whole of a request whose prompt is longer than `above_tokens`."""

    above_tokens: int
    live: Rates
    batch: Rates


@dataclass(frozen=True)
class Price:
    """A model's price list. Off-peak discounts are left out, so they can only make the bill smaller."""

    tiers: tuple[Tier, ...]
    """In rising order, the first from zero tokens."""

    @classmethod
    def flat(
        cls, input: float, output: float, *, cached: float | None = None, cache_write: float | None = None
    ) -> "Price":
        """One price at every prompt length. Cache reads and writes cost as input unless given."""
        reads, writes = (input if rate is None else rate for rate in (cached, cache_write))
        rates = Rates(input, output, reads, writes, output)
        if not all(math.isfinite(rate) and rate >= 0 for rate in astuple(rates)):
            raise InputError("A price must be zero or more, in USD per million tokens.")
        return cls((Tier(0, rates, rates.times(_BATCH_SHARE)),))

    @classmethod
    def from_row(cls, row: Mapping[str, Any], *, uplift: float = 1.0) -> "Price | None":
        """The price in a row of litellm's table, or None if it is absent, zero or not by the token."""
        now = datetime.now(UTC)
        for change in row.get("scheduled_pricing", ()):
            if datetime.fromisoformat(change["effective_at"]) <= now:
                row = {**row, **change}
        if row.get("input_cost_per_request"):
            return None
        if ranges := [part for part in row.get("tiered_pricing", ()) if "range" in part]:
            tiers = [_tier(int(part["range"][0]), part, "", uplift) for part in ranges]
        else:
            steps = {(int(found[2]) * 1000, found[1]) for key in row if (found := _TIER.fullmatch(key))}
            tiers = [_tier(above, row, suffix, uplift) for above, suffix in [(0, ""), *steps]]
        tiers.sort(key=lambda tier: tier.above_tokens)
        return cls(tuple(tiers)) if tiers[0].live.input and tiers[0].live.output else None

    def as_json(self) -> dict[str, Any]:
        return {"input": self.input, "output": self.output, "tiers": [asdict(tier) for tier in self.tiers]}

    @property
    def input(self) -> float:
        """The headline rate for input."""
        return self.tiers[0].live.input

    @property
    def output(self) -> float:
        """The headline rate for output."""
        return self.tiers[0].live.output

    @property
    def is_free(self) -> bool:
        return not any(tier.live.input or tier.live.output for tier in self.tiers)

    @property
    def discounts_prefix(self) -> bool:
        """Whether a prompt's prefix costs less when the provider has seen it lately."""
        return self.tiers[0].live.cached < self.input

    def rates(self, input_tokens: int = 0, *, batch: bool = False) -> Rates:
        """The rates for a prompt of this length."""
        for tier in reversed(self.tiers):
            if input_tokens > tier.above_tokens:
                break
        return tier.batch if batch else tier.live

    def cost(self, usage: Usage, *, batch: bool = False) -> float:
        """The charge for one reply, in USD."""
        rates = self.rates(usage.input_tokens, batch=batch)
        return (
            max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens) * rates.input
            + usage.cached_tokens * rates.cached
            + usage.cache_write_tokens * rates.cache_write
            + max(0, usage.output_tokens - usage.reasoning_tokens) * rates.output
            + usage.reasoning_tokens * rates.reasoning
        ) / _MILLION

    def worst_case(self, input_tokens: int, output_tokens: int, *, batch: bool = False) -> float:
        """The most, in USD, that a reply can cost with at most these many tokens."""
        most = 0.0
        for above_tokens, input_rate, output_rate in self._highest_rates[batch]:
            if above_tokens > input_tokens:
                break
            if (usd := (input_tokens * input_rate + output_tokens * output_rate) / _MILLION) > most:
                most = usd
        return most

    @cached_property
    def _highest_rates(self) -> list[list[tuple[int, float, float]]]:
        """Live, then in a batch: where each tier starts, and its most for input and for output."""
        starts = [0, *(tier.above_tokens for tier in self.tiers[1:])]
        return [
            [
                (start, max(it.input, it.cached, it.cache_write), max(it.output, it.reasoning))
                for start, it in zip(starts, rates, strict=True)
            ]
            for rates in ([tier.live for tier in self.tiers], [tier.batch for tier in self.tiers])
        ]


FREE = Price.flat(0, 0)


def _tier(above_tokens: int, row: Mapping[str, Any], suffix: str, uplift: float) -> Tier:
    live: dict[str, float] = {}
    batch: dict[str, float] = {}
    for kind, column in _COLUMNS.items():
        rate = row.get(column + suffix) or row.get(column)
        if not rate and kind not in ("input", "output"):
            like = "output" if kind == "reasoning" else "input"
            live[kind], batch[kind] = live[like], batch[like]
            continue
        live[kind] = round((rate or 0) * _MILLION * uplift, 9)
        listed = row.get(f"{column}{suffix}_batches")
        batch[kind] = round(listed * _MILLION * uplift, 9) if listed else live[kind] * _BATCH_SHARE
    return Tier(above_tokens, Rates(**live), Rates(**batch))


def total_usd(amounts: Sequence[float | None]) -> float | None:
    """Unknown if any amount is.

    >>> total_usd([0.25, 0.5]), total_usd([0.25, None])
    (0.75, None)
    """
    return None if None in amounts else math.fsum(amount or 0 for amount in amounts)
