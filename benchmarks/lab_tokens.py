"""The input tokens of the demo's diagnoses task, with lab results as sentences and compact.

python -m benchmarks.lab_tokens [SHARED]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.rig.markdown import table
from benchmarks.token_estimate import ENCODINGS, count_tokens
from runner.build.mimic import build_mimic
from runner.cases import load_dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    data, counts = parser.parse_args().shared / "data", []
    with tempfile.TemporaryDirectory() as work:
        for form in ("sentences", "compact"):
            build_mimic(data / "mimic-iv-demo", Path(work, form), vocab=data / "vocab", labs=form)
            counts.append(count_tokens(load_dataset(Path(work, form)), ["diagnoses"]))
    rows = [
        [name, f"{long:,}", f"{short:,}", f"{short / long:.2f}"]
        for name, long, short in zip(ENCODINGS, *counts, strict=True)
    ]
    print(table(["Tokenizer", "Sentences", "Compact", "Ratio"], rows))


if __name__ == "__main__":
    main()
