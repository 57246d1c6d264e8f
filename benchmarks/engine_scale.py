"""One long run: its peak memory, whether time per request stays flat, and what a redraw costs.

    python -m benchmarks.engine_scale [--requests 100000]

The run is a real process with its display on, 64 calls at once and 50 ms a call. This process is the
provider, and times requests as they arrive. The cases take 10 KB each in the temporary folder.
"""

import argparse
import io
import statistics
import tempfile
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from rich.console import Console

from benchmarks.rig import product
from benchmarks.rig.markdown import machine, table
from benchmarks.rig.workload import long_cases, write_cases
from runner.engine.progress import Progress, RowProgress, TaskProgress
from runner.tasks import TASKS
from runner.terminal.live_view import frame
from tests.rigs.loopback import Loopback

_REDRAWS = 200
_ANSWERS = (100, 100_000)
_MODELS = (1, 16)


def _tenths_ms(arrivals: Sequence[float]) -> list[float]:
    edges = [round(tenth * (len(arrivals) - 1) / 10) for tenth in range(11)]
    return [1000 * (arrivals[end] - arrivals[start]) / (end - start) for start, end in pairwise(edges)]


def _long_run(requests: int) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as work, Loopback(latency_s=0.05, keep_bodies=False) as server:
        data = write_cases(Path(work, "cases.jsonl"), long_cases(requests))
        folder = Path(work, "run")
        began = time.monotonic()
        finished, output = product.evaluate(
            data, folder, server.env(), "--concurrency", 64, timeout_s=300 + requests / 10
        )
        store_mb = sum(file.stat().st_size for file in folder.glob("cache/*") if file.is_file()) / 2**20
        arrivals, stats = [seen.time for seen in server.seen], server.stats()
    tenths = _tenths_ms(arrivals)
    before_s = arrivals[0] - began
    after_s = finished.wall_s - before_s - stats["span_s"]
    return [
        ["Requests billed, cases scored", f"{stats['billed']:,}, {output['results'][0]['scored']:,}"],
        ["Mean prompt", f"{4 * stats['input_tokens'] / stats['billed'] / 1000:.1f} KB"],
        ["Peak RSS", f"{finished.peak_mb:.0f} MB"],
        ["Whole process", f"{finished.wall_s:.1f} s ({finished.cpu_s:.1f} s of CPU)"],
        ["Before the first request, after the last reply", f"{before_s:.1f} s, {after_s:.1f} s"],
        ["ms a request, by tenth of the run", ", ".join(f"{each:.2f}" for each in tenths)],
        ["Last tenth to first", f"{tenths[-1] / tenths[0]:.2f}"],
        ["Slowest tenth to fastest", f"{max(tenths) / min(tenths):.2f}"],
        ["Longest gap between requests", f"{max(b - a for a, b in pairwise(arrivals)):.2f} s"],
        ["Store", f"{store_mb:.0f} MB"],
    ]


def _half_done(models: int, answers: int) -> Progress:
    """Progress after `answers` answers from each model, counted one by one as the engine does."""
    rows = []
    for number in range(models):
        row = RowProgress(
            f"openai/model-{number}", {task: TaskProgress(total=answers // 2) for task in TASKS}
        )
        for task in row.tasks.values():
            for _ in range(answers // len(TASKS)):
                task.add((8, 9, 11), 0)
                row.tick()
        rows.append(row)
    return Progress("0123456789", rows)


def _redraw_ms(progress: Progress) -> float:
    console = Console(file=io.StringIO(), force_terminal=True, color_system="256", width=120, height=40)
    began = time.perf_counter()
    console.print(frame(progress, *console.size))
    return 1000 * (time.perf_counter() - began)


def _redraws(models: int) -> list[str]:
    sizes = [_half_done(models, answers) for answers in _ANSWERS]
    rounds = [[_redraw_ms(progress) for progress in sizes] for _ in range(_REDRAWS)]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    return [str(models), f"{small:.2f} ms", f"{large:.2f} ms", f"{large / small:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--requests", type=int, default=100_000)
    requests = parser.parse_args().requests
    if requests < 100:
        parser.error("--requests must be at least 100")
    print(machine(), end="\n\n", flush=True)
    print(table(["Measure", "Value"], _long_run(requests)))
    print(f"\nA redraw of four tasks at 120 by 40, median of {_REDRAWS}:\n")
    header = ["Models", *(f"After {answers:,} answers each" for answers in _ANSWERS), "Ratio"]
    print(table(header, map(_redraws, _MODELS)))


if __name__ == "__main__":
    main()
