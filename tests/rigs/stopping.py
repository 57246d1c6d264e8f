"""The engine's `--precision` rule, in batch waves, on test sets drawn from some cases' counts."""

import random
from dataclasses import dataclass

import numpy as np

from runner.engine.precision import PrecisionRule
from runner.scoring.bootstrap import estimate, f1_terms, ratio, resample
from runner.scoring.counts import f1, pooled


@dataclass(frozen=True)
class Trial:
    counts: list
    """(tp, fp, fn) for each case of the test set, in the run's order. Each is its own patient."""
    used: int
    bought: int
    waves: int

    @property
    def interval(self):
        patients = _patients(self.used)
        return estimate(ratio(resample(patients, f1_terms(np.array(self.counts[: self.used])))), self.used).ci


def trial(measured, *, size, target, seed):
    counts = random.Random(seed).choices(measured, k=size)
    rule = PrecisionRule(target, _patients(size), ["model"], repeats=1, batch=True)
    bought = waves = 0
    while bought < rule.open_cases:
        wave, bought, waves = range(bought, rule.open_cases), rule.open_cases, waves + 1
        for position in wave:
            rule.add("model", position, counts[position])
    return Trial(counts, rule.stop or size, bought, waves)


def micro_f1(counts):
    return f1(*pooled(counts))


def spread(counts):
    """The standard deviation of a case's influence on micro F1. Over √n, it is the score's standard error."""
    right, total = f1_terms(np.array(counts)).T
    return float(np.std(right - right.sum() / total.sum() * total, ddof=1) / total.mean())


def _patients(size):
    return [f"p{number}" for number in range(size)]
