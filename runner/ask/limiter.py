"""How fast one model is sent requests: ceilings that the user set, and limits learned as replies come."""

import asyncio
import math
import random
import time
from collections import deque

from runner.ask.hidden_quota import HiddenQuota
from runner.ask.pace import Pace
from runner.ask.recent import RecentCalls
from runner.provider.call import Quota
from runner.provider.model import Limits

MOST_IN_FLIGHT = 256
_OUTAGE_STREAK = 8  # Failures with no reply between them.
_LONGEST_GAP_S = 20  # Between probes for the end of an outage.
_FIRST_PROBES_S, _FIRST_PROBE_GAP_S = 20, 1.0  # A model that has never answered is soon given up on.
_ROUNDS_TO_PROBE = 16  # Of replies, before a server that was full is sent one more at once.
_STRAY_WAIT_S = 2  # A provider that asks for longer means it.
_STRAY_PAUSES, _STRAY_PAUSES_S = 2, 30  # How often refusals at random may hold up every request.


def lowest(*limits: float | None) -> float | None:
    return min(filter(None, limits), default=None)


class Ceilings:
    """The limits that all of a provider's models share."""

    def __init__(self, limits: Limits) -> None:
        self.concurrency = limits.concurrency or MOST_IN_FLIGHT
        self.slots = asyncio.Semaphore(self.concurrency)
        self.pace = Pace(limits.rpm, limits.tpm)


