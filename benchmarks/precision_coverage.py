"""Simulate `--precision`: how many cases it uses, and how often its interval holds the true score.

    python -m benchmarks.precision_coverage [--trials 1000] [--cases 1081] [--target 0.02] [--models 1]

Each trial draws a new test set from one large simulated population, and applies the engine's own rule.
"""

import argparse

from tests.rigs.population import CASES, SPREAD, simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--cases", type=int, default=CASES)
    parser.add_argument("--target", type=float, default=0.02)
    parser.add_argument("--models", type=int, default=1)
    parser.add_argument("--population", type=int, default=20_000)
    parser.add_argument("--spread", type=float, default=SPREAD, help="the standard deviation of recall")
    given = parser.parse_args()
    figures = simulate(
        trials=given.trials, size=given.cases, target=given.target, models=given.models,
        population=given.population, spread=given.spread,
    )  # fmt: skip
    for name, value in figures.items():
        print(f"{name:<38}{value:.4g}")


if __name__ == "__main__":
    main()
