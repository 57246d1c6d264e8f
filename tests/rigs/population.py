"""A simulated population of admissions and answers."""

import random
from functools import cache
from itertools import accumulate
from typing import Any

from runner.codes import load_vocabulary

CASES = 1081
_COMMON_CODES = 3000
_READMITTED = 0.08
_RECALL = 0.4
SPREAD = 0.15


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
