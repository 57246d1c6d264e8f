"""Tell failures that have a cause from those that come at random."""

from itertools import accumulate, groupby, takewhile
from operator import not_

_KEPT = 512
_RUN = 10  # If 30% fail at random, about one request in 20,000 starts such a run.


class RecentCalls:
    """Which of the latest calls failed, in the order of their starts.

    The order of their ends would mislead, since failures come back at once and replies take seconds.
    """

    def __init__(self) -> None:
        self._failed: dict[float, bool] = {}

    def start(self, started_at: float) -> None:
        self._failed[started_at] = False
        if len(self._failed) > _KEPT:
            del self._failed[next(iter(self._failed))]

    def fail(self, started_at: float) -> None:
        if started_at in self._failed:
            self._failed[started_at] = True

    def streaks(self, among_last: int = _KEPT) -> list[int]:
        """The length of each unbroken series of failures."""
        latest = list(self._failed.values())[-among_last:]
        return [len(list(calls)) for failed, calls in groupby(latest) if failed]

    def is_in_run(self, started_at: float, *, strict: bool = False) -> bool:
        """Whether, in some stretch around a failed call, failures far outnumber the others.

        `strict` is for a provider that is known to fail many at random.
        """
        if started_at not in self._failed:
            return False
        success, length = (-3, 2 * _RUN) if strict else (-1, _RUN)
        steps = [1 if failed else success for failed in self._failed.values()]
        place = list(self._failed).index(started_at)
        before, after = reversed(steps[:place]), steps[place:]
        return max(accumulate(before, initial=0)) + max(accumulate(after)) >= length

    def successes_before(self, started_at: float) -> int:
        """How many calls in a row before this one have not failed."""
        earlier = (failed for start, failed in reversed(self._failed.items()) if start < started_at)
        return sum(1 for _ in takewhile(not_, earlier))
