"""How long a model's replies will be, and so the range in which its bill is likely to fall."""

from statistics import fmean, quantiles
from typing import NamedTuple

from runner.ask.asker import Target
from runner.provider.call import Usage
from runner.provider.model import Model
from runner.store import Store, replies

_FEWER_INPUT, _MORE_INPUT = 0.9, 1.35  # Tokenizers differ, and some replies are reprompted.
_SHORTER, _LONGER = 0.8, 1.25  # Stored replies may be to other cases and tasks.


class OutputTokens(NamedTuple):
    """Of the mean reply, reasoning included."""

    low: int
    expected: int
    high: int


_PLAIN = OutputTokens(100, 300, 800)
_REASONING = OutputTokens(100, 1500, 4000)  # A model that can reason may hardly do so.


def output_tokens(store: Store, target: Target) -> tuple[OutputTokens, bool]:
    """The lengths, and whether they come from the model's stored replies."""
    model = target.model
    stored, alike = replies.latest_output_tokens(store, model.id, target.parameters)
    guess = _REASONING if model.reasons else _PLAIN
    low, mean, high = map(float, guess)
    if stored:
        mean, (lower, _, upper) = fmean(stored), quantiles(stored, method="inclusive")
        low, high = min(lower, _SHORTER * mean), max(upper, _LONGER * mean)
        if model.reasons and not alike:  # Another reasoning effort changes the length severalfold.
            low, high = min(low, guess.low), max(high, guess.high)
    most = target.parameters["max_tokens"] + model.reasoning_reserve
    return OutputTokens(*(round(min(each, most)) for each in (low, mean, high))), bool(stored)


def range_usd(
    model: Model, input_tokens: float, output: OutputTokens, *, sharing: float, batch: bool
) -> tuple[float, float]:
    """For one request to a priced model. `sharing` requests, this among them, begin with the same record."""
    assert model.price
    fewer, more = round(_FEWER_INPUT * input_tokens), round(_MORE_INPUT * input_tokens)
    is_discounted = not batch and model.cache_min_tokens and input_tokens >= model.cache_min_tokens
    cached = round(fewer * (1 - 1 / sharing)) if is_discounted else 0
    return (
        model.price.cost(Usage(fewer, output.low, cached), batch=batch),
        model.price.cost(Usage(more, output.high), batch=batch),
    )
