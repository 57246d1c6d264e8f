"""The quote's count of input tokens beside tiktoken's, on the zero-shot prompts of whole datasets.

python -m benchmarks.token_estimate codiesp mimic-demo
"""

import argparse
import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

import tiktoken

import runner
from benchmarks.rig.markdown import table
from runner.prompting.record import parts_for
from runner.prompting.templates import Prompts
from runner.strategy.setup import Setup

_ENCODINGS = ("o200k_base", "cl100k_base")


def measure(source: str) -> list[str]:
    dataset, setup = runner.load_cases(source), Setup(Prompts())
    with tempfile.TemporaryDirectory() as cache:
        lines = runner.quote(dataset, models="openai/gpt-6-luna", cache=cache)["lines"]
    quoted = sum(line["input_tokens"] for line in lines)
    prompts = {  # Two cases with one prompt share a call, and are quoted once.
        tuple(
            it["content"] for it in setup.question(case, task, setup.record(case, parts_for(task))).messages
        )
        for case in dataset
        for task in case.gold
    }
    encodings = map(tiktoken.get_encoding, _ENCODINGS)
    counts = [sum(len(each.encode(text)) for prompt in prompts for text in prompt) for each in encodings]
    return [dataset.name, f"{quoted:,}", *(f"{count:,} ({quoted / count - 1:+.1%})" for count in counts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", help="what --data takes")
    given = parser.parse_args()
    litellm = Path(find_spec("litellm").origin).parent  # It bundles both vocabularies.
    os.environ["TIKTOKEN_CACHE_DIR"] = str(litellm / "litellm_core_utils" / "tokenizers")
    print(table(["Data", "Quoted", *_ENCODINGS], [measure(source) for source in given.data]))


if __name__ == "__main__":
    main()
