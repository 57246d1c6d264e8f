"""What `--batch` and `--precision` save, by the stand-in provider's own bill.

    python -m benchmarks.cost [--seeds 1] [--cases 1081] [--precision 0.02]

Cases and answers are those of `tests.rigs.population`, with notes lengthened to prompts of about
10 KB. Seeds count from 0, and each draws new cases, answers and order. Every run has an empty store.
"""

import argparse
import math
import re
import statistics
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.rig import product
from benchmarks.rig.markdown import table
from benchmarks.rig.workload import long_note, write_cases
from runner.codes import load_vocabulary
from runner.scoring.counts import count, f1, pooled
from tests.rigs.loopback import Loopback, Seen
from tests.rigs.population import CASES, answer, make_cases

_CASE_ID = re.compile(r"sim-\d+")
_TARGET = 1 / 8


@dataclass(frozen=True)
class Bill:
    billed_usd: float
    accounted_usd: float
    bought: int
    used: int
    waves: int
    """Batch jobs. At these sizes a wave is one job."""
    micro_f1: float
    ci: tuple[float, float]


def _simulated_f1(cases: Iterable[dict[str, Any]], seed: int) -> float:
    vocabulary = load_vocabulary("diagnoses")
    counts = [count(answer(case, seed=seed), 0, case["gold"]["diagnoses"], vocabulary) for case in cases]
    return f1(*pooled([pooled(levels) for levels in counts]))


def measure(seed: int, size: int, ways: Sequence[str]) -> dict[str, Bill]:
    """A bill for each way to run, given as its flags."""
    cases = {case["id"]: case | {"note": long_note(case["note"])} for case in make_cases(size, seed=seed)}

    def reply(seen: Seen) -> str:
        codes = answer(cases[_CASE_ID.findall(seen.prompt)[0]], seed=seed)
        return "\n".join(f"- {code}" for code in codes)

    bills = {}
    with (
        tempfile.TemporaryDirectory() as work,
        Loopback(answer=reply, latency_s=0.05, keep_bodies=False) as server,
    ):
        data = write_cases(Path(work, "cases.jsonl"), cases.values())
        for number, flags in enumerate(ways):
            print(f"Seed {seed}: {flags or 'plain'}", file=sys.stderr)
            server.reset()
            _, output = product.evaluate(
                data, Path(work, str(number)), server.env(), "--seed", seed, *flags.split(), timeout_s=1800
            )
            (result,) = output["results"]
            # Misread answers would vary less than the simulated ones, and flatter the saving.
            if not flags and not math.isclose(result["micro_f1"], _simulated_f1(cases.values(), seed)):
                raise SystemExit("The plain run's score is not that of the simulated answers.")
            bills[flags] = Bill(
                billed_usd=server.bill_usd,
                accounted_usd=output["cost_usd"],
                bought=server.stats()["billed"],
                used=result["scored"],
                waves=len(server.jobs),
                micro_f1=result["micro_f1"],
                ci=tuple(result["ci"]),
            )
    return bills


def _spread(values: Sequence[float], form: str) -> str:
    low, middle, high = (form.format(pick(values)) for pick in (min, statistics.median, max))
    return middle if low == high else f"{middle} ({low} to {high})"


def _row(flags: str, seeds: Sequence[Mapping[str, Bill]]) -> list[str]:
    own = [bills[flags] for bills in seeds]
    held = sum(bills[flags].ci[0] <= bills[""].micro_f1 <= bills[flags].ci[1] for bills in seeds)
    return [
        f"`{flags}`" if flags else "plain",
        _spread([bill.billed_usd for bill in own], "${:.4f}"),
        _spread([bill.accounted_usd for bill in own], "${:.4f}"),
        _spread([bill.bought for bill in own], "{:,.0f}"),
        _spread([bill.used for bill in own], "{:,.0f}"),
        _spread([bill.waves for bill in own], "{:g}"),
        _spread([bill.micro_f1 for bill in own], "{:.3f}"),
        f"{held} of {len(seeds)}" if "--precision" in flags else "",
        _spread([bills[flags].billed_usd / bills[""].billed_usd for bills in seeds], "{:.3f}"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=1, help="how many seeds to run")
    parser.add_argument("--cases", type=int, default=CASES)
    parser.add_argument("--precision", type=float, default=0.02)
    given = parser.parse_args()
    both = f"--batch --precision {given.precision}"
    ways = ["", "--batch", f"--precision {given.precision}", both]
    seeds = [measure(seed, given.cases, ways) for seed in range(given.seeds)]
    print(f"{given.cases:,} cases, {product.MODEL}. Median and range over {given.seeds} seed(s).\n")
    header = [
        "Run", "Provider's bill", "Our accounting", "Replies bought", "Cases used", "Waves", "Micro F1",
        "Interval holds plain's score", "Ratio to plain",
    ]  # fmt: skip
    print(table(header, [_row(flags, seeds) for flags in ways]))
    ratios = [bills[both].billed_usd / bills[""].billed_usd for bills in seeds]
    gap = max(abs(bill.accounted_usd - bill.billed_usd) for bills in seeds for bill in bills.values())
    print(
        f"\nBoth together, by seed: {', '.join(f'{ratio:.3f}' for ratio in ratios)}; "
        f"mean {statistics.mean(ratios):.3f}. At most an eighth for "
        f"{sum(ratio <= _TARGET for ratio in ratios)} of {len(ratios)}. "
        f"The largest gap between the provider's bill and our accounting is ${gap:.8f}."
    )


if __name__ == "__main__":
    main()
