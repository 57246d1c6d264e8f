"""The limiter against simulated providers, on a clock that skips every wait."""

import asyncio
import random
from collections import deque

import pytest

from runner.ask.limiter import Ceilings, Limiter
from runner.provider.call import Quota
from runner.provider.model import Limits
from tests.rigs.fake_clock import Clock, fake_clock


def simulate(refuses, calls, latency_s=1.0):
    """(seconds taken, share of requests refused). `refuses(now)` gives a 429's Quota, or None."""
    refused = 0

    async def call(limiter):
        nonlocal refused
        while True:
            started_at = await limiter.acquire(1000)
            quota = refuses(clock.now)
            await asyncio.sleep(0.05 if quota else latency_s)
            limiter.release()
            if not quota:
                return limiter.answered(started_at, Quota())
            refused += 1
            limiter.refused(started_at, quota)

    async def main():
        limiter = Limiter(Ceilings(Limits()), Limits(), 16)
        await asyncio.gather(*(call(limiter) for _ in range(calls)))

    with fake_clock() as clock, asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(clock)) as loop:
        loop.run(main())
    return clock.now - Clock.now, refused / (calls + refused)


def quota(count, period_s, retry_after_s=None):
    """An unannounced sliding window. A `retry_after_s` of "true" is the time until it has room."""
    accepted = deque()

    def refuses(now):
        while accepted and accepted[0] <= now - period_s:
            accepted.popleft()
        if len(accepted) < count:
            return accepted.append(now)
        return Quota(retry_after_s=accepted[0] + period_s - now if retry_after_s == "true" else retry_after_s)

    return refuses


def bucket(per_s):
    """An unannounced token bucket that holds a second's requests."""
    level, filled_at = per_s, Clock.now

    def refuses(now):
        nonlocal level, filled_at
        level, filled_at = min(per_s, level + per_s * (now - filled_at)), now
        if level < 1:
            return Quota()
        level -= 1
        return None

    return refuses


def at_random(share, retry_after_s=None, seed=1):
    chance = random.Random(seed)
    return lambda now: Quota(retry_after_s=retry_after_s) if chance.random() < share else None


@pytest.mark.parametrize("retry_after_s", [None, 1])
def test_stray_refusals_do_not_lower_the_rate(retry_after_s):
    unhindered_s, _ = simulate(at_random(0), 600)
    seconds, _ = simulate(at_random(0.1, retry_after_s), 600)
    assert seconds < 2 * unhindered_s


@pytest.mark.parametrize("retry_after_s", [None, 0, "true"])
def test_an_unannounced_quota_is_filled_with_few_refusals(retry_after_s):
    seconds, refused = simulate(quota(20, 1, retry_after_s), 1200)
    assert seconds < 1.15 * 60 and refused < 0.02


@pytest.mark.parametrize("retry_after_s", [None, 0, "true"])
def test_a_spent_minute_is_waited_out_without_hammering(retry_after_s):
    seconds, refused = simulate(quota(300, 60, retry_after_s), 1200)
    assert seconds < 4 * 60 and refused < 0.15


def test_after_a_long_wait_the_rate_resumes_under_the_refused_one():
    _, refused = simulate(quota(20, 1, 30), 600)
    assert refused < 0.02


def test_an_unannounced_token_bucket_is_filled_with_few_refusals():
    seconds, refused = simulate(bucket(20), 2400)
    assert seconds < 1.2 * 120 and refused < 0.05


@pytest.mark.parametrize("share", [0.3, 0.4])
def test_a_long_run_keeps_its_rate_through_many_refusals_at_random(share):
    unhindered_s, _ = simulate(at_random(0), 3000)
    assert max(simulate(at_random(share, seed=seed), 3000)[0] for seed in range(2)) < 3 * unhindered_s


def test_the_rate_comes_back_when_a_spell_of_refusals_gives_way_to_random_ones():
    stray = at_random(0.3)
    unhindered_s, _ = simulate(at_random(0), 3000)
    seconds, _ = simulate(lambda now: Quota() if 3 < now - Clock.now < 5 else stray(now), 3000)
    assert seconds < 3 * unhindered_s
