"""A simulated population of admissions and answers, and the `--precision` rule tried on it."""

import math
import random
import statistics
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from runner.codes import load_vocabulary
from runner.scoring.bootstrap import estimate, f1_terms, ratio, resample
from runner.scoring.counts import count, f1, pooled
from runner.scoring.precision import cases_needed, checkpoints, half_width

CASES = 1081
_COMMON_CODES = 3000
_READMITTED = 0.08
_RECALL = 0.4
SPREAD = 0.15

Triple = tuple[int, int, int]


def make_cases(size: int = CASES, *, seed: int = 0) -> list[dict[str, Any]]:
    """Cases in the data format, with about 19 gold diagnoses each. A few patients come back.

    A note is one line that holds the case's id; lengthen it where tokens matter.
    """
    draw = random.Random(f"cases {seed}")
    cases, patient = [], 0
    for number in range(size):
        patient += draw.random() > _READMITTED
        gold = _draw_codes(draw, min(max(round(draw.gammavariate(5, 3.8)), 2), 39))
        case_id = f"sim-{number:05}"
        note = f"Simulated admission {case_id}."
        cases.append({"id": case_id, "patient": f"p{patient}", "note": note, "gold": {"diagnoses": gold}})
    return cases


def answer(case: dict[str, Any], *, model: str = "", seed: int = 0, spread: float = SPREAD) -> list[str]:
    """A model's codes for a case: some of the gold ones, and about half as many wrong ones as there are gold.

    The chance of naming a gold code is drawn for each patient, with mean 0.4 and standard deviation `spread`.
    """
    weight = _RECALL * (1 - _RECALL) / spread**2 - 1
    luck = random.Random(f"recall {model} {seed} {case['patient']}")
    recall = luck.betavariate(weight * _RECALL, weight * (1 - _RECALL))
    draw = random.Random(f"answer {model} {seed} {case['id']}")
    gold = case["gold"]["diagnoses"]
    right = [code for code in gold if draw.random() < recall]
    wrong = _draw_codes(draw, 1 + sum(draw.random() < 0.5 for _ in gold))
    return right + [code for code in wrong if code not in gold]


@cache
def _common_codes() -> tuple[list[str], list[float]]:
    titles = load_vocabulary("diagnoses").pool.titles
    # Five characters or more keep clear of categories, for which any descendant would count.
    codes = sorted(code for code in titles if len(code) == 6)
    chosen = random.Random(0).sample(codes, _COMMON_CODES)
    return chosen, list(accumulate(1 / (rank + 10) for rank in range(len(chosen))))


def _draw_codes(draw: random.Random, size: int) -> list[str]:
    codes, weights = _common_codes()
    chosen: set[str] = set()
    while len(chosen) < size:
        chosen.update(draw.choices(codes, cum_weights=weights))
    return sorted(chosen)


def _stop(models: Sequence[Sequence[Triple]], patients: Sequence[str], target: float) -> tuple[int, int, int]:
    """The cases used, the cases that batch waves would buy, and the number of waves."""
    bought, waves = 100, 1
    for size in checkpoints(len(patients)):
        width = max(half_width(counts[:size], patients[:size], target=target) for counts in models)
        if width <= target:
            return size, bought, waves
        if size == bought:
            bought, waves = min(cases_needed(width, size, target), len(patients)), waves + 1
    return len(patients), len(patients), waves


def _micro_f1(counts: Sequence[Triple]) -> float:
    return f1(*pooled(counts))


def simulate(
    *, trials: int, size: int, target: float, models: int, population: int, spread: float
) -> dict[str, float]:
    vocabulary = load_vocabulary("diagnoses")
    cases = make_cases(population)
    counts = [
        [
            pooled(count(answer(case, model=str(m), spread=spread), 0, case["gold"]["diagnoses"], vocabulary))
            for case in cases
        ]
        for m in range(models)
    ]
    truths = [_micro_f1(own) for own in counts]
    stays: dict[str, list[int]] = {}
    for index, case in enumerate(cases):
        stays.setdefault(case["patient"], []).append(index)
    people = list(stays.values())
    stops, holds_full, holds_truth, arms = [], [], [], []
    for trial in range(trials):
        draw = random.Random(trial)
        drawn = [(f"{trial}-{n}", i) for n, own in enumerate(draw.choices(people, k=size)) for i in own][
            :size
        ]
        draw.shuffle(drawn)
        patients = [patient for patient, _ in drawn]
        test_sets = [[own[index] for _, index in drawn] for own in counts]
        stops.append(_stop(test_sets, patients, target))
        used = stops[-1][0]
        for own, truth in zip(test_sets, truths, strict=True):
            figures = ratio(resample(patients[:used], f1_terms(np.array(own[:used]))))
            low, high = estimate(figures, len(set(patients[:used]))).ci or (math.nan, math.nan)
            holds_full.append(low <= _micro_f1(own) <= high)
            holds_truth.append(low <= truth <= high)
            arms.append(max(figures[0] - low, high - figures[0]))
    return {
        "gold codes a case": statistics.mean(len(case["gold"]["diagnoses"]) for case in cases),
        "micro F1 of the population": truths[0],
        "cases used, median": statistics.median(stop[0] for stop in stops),
        "cases used, 5th percentile": float(np.quantile([stop[0] for stop in stops], 0.05)),
        "cases used, 95th percentile": float(np.quantile([stop[0] for stop in stops], 0.95)),
        "share of the cases used, mean": statistics.mean(stop[0] for stop in stops) / size,
        "cases bought in batch waves, mean": statistics.mean(stop[1] for stop in stops),
        "waves, mean": statistics.mean(stop[2] for stop in stops),
        "widest arm reported": max(arms),
        "coverage of the full set's score": statistics.mean(holds_full),
        "coverage of the population's score": statistics.mean(holds_truth),
    }
