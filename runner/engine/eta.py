"""The pace of a row's answers, once it is steady enough to tell when they will end."""

from bisect import bisect_right
from collections import deque

_SAMPLE_S, _SAMPLES = 0.5, 240
_LEAST_S, _LEAST_ANSWERS = 2, 4  # In each of the two spans that are compared.
_STEADY = 1.5


class AnswerRate:
    """Only the later half of the time since the first answer counts.

    The earlier holds the loading of models, stored replies, and the climb to full concurrency.
    """

    def __init__(self) -> None:
        self._answers = 0
        self._samples: deque[tuple[float, int]] = deque(maxlen=_SAMPLES)
        """Moments, and the answers before each."""
        self._is_steady = False

    def add(self, now: float) -> None:
        if not self._samples or now >= self._samples[-1][0] + _SAMPLE_S:
            self._samples.append((now, self._answers))
            self._is_steady = self._is_steady or self._has_steadied(now)
        self._answers += 1

    def per_second(self, now: float) -> float | None:
        """None until two spans in a row have had about the same pace."""
        if not self._is_steady:
            return None
        began, before = self._sample_at(0.5)
        return (self._answers - before) / (now - began)

    def _has_steadied(self, now: float) -> bool:
        (start, first), (middle, second) = self._sample_at(0.5), self._sample_at(0.75)
        spans = [(second - first, middle - start), (self._answers - second, now - middle)]
        if any(answers < _LEAST_ANSWERS or seconds < _LEAST_S for answers, seconds in spans):
            return False
        rates = [answers / seconds for answers, seconds in spans]
        return max(rates) <= _STEADY * min(rates)

    def _sample_at(self, share: float) -> tuple[float, int]:
        """The last sample within that share of the time that they cover."""
        samples = list(self._samples)  # A display's thread reads while the engine adds.
        moment = samples[0][0] + share * (samples[-1][0] - samples[0][0])
        return samples[bisect_right(samples, moment, key=lambda sample: sample[0]) - 1]
