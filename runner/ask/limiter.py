"""How fast one model is sent requests: ceilings that the user set, and limits learned as replies come."""

import asyncio
import math
import random
import time
from collections import deque

from asyncio_throttle import Throttler

from runner.provider.call import Quota
from runner.provider.model import Limits

MOST_IN_FLIGHT = 256
_OUTAGE_STREAK = 8  # Failures in a row that are not chance.
_RECOVERY_S = 15
_ROUNDS_TO_PROBE = 16  # Of replies, before a server that was full is sent one more at once.
_RECENT, _MOST_STRAY = 16, 7  # More 429s than this among the latest requests are not chance.
_STRAY_WAIT_S = 2  # A provider that asks for longer means it.
# Providers count by arrival, and the time from here to there varies a little.
_MARGIN = 1.025
_CATCH_UP_S = 0.02
_RECHECK_S = 0.1  # A limit may change while a request waits.


class Pace:
    """Per-minute quotas are often enforced each second, so a minute's worth is never sent in a burst."""

    def __init__(self, rpm: float | None = None, tpm: float | None = None) -> None:
        self.rpm = rpm
        self.tpm = tpm
        self.paused_until = 0.0
        self._last_start = float("-inf")
        self._last_tokens = 0.0
        self._turn = asyncio.Lock()  # The throttler polls, so only one request at a time may wait on it.
        self._throttler = Throttler(rate_limit=1, retry_interval=0.002)

    def pause_until(self, moment: float) -> None:
        self.paused_until = max(self.paused_until, moment)

    async def wait(self, tokens: float) -> None:
        async with self._turn:
            while (remaining_s := self._due() - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(min(remaining_s, _RECHECK_S))
            if self.rpm:
                # Catching up after a late start must not put too many in any one second.
                self._throttler.rate_limit = max(1, int(self.rpm / 60))
                self._throttler.period = _MARGIN * self._throttler.rate_limit * 60 / self.rpm
                await self._throttler.acquire()
            self._last_start = max(self._due(), time.monotonic() - _CATCH_UP_S)
            self._last_tokens = tokens

    def _due(self) -> float:
        gap_min = max(1 / self.rpm if self.rpm else 0, self._last_tokens / self.tpm if self.tpm else 0)
        return max(self.paused_until, self._last_start + 60 * _MARGIN * gap_min)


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
        self._refused_at_rpm: float | None = None
        self._floor_rpm = 60.0
        self._slowed_at = self._resumed_at = float("-inf")
        self._backed_off_at = float("-inf")
        self._backoffs = 0
        self._streak = 0
        self._streak_began = 0.0
        self._accepted: deque[float] = deque()
        self._recent: deque[float] = deque(maxlen=_RECENT)
        self._pace = Pace()
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()
        self._set_pace()

    @property
    def paused_s(self) -> float:
        return max(self._pace.paused_until - time.monotonic(), 0)

    @property
    def failing_s(self) -> float:
        """How long every request has been failing, once enough have for it to be an outage."""
        return time.monotonic() - self._streak_began if self._streak >= _OUTAGE_STREAK else 0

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
        now = time.monotonic()
        self._recent.append(now)
        self._accepted.append(now)
        while self._accepted[0] < now - 60:
            self._accepted.popleft()
        return now

    def release(self) -> None:
        self.in_flight -= 1
        self._shared.slots.release()
        self._freed.set()

    def answered(self, started_at: float, quota: Quota) -> None:
        self.has_answered = True
        self._streak = self._backoffs = 0
        self._learn(quota)
        needed = 0
        if rpm := lowest(self._pace.rpm, self._shared.pace.rpm):
            needed = math.ceil(1.25 * rpm / 60 * (time.monotonic() - started_at))
        elif quota.retry_after_s:  # The quota is used up. With a known rate, the pace already sees to that.
            self._pace.pause_until(started_at + quota.retry_after_s)
        self._fitting += 1 / (_ROUNDS_TO_PROBE * self._fitting)
        self.concurrency = min(max(self.concurrency + 1, needed), int(self._fitting), self._ceiling)

    def send_fewer(self, started_at: float) -> bool:
        """A full server: halve the number in flight, once for all that were out. False if this was alone."""
        if started_at <= self._full_at:
            return True
        self._full_at = time.monotonic()
        self._fitting = self.concurrency = max(self.in_flight // 2, 1)
        return self.in_flight > 1

    def refused(self, started_at: float, quota: Quota) -> None:
        """A 429: everyone waits, and a quota drops the rate, once for all the requests that were out."""
        self._count_failure()
        if started_at in self._accepted:
            self._accepted.remove(started_at)
        self._learn(quota)
        if started_at > self._backed_off_at:
            self._back_off(quota)
        elif quota.retry_after_s:
            self._pace.pause_until(time.monotonic() + quota.retry_after_s)
        if started_at > self._slowed_at:
            if not self._is_quota(quota):
                return
            # Refusals at random must not lower the rate without end.
            self._floor_rpm = max(self._floor_rpm, (self._refused_at_rpm or 0) / 4)
            self._slowed_at, self._refused_at_rpm = time.monotonic(), self._pace.rpm
            self._recent.clear()
        last_second = sum(started_at - 1 < start <= self._slowed_at for start in self._accepted)
        accepted_rpm = max(60 * last_second, len(self._accepted), self._floor_rpm)
        self._refused_at_rpm = lowest(self._refused_at_rpm, accepted_rpm)
        self._resumed_at = self._pace.paused_until
        self._set_pace()

    def _is_quota(self, quota: Quota) -> bool:
        """Some providers refuse a few requests at random when busy, and sending more slowly does not help."""
        probing = self._refused_at_rpm is not None and (self._pace.rpm or 0) > self._refused_at_rpm
        refusals = len(set(self._recent).difference(self._accepted))
        return probing or refusals > _MOST_STRAY or (quota.retry_after_s or 0) > _STRAY_WAIT_S

    def failed(self, started_at: float, quota: Quota, *, timed_out: bool) -> None:
        """A fault. Scattered ones slow nothing down; in an outage, a couple of requests probe for its end."""
        self._count_failure()
        outage = self._streak >= _OUTAGE_STREAK
        if started_at > self._backed_off_at and (outage or timed_out):
            self.concurrency = min(self.concurrency, 2) if outage else max(self.concurrency // 2, 1)
            self._back_off(quota)
        elif quota.retry_after_s:
            self._pace.pause_until(time.monotonic() + quota.retry_after_s)

    def _count_failure(self) -> None:
        if not self._streak:
            self._streak_began = time.monotonic()
        self._streak += 1

    def _back_off(self, quota: Quota) -> None:
        self._backed_off_at = time.monotonic()
        guess_s = min(0.25 * 2**self._backoffs, 20) * random.uniform(0.75, 1.25)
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
        probing_rpm = None
        if self._refused_at_rpm:
            # As in TCP's CUBIC: come back quickly to just under the refused rate, stay a while, then probe.
            progress = max(time.monotonic() - self._resumed_at, 0) / _RECOVERY_S - 1
            probing_rpm = self._refused_at_rpm * (0.97 + 0.15 * progress**3)
        opening_rpm = None if self.has_answered else self._opening_rpm
        self._pace.rpm = lowest(self._own.rpm, self._announced.requests_per_minute, probing_rpm, opening_rpm)
        self._pace.tpm = lowest(self._own.tpm, self._announced.tokens_per_minute)
