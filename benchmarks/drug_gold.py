"""How many drug orders get a class, and how often it is the class that others give.

python -m benchmarks.drug_gold [SHARED] [--misses]

`--misses` lists the demo's disagreements, and the misses in the working half of each other file.
"""

import argparse
from pathlib import Path

from runner.build.mimic.maps import load_maps
from runner.matching.prescriptions import Classifier
from tests.rigs.drug_gold import Check, measures


def share(checks: list[Check]) -> str:
    passed, total = sum(each.weight for each in checks if each.passed), sum(each.weight for each in checks)
    return f"{passed / total:.1%} ({passed:,}/{total:,})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    classifier = Classifier(load_maps(options.shared / "data/vocab").prescriptions)
    found = measures(classifier, options.shared / "data", options.shared / "data-outside")
    print("| Measure | Working half | Held-out half | All |\n| --- | --- | --- | --- |")
    for name, checks in found.items():
        halves = [[each for each in checks if each.held_out is held_out] for held_out in (False, True)]
        print(f"| {name} | {' | '.join(share(half) if half else '' for half in halves)} | {share(checks)} |")
    for name, checks in found.items() if options.misses else ():
        print(f"\n{name}")
        for check in sorted(checks, key=lambda each: -each.weight):
            if not (check.passed or check.held_out):
                print(f"{check.weight} {check.text}")


if __name__ == "__main__":
    main()
