import random

import pytest

from runner.errors import InputError
from runner.provider.call import Usage
from runner.provider.catalog import Catalog
from runner.provider.litellm import library
from runner.provider.prices import Price

CATALOG = Catalog({})
# DeepSeek's own service is left out: litellm's figure for it depends on the hour.
IDS = [
    id
    for provider in CATALOG.providers
    if not provider.local and provider.name != "deepseek"
    for id in CATALOG.default_models(provider)
] + ["openai/gpt-6.2-astra", "anthropic/claude-fable-5-2", "gemini/gemini-3.1-pro-preview"]


def usages(price, count, seed=0):
    chance = random.Random(seed)
    rates = price.rates()
    for _ in range(count):
        prompt, output = chance.randint(1, chance.choice([9000, 400_000])), chance.randint(1, 9000)
        cached = chance.randint(0, prompt) if price.discounts_prefix else 0
        written = chance.randint(0, prompt - cached) if rates.cache_write > rates.input else 0
        yield Usage(prompt, output, cached, written, chance.randint(0, output))


def litellm_cost(id, usage, **options):
    with library.configured() as litellm:
        pass
    given = litellm.Usage(
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        total_tokens=usage.input_tokens + usage.output_tokens,
        prompt_tokens_details={
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        completion_tokens_details={"reasoning_tokens": usage.reasoning_tokens},
    )
    return sum(
        litellm.cost_per_token(
            model=id, custom_llm_provider=id.partition("/")[0], usage_object=given, **options
        )
    )


@pytest.mark.parametrize("id", IDS)
def test_costs_agree_with_litellm(id):
    price = CATALOG.model(id).price
    for usage in usages(price, 20):
        assert price.cost(usage) == pytest.approx(litellm_cost(id, usage)), usage


@pytest.mark.parametrize("id", ["openai/gpt-6-luna", "azure/gpt-6-luna", "anthropic/claude-haiku-5-5"])
def test_batch_costs_agree_with_litellm(id):
    usage = Usage(9000, 700)
    expected = litellm_cost(id, usage, call_type="aretrieve_batch")
    assert CATALOG.model(id).price.cost(usage, batch=True) == pytest.approx(expected)


@pytest.mark.parametrize("id", [*IDS, "dashscope/qwen-flash", "dashscope/qwen-turbo"])
def test_the_worst_case_bounds_every_smaller_usage(id):
    price = CATALOG.model(id).price
    for usage in usages(price, 100, seed=1):
        for batch in (False, True):
            bound = price.worst_case(usage.input_tokens, usage.output_tokens, batch=batch)
            assert price.cost(usage, batch=batch) <= bound * (1 + 1e-12)


def test_a_worked_example_with_a_long_prompt_tier():
    price = Price.from_row(
        {
            "input_cost_per_token": 1e-6,
            "output_cost_per_token": 4e-6,
            "cache_read_input_token_cost": 1e-7,
            "cache_creation_input_token_cost": 2e-6,
            "input_cost_per_token_above_100k_tokens": 3e-6,
            "output_cost_per_token_above_100k_tokens": 8e-6,
        }
    )
    assert price.cost(Usage(1000, 100, 600, 100, 50)) == pytest.approx((300 + 60 + 200 + 400) / 1e6)
    assert price.cost(Usage(100_000, 0)) == pytest.approx(0.1)
    assert price.cost(Usage(200_000, 1000), batch=True) == pytest.approx(0.304)
    assert price.worst_case(1000, 100) == pytest.approx(0.0024)
    assert price.worst_case(200_000, 1000) == pytest.approx(0.608)


@pytest.mark.parametrize(
    "row", [{}, {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0}, {"output_cost_per_token": 1e-6}]
)
def test_zero_or_absent_is_unknown(row):
    assert Price.from_row(row) is None


@pytest.mark.parametrize("rate", [-1, float("nan"), float("inf")])
def test_a_flat_price_must_be_an_amount(rate):
    with pytest.raises(InputError):
        Price.flat(1, rate)
