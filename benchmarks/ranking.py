"""Does the leaderboard put models in their true order, whatever their notation?

python -m benchmarks.ranking [SHARED]

A model's decisions on the demo's four tasks are degraded to known degrees, and the stand-in provider serves
each degree in each notation, as one model.
"""

import argparse
import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import runner
from runner.build.mimic import build_mimic
from runner.tasks import TASKS
from tests.rigs.decisions import NOTATIONS, Decisions, read_decisions
from tests.rigs.loopback import Loopback
from tests.rigs.ranking import DEGREES, MODELS, answering, degrees_in_order, numbered


def keep_decided(demo: Path, folder: Path, decisions: list[Decisions]) -> None:
    """Copy the demo's pools, and those of its cases and tasks that have decisions."""
    shutil.copytree(demo, folder, ignore=shutil.ignore_patterns("*.jsonl", "manifest.json"))
    decided = {(each.id, each.task) for each in decisions}
    with (folder / "test.jsonl").open("w", encoding="utf-8") as out:
        for case in map(json.loads, (demo / "test.jsonl").read_text(encoding="utf-8").splitlines()):
            if gold := {task: codes for task, codes in case["gold"].items() if (case["id"], task) in decided}:
                print(json.dumps(numbered(case | {"gold": gold})), file=out)


def rare(decisions: list[Decisions], task: str) -> list[tuple[str, str | None]]:
    """Decisions made for one case alone, which are nearly always wrong for another."""
    items = [item for each in decisions if each.task == task for item in each.items]
    uses = Counter(code for _, code in items)
    return [item for item in items if item[1] and uses[item[1]] == 1]


def print_board(name: str, lines: list[dict[str, Any]]) -> None:
    scores = {MODELS[line["model"]]: line["micro_f1"] for line in lines if line["model"] in MODELS}
    order = degrees_in_order(lines)
    print(f"\n{name}: {'in' if order == sorted(order) else 'NOT in'} the true order\n")
    print(f"| Decisions replaced | {' | '.join(NOTATIONS)} |\n" + "| --- " * (1 + len(NOTATIONS)) + "|")
    for degree in DEGREES:
        print(f"| {degree:.0%} | {' | '.join(f'{scores[degree, each]:.3f}' for each in NOTATIONS)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument(
        "--keep", type=Path, help="a folder for the data and the store, to look at afterwards"
    )
    options = parser.parse_args()
    data = options.shared / "data"
    everything = read_decisions(options.shared / "data-outside/decisions.model-written.jsonl")
    decisions = [each for each in everything if each.data == "mimic-demo"]
    answer = answering(decisions, {task: rare(decisions, task) for task in TASKS})
    with tempfile.TemporaryDirectory() as scratch, Loopback(answer=answer, keep_bodies=False) as server:
        folder = options.keep or Path(scratch)
        build_mimic(data / "mimic-iv-demo", folder / "demo", vocab=data / "vocab")
        keep_decided(folder / "demo", folder / "decided", decisions)
        os.environ.update(server.env("openai"))
        found = runner.evaluate(
            folder / "decided", models=list(MODELS), price=(0.1, 0.5), cache=folder / "cache",
            quiet=True, yes=True,
        ).as_json()  # fmt: skip
    print_board("Overall", found["overall"])
    for task in TASKS:
        print_board(task.capitalize(), [line for line in found["results"] if line["task"] == task])


if __name__ == "__main__":
    main()
