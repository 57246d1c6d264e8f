"""Find a quota that a provider does not announce, from its 429s, and tell it from refusals at random."""

import math
from collections import deque

from runner.ask.recent import RecentCalls

_RECOVERY_S = 15
_LEAST_RPM, _MOST_RPM = 60.0, 1e6
_STILL_REFUSED = 3  # In a row, after the rate has dropped.
_FEW_STREAKS, _MANY_STREAKS, _AMONG = 3, 6, 160
_CLEAN_STREAK = 40  # Accepted in a row, which refusals at random hardly allow.
_SAME_COUNT = 0.03


class HiddenQuota:
    """Calls are known by the times of their starts."""

    def __init__(self) -> None:
        self._refused_at_rpm: float | None = None
        self._floor_rpm = _LEAST_RPM
        self._first_start = math.inf
        self._last_start = self._slowed_at = self._resumed_at = -math.inf
        self._accepted: deque[float] = deque()
        """In the last minute."""
        self._most_in_minute = 0
        """How many that was at the last run of refusals."""
        self._calls = RecentCalls()
        """Since the rate last changed."""
        self._tried_slower = self._at_random = False

    def rpm(self, now: float) -> float | None:
        """As in TCP's CUBIC: come back quickly to just under the refused rate, stay a while, then probe."""
        progress = max(now - self._resumed_at, 0) / _RECOVERY_S - 1
        return self._refused_at_rpm and self._refused_at_rpm * (0.97 + 0.15 * progress**3)

    def start(self, started_at: float) -> None:
        self._first_start, self._last_start = min(self._first_start, started_at), started_at
        self._calls.start(started_at)
        self._accepted.append(started_at)
        while self._accepted[0] < started_at - 60:
            self._accepted.popleft()

    def refused(self, started_at: float, rpm: float | None, *, stated: bool) -> bool:
        """Whether the refusal is put down to a quota. The rate drops once for all the calls that were out.

        `rpm` is the present pace, and `stated` that the provider itself has shown a quota to be the cause.
        """
        self._calls.fail(started_at)
        if started_at in self._accepted:
            self._accepted.remove(started_at)
        if started_at > self._slowed_at:
            if self._calls.successes_before(started_at) >= _CLEAN_STREAK:
                self._tried_slower = self._at_random = False
            if self._calls.is_in_run(started_at, strict=self._at_random):
                self._most_in_minute = len(self._accepted)
            elif not (stated or self._confirms_quota(rpm) or self._should_try_slower()):
                return False
            if self._refused_at_rpm and not (self._accepted and self._accepted[-1] > self._slowed_at):
                return True  # Nothing has been accepted since the last drop, so the rate is not at fault.
            # One mistaken drop must not take the rate far down, nor stated ones lower it without end.
            least_rpm = self._floor_rpm if stated else _LEAST_RPM
            self._floor_rpm = max(least_rpm, (self._refused_at_rpm or 0) / 4)
            self._slowed_at, self._refused_at_rpm = self._last_start, rpm
            self._calls = RecentCalls()
        # Each refusal that comes in lowers the count of those accepted.
        last_second = sum(started_at - 1 < start <= self._slowed_at for start in self._accepted)
        by_second_rpm = min(self._refused_at_rpm or math.inf, max(60 * last_second, self._floor_rpm))
        self._refused_at_rpm = max(by_second_rpm, len(self._accepted))
        if self._is_first_minute:
            self._most_in_minute = min(self._most_in_minute, len(self._accepted))
        return True

    def resume_at(self, moment: float) -> None:
        self._resumed_at = moment

    @property
    def _is_first_minute(self) -> bool:
        return self._last_start - self._first_start < 60

    def _is_minute_full(self) -> bool:
        """A quota by the minute refuses at the same count each time, however slowly requests then come."""
        off_by = abs(len(self._accepted) - self._most_in_minute)
        return not self._is_first_minute and off_by <= _SAME_COUNT * self._most_in_minute

    def _confirms_quota(self, rpm: float | None) -> bool:
        """With a quota known, and hardly a refusal since the rate dropped, little is proof enough."""
        if self._refused_at_rpm is None:
            return False
        if self._is_minute_full():
            return True
        if self._at_random:
            return False
        streaks = self._calls.streaks()
        if (rpm or 0) > self._refused_at_rpm:
            return len(streaks) <= _FEW_STREAKS
        return len(streaks) == 1 and streaks[0] >= _STILL_REFUSED

    def _should_try_slower(self) -> bool:
        """Scattered refusals under a learned rate may mean that it is too high.

        If lowering it has not stopped them, they are at random, and the rate doubles while they last.
        """
        if self._refused_at_rpm is None or len(self._calls.streaks(_AMONG)) < _MANY_STREAKS:
            return False
        if not self._tried_slower:
            self._tried_slower = True
            return True
        self._at_random = True
        self._refused_at_rpm = min(2 * self._refused_at_rpm, _MOST_RPM)
        self._calls = RecentCalls()
        return False
