"""Peak memory of `--batch`, for prompts of about 10 KB.

    python -m benchmarks.batch_memory [--sizes 20000,200000]

Each size is one process with an empty store. The stand-in provider is another. 200,000 need 5 GB of disk.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.rig import product
from benchmarks.rig.markdown import machine, table
from benchmarks.rig.provider import provider
from benchmarks.rig.workload import long_cases, write_cases


def measure(size: int) -> list[str]:
    with tempfile.TemporaryDirectory() as work, provider() as server:
        data = write_cases(Path(work, "cases.jsonl"), long_cases(size))
        finished, output = product.evaluate(data, Path(work, "run"), server.env, "--batch", timeout_s=7200)
        stats = server.stats()
    if not output["results"][0]["scored"] == stats["billed"] == size:
        raise SystemExit(f"{stats['billed']:,} replies were bought for {size:,} prompts.")
    return [f"{size:,}", f"{finished.peak_mb:.0f} MB", f"{stats['jobs']:,}", f"{finished.cpu_s:.0f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", default="20000,200000", help="numbers of prompts")
    sizes = map(int, parser.parse_args().sizes.split(","))
    print(machine(), end="\n\n")
    print(table(["Prompts", "Peak memory", "Jobs", "CPU"], map(measure, sizes)))


if __name__ == "__main__":
    main()
