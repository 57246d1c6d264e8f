"""A model's decisions on real cases, scored, as the measure of how much cases vary."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.build.codiesp import build_codiesp
from runner.build.mimic import build_mimic
from runner.cases import Dataset, load_dataset
from runner.matching import DEFAULT_EMBEDDING_MODEL
from runner.scoring.counts import pooled
from runner.scoring.scorer import load_scorer
from runner.tasks import TASKS, Task
from tests.rigs.decisions import counts_of, read_decisions

Counts = list[tuple[int, int, int]]


def options(description: str | None, *, trials: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--trials", type=int, default=trials)
    parser.add_argument("--cases", type=int, default=1000, help="in each task's test set")
    parser.add_argument("--precision", type=float, default=0.02)
    return parser.parse_args()


@contextmanager
def built(shared: Path) -> Iterator[dict[str, Dataset]]:
    data = shared / "data"
    with tempfile.TemporaryDirectory() as work:
        build_mimic(data / "mimic-iv-demo", Path(work, "mimic-demo"), vocab=data / "vocab")
        build_codiesp(data / "codiesp", Path(work, "codiesp"))
        yield {name: load_dataset(Path(work, name)) for name in ("mimic-demo", "codiesp")}


def scored_decisions(shared: Path, datasets: dict[str, Dataset]) -> dict[tuple[str, Task], Counts]:
    """By data and task, each case's counts over all levels, for answers with both words and codes."""
    decisions = read_decisions(shared / "data-outside/decisions.model-written.jsonl")
    measured: dict[tuple[str, Task], Counts] = {}
    for name, dataset in datasets.items():
        for task in TASKS:
            own = [it for it in decisions if (it.data, it.task) == (name, task)]
            if own := [it for it in own if task in dataset.get(it.id).gold]:
                scorer = load_scorer(task, dataset.folder, "clinical", DEFAULT_EMBEDDING_MODEL)
                measured[name, task] = [
                    pooled(counts_of(scorer, [it.text("words (code)")], [dataset.get(it.id).gold[task]]))
                    for it in own
                ]
    return measured
