"""Time one table over many simulated runs.

    python -m benchmarks.table_speed [--runs 30] [--cases 1000] [--keep DIR]

Each run has a model of its own and the baseline, on four tasks, with about 20 items an answer. Each command
runs in a process of its own, so its time includes starting. `show --leaderboard`, of one run, gives the
scale. A --keep folder that already holds the store is used as it is.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from runner.store import Store
from runner.store.runs import all_runs
from runner.tasks import TASKS
from tests.rigs.simulated_run import fill_store

COMMANDS = ("show --leaderboard", "show --all", "compare --all", "export --all", "runs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the store")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        with Store(folder) as store:
            for number in range(len(all_runs(store)), given.runs):
                fill_store(store, models=2, cases=given.cases, first_model=number)
            (answers,) = store.row("select count(*) from answers")
        print(f"{given.runs} runs x {len(TASKS)} tasks x {given.cases:,} cases, {answers:,} answers")
        measured = {command: _measure(command, folder) for command in COMMANDS}
    for command, (cpu_s, wall_s) in measured.items():
        ratio = cpu_s / measured[COMMANDS[0]][0]
        print(f"{command:19}{cpu_s:5.1f} s of CPU ({ratio:.1f} x), {wall_s:.1f} s in all")


def _measure(command: str, folder: Path) -> tuple[float, float]:
    words = [sys.executable, "-m", "runner", *command.split(), "--cache", str(folder)]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start


if __name__ == "__main__":
    main()
