"""How the engine paces itself when a provider refuses, counts the output cap, or one model is slow.

    python -m benchmarks.pacing [--rows refusals,quota,budget] [--scale 0.5]

Each run is a real process against the stand-in provider, and is timed there, from its first request.
Latencies are long and prompts short, so that waiting sets the times and the processor does not.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.rig.markdown import machine, table
from benchmarks.rig.product import MODEL, evaluate
from benchmarks.rig.workload import write_cases
from tests.rigs.loopback import Loopback, Seen
from tests.rigs.workbench import invented_cases

_LATENCY_S, _SLOW_LATENCY_S = 2.0, 30.0
_REFUSED_SHARE = 0.3
_TPM, _CEILING_TPM = 6_000_000, 1_000_000
_OTHER_MODELS = [f"openai/fast-{number}" for number in range(14)]
_BUDGET_PER_CASE_USD = 0.01

Row = tuple[str, str, str, str]


class Runs:
    def __init__(self, folder: Path, scale: float) -> None:
        self._folder, self._scale, self._count = folder, scale, 0

    def scaled(self, cases: int) -> int:
        return max(round(cases * self._scale), 2)

    def run(self, cases: int, *flags: object, **options: Any) -> list[Seen]:
        """What a provider with these options saw of one whole run."""
        self._count += 1
        data = write_cases(self._folder / "cases.jsonl", invented_cases(cases))
        with Loopback(latency_s=_LATENCY_S, **options) as server:
            evaluate(data, self._folder / str(self._count), server.env(), *flags, timeout_s=900)
            return list(server.seen)


def _seconds(seen: Sequence[Seen]) -> float:
    return max(it.ended or it.time for it in seen) - seen[0].time


def _counted(seen: Seen) -> int:
    return seen.input_tokens + (seen.max_tokens or 0)


def refusals(runs: Runs) -> Iterator[Row]:
    cases = runs.scaled(300)
    clean_s = _seconds(runs.run(cases))
    for kind, options in {
        "429": {"retry_after": False},
        "429 with Retry-After: 1": {"retry_after_s": 1},
    }.items():
        seconds = _seconds(runs.run(cases, fault_rate=_REFUSED_SHARE, fault_kinds=("rate_limit",), **options))
        yield (
            f"{cases} calls, {_REFUSED_SHARE:.0%} refused at random by {kind}",
            f"{seconds:.1f} s, against {clean_s:.1f} s clean", f"{seconds / clean_s:.2f}", "3",
        )  # fmt: skip


def quota(runs: Runs) -> Iterator[Row]:
    cases = runs.scaled(300)
    seen = runs.run(cases, tpm=_TPM, tpm_counts_cap=True)
    refused = sum(not it.billed for it in seen)
    ideal_s = 60 * sum(_counted(it) for it in seen if it.billed) / _TPM + _LATENCY_S
    yield (
        f"{cases} calls under {_TPM:,} tokens a minute, the cap counted",
        f"{refused} of {len(seen)} refused, in {_seconds(seen) / ideal_s:.2f} times the ideal time",
        f"{refused / len(seen):.3f}", "0.05",
    )  # fmt: skip
    seen = runs.run(130, "--tpm", _CEILING_TPM)  # More than a minute's worth, at any scale.
    busiest = max(sum(_counted(it) for it in seen if 0 <= it.time - first.time < 60) for first in seen)
    yield (
        f"130 calls with `--tpm {_CEILING_TPM}`", f"{busiest:,} tokens in the busiest minute",
        f"{busiest / _CEILING_TPM:.3f}", "1",
    )  # fmt: skip


def budget(runs: Runs) -> Iterator[Row]:
    cases = runs.scaled(30)
    flags = ("--price", "0.1,0.5", "--budget", cases * _BUDGET_PER_CASE_USD)
    alone = runs.run(cases, "--models", ",".join(_OTHER_MODELS), *flags)
    models = ",".join([*_OTHER_MODELS, "openai/slow"])
    seen = runs.run(cases, "--models", models, *flags, model_latency_s={"slow": _SLOW_LATENCY_S})
    seconds = _seconds([it for it in seen if it.model == MODEL or it.model.startswith("fast")])
    yield (
        f"15 models of {cases} calls under a budget, beside one that takes {_SLOW_LATENCY_S:.0f} s a call",
        f"{seconds:.1f} s, against {_seconds(alone):.1f} s without it",
        f"{seconds / _seconds(alone):.2f}", "about 1",
    )  # fmt: skip


def main() -> None:
    known = {each.__name__: each for each in (refusals, quota, budget)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", default=",".join(known), help="default: %(default)s")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the numbers of calls")
    given = parser.parse_args()
    if not set(names := given.rows.split(",")) <= known.keys():
        parser.error(f"--rows: choose from {','.join(known)}")
    described = machine()
    with tempfile.TemporaryDirectory() as folder:
        runs = Runs(Path(folder), given.scale)
        rows = [row for name in names for row in known[name](runs)]
    print(described, table(["Work", "Measured", "Ratio", "Aim, at most"], rows), sep="\n\n")


if __name__ == "__main__":
    main()
