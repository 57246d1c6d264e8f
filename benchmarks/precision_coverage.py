"""How often the interval at which `--precision` stops holds the true score.

    python -m benchmarks.precision_coverage [SHARED] [--trials 200] [--cases 1000] [--precision 0.02]

Test sets are drawn as in `benchmarks.cost`. The population's score is that of the cases they are drawn from.
"""

import statistics

from benchmarks.rig.decided import built, options, scored_decisions
from benchmarks.rig.markdown import table
from tests.rigs.stopping import micro_f1, trial


def main() -> None:
    given = options(__doc__, trials=200)
    with built(given.shared) as datasets:
        measured = scored_decisions(given.shared, datasets)
    held: dict[str, list[tuple[bool, bool]]] = {}
    for (data, task), counts in measured.items():
        for number in range(given.trials):
            ended = trial(counts, size=given.cases, target=given.precision, seed=f"{data} {task} {number}")
            if ended.used < given.cases:
                low, high = ended.interval
                holds = low <= micro_f1(ended.counts) <= high, low <= micro_f1(counts) <= high
                held.setdefault(f"{data}, {task}", []).append(holds)
    held["all"] = [holds for own in held.values() for holds in own]
    rows = [
        [name, f"{len(own):,}", *(f"{statistics.mean(column):.1%}" for column in zip(*own, strict=True))]
        for name, own in held.items()
    ]
    print(
        table(["Cases", "Trials that stopped early", "Holds the full set's score", "The population's"], rows)
    )


if __name__ == "__main__":
    main()
