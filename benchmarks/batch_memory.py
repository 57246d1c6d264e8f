"""Peak memory of `--batch`, for prompts of about 10 KB that are answered in codes.

    python -m benchmarks.batch_memory [--sizes 20000,200000]

Each size is run as one model on one task, and as five models on four tasks. Each run is one process with an
empty store. The stand-in provider is another, and its jobs last until about a whole wave is waiting.
200,000 prompts need 5 GB of disk.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.rig import product
from benchmarks.rig.markdown import machine, table
from benchmarks.rig.provider import provider
from benchmarks.rig.workload import four_task_cases, long_cases, write_cases
from runner.tasks import TASKS

_WAVE, _SUBMITTED_PER_S = 20_000, 300
_PROVIDERS = ("openai", "azure", "anthropic", "gemini")
_MODELS = (
    f"openai/{product.MODEL}",
    "openai/gpt-4o-mini",
    "azure/gpt-6-luna",
    "anthropic/claude-haiku-5-5",
    "gemini/gemini-3.5-flash-lite",
)


def measure(size: int, *, several: bool) -> list[str]:
    models, tasks = (len(_MODELS), len(TASKS)) if several else (1, 1)
    count = size // (models * tasks)
    flags = ["--models", ",".join(_MODELS)] if several else []
    delay = f"--batch-delay-s={min(size, models * _WAVE) / _SUBMITTED_PER_S}"
    with tempfile.TemporaryDirectory() as work, provider(delay) as server:
        data = write_cases(Path(work, "cases.jsonl"), (four_task_cases if several else long_cases)(count))
        env = server.env_of(*_PROVIDERS)
        finished, output = product.evaluate(data, Path(work, "run"), env, "--batch", *flags, timeout_s=7200)
        stats = server.stats()
    prompts = count * models * tasks
    if not sum(result["scored"] for result in output["results"]) == stats["billed"] == prompts:
        raise SystemExit(f"{stats['billed']:,} replies were bought for {prompts:,} prompts.")
    shape = f"{count:,} × {tasks} × {models}"
    return [
        f"{prompts:,}",
        shape,
        f"{finished.peak_mb:.0f} MB",
        f"{stats['jobs']:,}",
        f"{finished.cpu_s:.0f} s",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", default="20000,200000", help="numbers of prompts")
    sizes = list(map(int, parser.parse_args().sizes.split(",")))
    print(machine(), end="\n\n")
    rows = (measure(size, several=several) for several in (False, True) for size in sizes)
    print(table(["Prompts", "Cases × tasks × models", "Peak memory", "Jobs", "CPU"], rows))


if __name__ == "__main__":
    main()
