"""What `--batch --precision 0.02` saves, given the spread between cases of a model's real decisions.

    python -m benchmarks.cost [SHARED] [--trials 40] [--cases 1000] [--precision 0.02]

Test sets are drawn from each task's scored cases, and bought in waves by the engine's own rule. The cases are
few, so this is repeated for those of 2,000 resamples of them whose spreads are at the ends of a 95% interval.
"""

import random
import statistics
import tempfile
from collections.abc import Sequence

import numpy as np

import runner
from benchmarks.rig import product
from benchmarks.rig.decided import Counts, built, options, scored_decisions
from benchmarks.rig.markdown import table
from tests.rigs.stopping import micro_f1, spread, trial

_RESAMPLES = 2000
_BATCH_SHARE = 0.5


def with_interval(counts: Counts) -> list[Counts]:
    """The cases, and their resamples of low and of high spread."""
    draw = random.Random(0)
    ranked = sorted((draw.choices(counts, k=len(counts)) for _ in range(_RESAMPLES)), key=spread)
    return [counts, ranked[_RESAMPLES // 40], ranked[-_RESAMPLES // 40]]


def cell(values: Sequence[float], form: str) -> str:
    return "{} ({} to {})".format(*(format(value, form) for value in values))


def main() -> None:
    given = options(__doc__, trials=40)
    with built(given.shared) as datasets, tempfile.TemporaryDirectory() as cache:
        measured = scored_decisions(given.shared, datasets)
        lines = runner.quote(datasets["mimic-demo"], models=f"openai/{product.MODEL}", cache=cache)["lines"]
    rows, shares = [], {}
    for (data, task), counts in measured.items():
        samples = with_interval(counts)
        trials = [
            [trial(it, size=given.cases, target=given.precision, seed=seed) for seed in range(given.trials)]
            for it in samples
        ]
        bought = [statistics.mean(it.bought for it in own) for own in trials]
        shares[data, task] = [_BATCH_SHARE * cases / given.cases for cases in bought]
        waves = statistics.median(it.waves for it in trials[0])
        rows.append([
            data, task, str(len(counts)), f"{micro_f1(counts):.2f}", cell(list(map(spread, samples)), ".2f"),
            cell(bought, ",.0f"), f"{waves:g}", cell(shares[data, task], ".2f"),
        ])  # fmt: skip
    header = [
        "Data",
        "Task",
        "Cases",
        "Micro F1",
        "Spread",
        "Cases bought",
        "Waves",
        "Cost, to a plain run's",
    ]
    print(table(header, rows), end="\n\n")
    own = [shares["mimic-demo", line["task"]] for line in lines]
    prices = [line["expected_usd"] / line["requests"] for line in lines]
    for name, weights in (("at one price a request", None), ("at the demo's quoted prices", prices)):
        print(f"MIMIC's four tasks, {name}: {cell(np.average(own, axis=0, weights=weights), '.2f')}")


if __name__ == "__main__":
    main()
