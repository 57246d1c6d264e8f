"""Time the report, and take its peak memory, on a simulated run.

    python -m benchmarks.report_speed [--models 16] [--cases 1000] [--keep DIR]

The store is filled first, with four tasks and about 20 items an answer. The report is then made by the
command, in a process of its own. For scale, the same run also times reading the answers' items once.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from runner.store import Store
from runner.tasks import TASKS
from tests.rigs.simulated_run import fill_store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", type=int, default=16)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the store and the report")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        with Store(folder) as store:
            run = fill_store(store, models=given.models, cases=given.cases)
            start = time.process_time()
            query = "select items from answers where run = ?"
            items = sum(len(json.loads(text)) for (text,) in store.rows(query, [run.id]))
            reading_s = time.process_time() - start
        out = folder / "report.html"
        command = [sys.executable, "-m", "runner", "report", "--cache", str(folder), "--out", str(out)]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        report_s = time.perf_counter() - start
        if status:
            sys.exit("The report failed.")
        cpu_s = usage.ru_utime + usage.ru_stime
        print(f"{given.models} models x {len(TASKS)} tasks x {given.cases:,} cases, {items:,} items")
        print(f"report       {report_s:.1f} s ({cpu_s:.1f} s of CPU)")
        print(f"             {cpu_s / reading_s:.1f} times the CPU of reading the items once")
        print(f"peak memory  {usage.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB")
        print(f"file         {out.stat().st_size / 2**20:.1f} MB")


if __name__ == "__main__":
    main()
