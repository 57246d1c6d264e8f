"""Micro F1 of the same decisions in words, in codes and in both, from an answer's text to its score.

python -m benchmarks.notation [--data DEMO] [--tasks labs,prescriptions] [--items]

It also gives the ceiling: the full-code F1 of an answer that names exactly what the hospital recorded.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.build.codiesp import build_codiesp
from runner.build.mimic import build_mimic
from runner.cases import Dataset, load_dataset
from runner.matching import DEFAULT_EMBEDDING_MODEL
from runner.parsing import parse
from runner.scoring.counts import f1
from runner.scoring.scorer import Scorer, load_scorer
from runner.tasks import TASKS, Task, as_task
from tests.rigs.decisions import NOTATIONS, Decisions, counts_of, micro_f1, read_decisions
from tests.rigs.hospital_words import hospital_words


def scorer_of(dataset: Dataset, task: Task) -> Scorer:
    return load_scorer(task, dataset.folder, "clinical", DEFAULT_EMBEDDING_MODEL)


def notation_rows(
    name: str, dataset: Dataset, decisions: Sequence[Decisions], tasks: Sequence[Task]
) -> Iterator[str]:
    overall: dict[str, list[Sequence[int]]] = {notation: [] for notation in NOTATIONS}
    for task in tasks:
        own = [each for each in decisions if each.task == task and task in dataset.get(each.id).gold]
        if own:
            golds = [dataset.get(each.id).gold[task] for each in own]
            cells = []
            for notation in NOTATIONS:
                counts = counts_of(scorer_of(dataset, task), [each.text(notation) for each in own], golds)
                overall[notation] += counts
                cells.append(f"{micro_f1(counts):.3f}")
            yield f"| {name} | {task} | {len(own)} | {' | '.join(cells)} |"
    if all(overall.values()):
        cells = [f"{micro_f1(counts):.3f}" for counts in overall.values()]
        yield f"| {name} | all these | | {' | '.join(cells)} |"


def ceiling_rows(root: Path, dataset: Dataset, tasks: Sequence[Task]) -> Iterator[str]:
    for task in tasks:
        cases = [case for case in dataset if task in case.gold]
        golds = [case.gold[task] for case in cases]
        wordings = {"codes": {case.id: case.gold[task] for case in cases}, **hospital_words(root, task)}
        for wording, lines in wordings.items():
            texts = ["\n".join(f"- {line}" for line in lines[case.id]) for case in cases]
            yield f"| {task} | {wording} | {f1(*counts_of(scorer_of(dataset, task), texts, golds)[-1]):.3f} |"


def print_items(dataset: Dataset, decisions: Sequence[Decisions]) -> None:
    for each in decisions:
        gold = dataset.get(each.id).gold.get(as_task(each.task), ())
        scorer = scorer_of(dataset, as_task(each.task))
        for item in scorer.score(parse(each.text("words (code)"), as_task(each.task)).items, gold).items:
            if item.by_code is None or set(item.by_words or ()) != {
                code[:5] if each.task == "prescriptions" else code for code in item.by_code
            }:
                print(f"{each.task}: {item.phrase} => {item.by_words}; {item.written} => {item.by_code}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--data", type=Path, help="a build of the demo, instead of a new one")
    parser.add_argument("--tasks", default=",".join(TASKS))
    parser.add_argument("--items", action="store_true", help="where words and code differ, on even lines")
    options = parser.parse_args()
    tasks, data = list(map(as_task, options.tasks.split(","))), options.shared / "data"
    decisions = read_decisions(options.shared / "data-outside/decisions.model-written.jsonl")
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"mimic-demo": options.data or Path(scratch, "demo"), "codiesp": Path(scratch, "codiesp")}
        if not options.data:
            build_mimic(data / "mimic-iv-demo", folders["mimic-demo"], vocab=data / "vocab")
        build_codiesp(data / "codiesp", folders["codiesp"])
        datasets = {name: load_dataset(folder) for name, folder in folders.items()}
        print(f"| Data | Task | Cases | {' | '.join(NOTATIONS)} |\n" + "| --- " * (3 + len(NOTATIONS)) + "|")
        for name, dataset in datasets.items():
            for row in notation_rows(name, dataset, [each for each in decisions if each.data == name], tasks):
                print(row, flush=True)
        print("\n| Task | The hospital's record, as | Full-code F1 |\n| --- | --- | --- |")
        for row in ceiling_rows(data / "mimic-iv-demo", datasets["mimic-demo"], tasks):
            print(row, flush=True)
        for name, dataset in datasets.items() if options.items else ():
            print_items(
                dataset, [each for each in decisions[1::2] if each.data == name and each.task in tasks]
            )


if __name__ == "__main__":
    main()
