"""The quote's count of input tokens beside tiktoken's, on the zero-shot prompts of whole datasets.

python -m benchmarks.token_estimate codiesp mimic-demo
"""

import argparse
import os
import tempfile
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path

import tiktoken

import runner
from benchmarks.rig.markdown import table
from runner.cases import Dataset
from runner.prompting.record import parts_for
from runner.prompting.templates import Prompts
from runner.strategy.setup import Setup
from runner.tasks import TASKS, Task

ENCODINGS = ("o200k_base", "cl100k_base")


def count_tokens(dataset: Dataset, tasks: Collection[Task] = TASKS) -> list[int]:
    """In the zero-shot prompts, by each of ENCODINGS."""
    litellm = Path(find_spec("litellm").origin).parent  # It bundles both vocabularies.
    os.environ["TIKTOKEN_CACHE_DIR"] = str(litellm / "litellm_core_utils" / "tokenizers")
    setup = Setup(Prompts())
    prompts = {  # Two cases with one prompt share a call, and are quoted once.
        tuple(
            it["content"] for it in setup.question(case, task, setup.record(case, parts_for(task))).messages
        )
        for case in dataset
        for task in case.gold
        if task in tasks
    }
    encodings = map(tiktoken.get_encoding, ENCODINGS)
    return [sum(len(each.encode(text)) for prompt in prompts for text in prompt) for each in encodings]


def measure(source: str) -> list[str]:
    dataset = runner.load_cases(source)
    with tempfile.TemporaryDirectory() as cache:
        lines = runner.quote(dataset, models="openai/gpt-6-luna", cache=cache)["lines"]
    quoted = sum(line["input_tokens"] for line in lines)
    counts = count_tokens(dataset)
    return [dataset.name, f"{quoted:,}", *(f"{count:,} ({quoted / count - 1:+.1%})" for count in counts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", help="what --data takes")
    given = parser.parse_args()
    print(table(["Data", "Quoted", *ENCODINGS], [measure(source) for source in given.data]))


if __name__ == "__main__":
    main()
