"""Space requests evenly under a number of requests and of tokens a minute."""

import asyncio
import time
from collections import deque

from asyncio_throttle import Throttler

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
        self.tokens_by_second = False
        """Whether no second may hold more than its share of tokens. This can halve the rate."""
        self._last_start = self._held_at = float("-inf")
        self._last_tokens = 0.0
        self._minute, self._second = _SentTokens(60), _SentTokens(1)
        self._turn = asyncio.Lock()  # The throttler polls, so only one request at a time may wait on it.
        self._throttler = Throttler(rate_limit=1, retry_interval=0.002)

    @property
    def is_holding(self) -> bool:
        """Whether a request is waiting here, or just was."""
        return time.monotonic() - self._held_at < 5 * _RECHECK_S

    def pause_until(self, moment: float) -> None:
        self.paused_until = max(self.paused_until, moment)

    async def wait(self, tokens: float) -> None:
        async with self._turn:
            while (remaining_s := self._due(tokens) - time.monotonic()) > 0:
                self._held_at = time.monotonic()
                await asyncio.sleep(min(remaining_s, _RECHECK_S))
            if self.rpm:
                # Catching up after a late start must not put too many in any one second.
                self._throttler.rate_limit = max(1, int(self.rpm / 60))
                self._throttler.period = _MARGIN * self._throttler.rate_limit * 60 / self.rpm
                await self._throttler.acquire()
            self._last_start = max(self._due(tokens), time.monotonic() - _CATCH_UP_S)
            self._last_tokens = tokens
            self._minute.add(tokens)
            self._second.add(tokens)

    def _due(self, tokens: float) -> float:
        gap_min = max(1 / self.rpm if self.rpm else 0, self._last_tokens / self.tpm if self.tpm else 0)
        due = max(self.paused_until, self._last_start + 60 * _MARGIN * gap_min)
        if self.tpm:  # Even spacing alone lets a period overshoot by up to one request.
            periods = (self._minute, self._second) if self.tokens_by_second else (self._minute,)
            due = max(due, *(period.room_at(tokens, self.tpm) for period in periods))
        return due


class _SentTokens:
    """The tokens sent in the period just past."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._sent: deque[tuple[float, float]] = deque()
        self._total = 0.0

    def add(self, tokens: float) -> None:
        now = time.monotonic()
        while self._sent and self._sent[0][0] <= now:
            self._total -= self._sent.popleft()[1]
        self._sent.append((now + _MARGIN * self._period_s, tokens))
        self._total += tokens

    def room_at(self, tokens: float, tpm: float) -> float:
        """When `tokens` more fit in the period's share of `tpm`, or else when the period is empty."""
        excess, moment = self._total + tokens - tpm * self._period_s / 60, float("-inf")
        for leaves_at, size in self._sent:
            if excess <= 0:
                break
            excess, moment = excess - size, leaves_at
        return moment