class Limiter:
    """Starts with a few staggered requests, and doubles the number in flight with each round of replies.

    Once a rate is known the pace holds requests back, so the number in flight is rate times latency.
    """

    def __init__(self, shared: Ceilings, own: Limits, start_concurrency: int) -> None:
        self._shared, self._own = shared, own
        self._ceiling = min(shared.concurrency, own.concurrency or shared.concurrency)
        self.concurrency = min(start_concurrency, self._ceiling)
        self.in_flight = 0
        self._fitting = float(self._ceiling)
        """How many requests the server's cache is thought to hold at once."""
        self._full_at = float("-inf")
        self.has_answered = False
        self._opening_rpm = 60.0 * start_concurrency
        self._announced = Quota()
        self._is_outage = self._was_refused = False
        self._last_start = float("-inf")
        self._backed_off_at = float("-inf")
        self._backoffs = 0
        self._streak = 0
        self._streak_began = 0.0
        self._failures = RecentCalls()
        self._hidden = HiddenQuota()
        self._stray_pauses: deque[float] = deque(maxlen=_STRAY_PAUSES)
        self._pace = Pace()
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()
        self._set_pace()

    @property
    def paused_s(self) -> float:
        return max(self._pace.paused_until - time.monotonic(), 0)

    @property
    def is_rate_limited(self) -> bool:
        """Whether requests wait for a limit. The first requests' stagger and a fault's pause are none."""
        if self.paused_s:
            return self._was_refused
        is_opening = not self.has_answered and self._pace.rpm == self._opening_rpm
        return self._shared.pace.is_holding or (self._pace.is_holding and not (is_opening or self._is_outage))

    @property
    def failing_s(self) -> float:
        """How long every request has been failing, once enough have for it to be an outage."""
        return time.monotonic() - self._streak_began if self._is_outage else 0

    async def acquire(self, tokens: float) -> float:
        """Wait for this request's turn, and return the time. The caller must `release`."""
        async with self._turn:
            while self.in_flight >= self.concurrency:
                self._freed.clear()
                await self._freed.wait()
            self._set_pace()
            await self._pace.wait(tokens)
            await self._shared.slots.acquire()
            try:
                await self._shared.pace.wait(tokens)
                while self.paused_s:  # A refusal came while this request waited for the provider's turn.
                    await self._pace.wait(tokens)
            except BaseException:
                self._shared.slots.release()
                raise
            self.in_flight += 1
        # A call is known by its start, and two can start in one tick of the clock.
        now = self._last_start = max(time.monotonic(), math.nextafter(self._last_start, math.inf))
        self._failures.start(now)
        self._hidden.start(now)
        return now

    def release(self) -> None:
        self.in_flight -= 1
        self._shared.slots.release()
        self._freed.set()

    def answered(self, started_at: float, quota: Quota) -> None:
        self.has_answered, self._is_outage = True, False
        self._streak = self._backoffs = 0
        self._learn(quota)
        needed = 0
        if rpm := lowest(self._pace.rpm, self._shared.pace.rpm):
            needed = math.ceil(1.25 * rpm / 60 * (time.monotonic() - started_at))
        elif quota.retry_after_s:  # The quota is used up. With a known rate, the pace already sees to that.
            self._pace.pause_until(started_at + quota.retry_after_s)
            self._was_refused = True
        self._fitting += 1 / (_ROUNDS_TO_PROBE * self._fitting)
        self.concurrency = min(max(self.concurrency + 1, needed), int(self._fitting), self._ceiling)

    def send_fewer(self, started_at: float) -> bool:
        """A full server: halve the number in flight, once for all that were out. False if this was alone."""
        if started_at <= self._full_at:
            return True
        self._full_at = self._last_start
        self._fitting = self.concurrency = max(self.in_flight // 2, 1)
        return self.in_flight > 1

    def refused(self, started_at: float, quota: Quota) -> None:
        """A 429. For a quota everyone waits, and the rate drops.

        Busy providers also refuse at random, and sending more slowly does not help with that.
        """
        self._count_failure(started_at)
        self._was_refused = True
        self._learn(quota)
        self._pace.tokens_by_second = self._shared.pace.tokens_by_second = True
        stated = quota.used_up or (quota.retry_after_s or 0) > _STRAY_WAIT_S
        if not self._hidden.refused(started_at, self._pace.rpm, stated=stated):
            self._pause_for_stray(quota)
            return
        if started_at > self._backed_off_at:
            self._back_off(quota)
        elif quota.retry_after_s:
            self._pace.pause_until(time.monotonic() + quota.retry_after_s)
        self._hidden.resume_at(self._pace.paused_until)
        self._set_pace()

    def _pause_for_stray(self, quota: Quota) -> None:
        """The request itself always waits as it was told. The others do unless such waits keep coming."""
        now, pauses = time.monotonic(), self._stray_pauses
        if not quota.retry_after_s or self.paused_s:
            return
        if len(pauses) < _STRAY_PAUSES or pauses[0] < now - _STRAY_PAUSES_S:
            pauses.append(now)
            self._pace.pause_until(now + quota.retry_after_s)

    def failed(self, started_at: float, quota: Quota, *, timed_out: bool, maybe_billed: bool) -> None:
        """A fault. Scattered ones slow nothing down; in an outage, a couple of requests probe for its end."""
        self._count_failure(started_at)
        outage, self._was_refused = self._is_outage, False
        if started_at > self._backed_off_at and (outage or timed_out):
            self.concurrency = min(self.concurrency, 2) if outage else max(self.concurrency // 2, 1)
            often = not (self.has_answered or timed_out or maybe_billed) and self.failing_s < _FIRST_PROBES_S
            self._back_off(quota, _FIRST_PROBE_GAP_S if often else _LONGEST_GAP_S)
        elif (wait_s := quota.retry_after_s or 0) > _STRAY_WAIT_S or outage:
            self._pace.pause_until(time.monotonic() + wait_s)
        else:
            self._pause_for_stray(quota)

    def _count_failure(self, started_at: float) -> None:
        if not self._streak:
            self._streak_began = time.monotonic()
        self._streak += 1
        self._failures.fail(started_at)
        if self._streak >= _OUTAGE_STREAK and not self._is_outage:
            self._is_outage = self._failures.is_in_run(started_at)

    def _back_off(self, quota: Quota, longest_s: float = _LONGEST_GAP_S) -> None:
        self._backed_off_at = time.monotonic()
        guess_s = min(0.25 * 2**self._backoffs, longest_s) * random.uniform(0.75, 1.25)
        self._backoffs = min(self._backoffs + 1, 10)
        # A wait that has already proved too short is no reason to keep asking that often.
        pause_s = max(quota.retry_after_s or guess_s, guess_s if self._backoffs > 2 else 0)
        self._pace.pause_until(self._backed_off_at + pause_s)

    def _learn(self, quota: Quota) -> None:
        self._announced = Quota(
            quota.requests_per_minute or self._announced.requests_per_minute,
            quota.tokens_per_minute or self._announced.tokens_per_minute,
        )
        self._set_pace()

    def _set_pace(self) -> None:
        probing_rpm = self._hidden.rpm(time.monotonic())
        opening_rpm = None if self.has_answered else self._opening_rpm
        self._pace.rpm = lowest(self._own.rpm, self._announced.requests_per_minute, probing_rpm, opening_rpm)
        self._pace.tpm = lowest(self._own.tpm, self._announced.tokens_per_minute)
