"""95% intervals, by a Poisson bootstrap over patients.

In each resample, a patient counts a Poisson(1) number of times, read from a hash of the patient's id. So
a patient has the same weights in every model, task, subgroup and run: any two figures are paired, no
order matters, and no upgrade of a random number generator changes an interval.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.scoring.student import critical_value

Array = NDArray[Any]
Interval = tuple[float, float]

RESAMPLES = 2000
LEAST_PATIENTS = 6
"""The fewest for an interval. Five all fall on one side of the truth 1 time in 16, which is over 5%."""
NO_INTERVAL = f"No interval is given for fewer than {LEAST_PATIENTS} patients, or if they all score alike."
ROUNDING_ERROR = 1e-12
"""Figures that are closer than this are equal."""
_SEED = b"clibench bootstrap 1:"
# Poisson(1) in 256ths, so that one byte of the hash is one draw.
_POISSON = bytes(weight for weight, share in enumerate((94, 94, 47, 16, 4, 1)) for _ in range(share))
_CASES_AT_ONCE = 128


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure and its 95% interval. With nothing scored there is no figure."""

    value: float | None = None
    ci: Interval | None = None


def f1_terms(counts: Array) -> Array:
    """(tp, fp, fn) on the last axis as F1's numerator and denominator, which can be summed over cases."""
    numerator = 2 * counts[..., 0]
    return np.stack([numerator, numerator + counts[..., 1] + counts[..., 2]], axis=-1)


def resample(patients: Sequence[str], values: Array) -> Array:
    """Sum `values`, whose first axis is the cases, in the data (row 0) and in each resample (the rest)."""
    flat = values.reshape(len(patients), math.prod(values.shape[1:]))
    sums = np.zeros((1 + RESAMPLES, flat.shape[1]))
    for start in range(0, len(patients), _CASES_AT_ONCE):
        part = slice(start, start + _CASES_AT_ONCE)
        weights = np.frombuffer(b"".join(map(_weights, patients[part])), np.uint8).reshape(-1, 1 + RESAMPLES)
        sums += weights.astype(float).T @ flat[part].astype(float)
    return sums.reshape(1 + RESAMPLES, *values.shape[1:])


def ratio(terms: Array) -> Array:
    """Numerator over denominator, the last axis. It is NaN for a resample that drew no case."""
    with np.errstate(invalid="ignore"):
        return np.asarray(terms[..., 0] / terms[..., 1])


def estimate(figures: Array, patients: int) -> Estimate:
    """A figure in the data and in each resample, as an estimate with its expanded percentile interval."""
    value = float(figures[0])
    if math.isnan(value):
        return Estimate()
    ordered = np.sort(figures[1:][~np.isnan(figures[1:])])
    if not supports_interval(ordered, patients):
        return Estimate(value)
    tail = int(_tail_share(patients) * len(ordered))
    return Estimate(value, (min(value, float(ordered[tail])), max(value, float(ordered[-1 - tail]))))


def supports_interval(resampled: Array, patients: int) -> bool:
    """The one rule for every interval: there are enough patients, and the resamples differ.

    Resampling can show only the variation among the patients at hand. If they all score alike it gives a
    width of zero, which says nothing of the next patient.
    """
    return patients >= LEAST_PATIENTS and bool(np.ptp(resampled) > ROUNDING_ERROR)


@cache
def _tail_share(patients: int) -> float:
    """2.5% for many patients, and less for few, where plain percentiles make too narrow an interval."""
    z = critical_value(patients - 1) * math.sqrt(patients / (patients - 1))
    return math.erfc(z / math.sqrt(2)) / 2


@lru_cache(maxsize=4096)  # 2 KB each, and enough for the benchmark's four test sets.
def _weights(patient: str) -> bytes:
    stream = hashlib.shake_128(_SEED + patient.encode("utf-8", "surrogatepass")).digest(RESAMPLES)
    return b"\x01" + stream.translate(_POISSON)
