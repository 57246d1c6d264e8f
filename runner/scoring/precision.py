"""The rule that stops a task once its micro F1 is known well enough."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from runner.scoring.bootstrap import LEAST_PATIENTS, Array, estimate, f1_terms, ratio, resample

_FIRST = 100
_STEP = 25
_UNKNOWN = 1.0
# The bootstrap's arm and the normal approximation's seldom differ by a tenth.
_CLEARLY_WIDER = 1.2
# A wave that falls short costs another wave; one that goes too far costs money.
_AIM_SHORT = 0.9


def checkpoints(size: int) -> Iterator[int]:
    """The numbers of cases at which a task of `size` cases may stop."""
    return iter(range(_FIRST, size, _STEP))


def half_width(
    counts: Sequence[tuple[int, int, int]], patients: Sequence[str], *, target: float | None = None
) -> float:
    """The larger arm of the very interval on micro F1 that is reported for these cases.

    `counts` holds each case's (tp, fp, fn), summed over levels and repeats. With `target`, a width that
    is clearly above it is only approximated, which is quicker. Too few patients for an interval give 1.
    Enough that all score alike give 0, so that a model that always refuses does not keep a task going.
    """
    clusters = {patient: index for index, patient in enumerate(dict.fromkeys(patients))}
    if len(clusters) < LEAST_PATIENTS:
        return _UNKNOWN
    terms = f1_terms(np.array(counts))
    if target is not None:
        rough = _normal_half_width(terms, [clusters[patient] for patient in patients])
        if rough > _CLEARLY_WIDER * target:
            return rough
    found = estimate(ratio(resample(patients, terms)), len(clusters))
    if found.value is None:
        return _UNKNOWN
    return max(found.value - found.ci[0], found.ci[1] - found.value) if found.ci else 0.0


def cases_needed(width: float, cases: int, target: float) -> int:
    """The first checkpoint likely to reach `target`, if `cases` gave `width`. It may exceed the task."""
    if cases >= _FIRST and width <= target:
        return cases
    wanted = max(_AIM_SHORT * cases * (width / target) ** 2, cases + 1, _FIRST)
    return _FIRST + _STEP * math.ceil((wanted - _FIRST) / _STEP)


def _normal_half_width(terms: Array, clusters: Sequence[int]) -> float:
    """By the delta method, for a ratio of sums over clusters."""
    numerator, denominator = terms.sum(axis=0)
    if not denominator:
        return _UNKNOWN
    residuals = np.bincount(clusters, terms[:, 0] - numerator / denominator * terms[:, 1])
    return float(1.96 * math.sqrt(residuals @ residuals) / denominator)
