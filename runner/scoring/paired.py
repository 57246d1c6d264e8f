"""Test a paired difference, and correct for the number of tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runner.scoring.bootstrap import ROUNDING_ERROR, Array, Interval, supports_interval
from runner.scoring.student import critical_value, two_sided_p

ALPHA = 0.05
TOO_FEW_PATIENTS = "With so few patients, some gaps could not be significant however wide."


@dataclass(frozen=True, slots=True)
class Difference:
    value: float
    ci: Interval | None
    p: float


def difference(differences: Array, *, patients: int, differing: int) -> Difference:
    """A t test of a difference in the data (first) against its spread over the resamples (the rest).

    Counting resamples could give no p-value below 1 in 2,000, and a correction for hundreds of tests needs
    smaller ones. The p-value is never below `least_p` of the `differing` patients,
    those on whom the two sides' counts differ.
    """
    value = float(differences[0]) if abs(differences[0]) > ROUNDING_ERROR else 0.0
    if patients < 2:
        return Difference(value, None, 1.0)
    resampled = differences[1:][~np.isnan(differences[1:])]
    error = float(resampled.std(ddof=1))
    p = two_sided_p(value / error, patients - 1) if error else float(value == 0)
    arm = critical_value(patients - 1) * error
    ci = (max(value - arm, -1.0), min(value + arm, 1.0)) if supports_interval(resampled, patients) else None
    return Difference(value, ci, max(p, least_p(differing)))


def least_p(patients: int) -> float:
    """The exact two-sided p-value of one side being ahead on every one of so many patients."""
    return min(2.0 ** (1 - patients), 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for passed, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - passed) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted
