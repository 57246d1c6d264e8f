import pytest

import runner
from tests.rigs.loopback import Answer
from tests.rigs.workbench import MODEL


def test_the_quote_counts_what_is_cached_and_bounds_the_bill(bench):
    bench.evaluate(limit=2, max_tokens=50)
    before = bench.server.bill_usd
    quote = runner.quote(bench.data, models=MODEL, max_tokens=50)
    [line] = quote["lines"]
    assert (line["requests"], line["cached"], len(bench.server.seen)) == (6, 2, 2)
    bench.server.answer = lambda seen: Answer("Well now. " * 500, reasoning_tokens=60)
    bench.evaluate(max_tokens=50)
    assert len(bench.server.seen) == 2 + 4 * 6
    assert quote["expected_usd"] < bench.server.bill_usd - before <= quote["worst_usd"]


def test_the_quotes_time_follows_the_limits(bench):
    assert runner.quote(bench.data, models=MODEL, rpm=0.5)["lines"][0]["seconds"] == 720


@pytest.mark.parametrize("options", [{"models": "openai/own-deployment"}, {"price": "900,900"}])
def test_a_costly_or_unpriced_run_needs_confirmation(bench, options):
    with pytest.raises(runner.InputError, match="yes=True"):
        bench.evaluate(yes=False, **options)
    assert not bench.server.seen
