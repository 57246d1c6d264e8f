"""How often a line of an answer, labelled by others, reaches an accepted code through parser and matcher.

python -m benchmarks.matching_accuracy [--files gpt4,ciel] [--data DATASET] [--held-out] [--misses]

Only the working half of each file is measured unless --held-out is given, and only its misses are listed.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from runner.build.named import open_data
from runner.codes import Pool, Vocabulary, load_vocabulary
from runner.matching import DEFAULT_EMBEDDING_MODEL, MATCHERS, Matcher
from runner.scoring.scorer import Scorer
from runner.tasks import Task
from tests.rigs.labelled import codes_of, read_labelled, read_lines

FILES: dict[str, Task] = {
    "data-outside/diagnoses-gpt4.csv": "diagnoses",
    "data-outside/diagnoses-ciel.csv": "diagnoses",
    "data-outside/diagnoses-eicu.csv": "diagnoses",
    "data-outside/diagnoses-disease-ontology.csv": "diagnoses",
    "data-outside/procedures-gpt4.csv": "procedures",
    "data-outside/procedures-icd9-titles.csv": "procedures",
    "data-outside/labs-arup.csv": "labs",
    "data-outside/drugs-northwestern.csv": "prescriptions",
    "data-matching/diagnoses.csv": "diagnoses",
    "data-matching/procedures.csv": "procedures",
    "data-matching/labs.csv": "labs",
    "data-matching/drugs.csv": "prescriptions",
    "data-matching/second-half/diagnoses.csv": "diagnoses",
    "data-matching/second-half/procedures.csv": "procedures",
    "data-matching/second-half/bedside.model-labelled.csv": "procedures",
    "data-matching/second-half/labs.csv": "labs",
    "data-matching/second-half/drugs.csv": "prescriptions",
}
# For each line of the table, how many characters of an accepted code must agree.
DEPTHS: dict[Task, dict[str, int | None]] = {
    "diagnoses": {"accepted code": None, "category": 3},
    "procedures": {"accepted code": None},
    "labs": {"accepted code": None},
    "prescriptions": {"level 4": 5},
}


def vocabularies(file: str, shared: Path, dataset: Path | None) -> Iterator[tuple[str, Vocabulary]]:
    task = FILES[file]
    yield "built-in", load_vocabulary(task)
    if task == "labs" and file.startswith("data-matching"):
        with (shared / "data-matching/loinc-names.csv").open(encoding="utf-8-sig", newline="") as names:
            titles = {row[0]: row[1] for row in list(csv.reader(names))[1:]}
        yield "loinc-names.csv", Vocabulary(task, Pool("names only", titles))
    if dataset and task in ("labs", "prescriptions"):
        yield "dataset's", load_vocabulary(task, dataset)


def share(hits: list[bool]) -> str:
    return f"{sum(hits) / len(hits):.1%} ({sum(hits)}/{len(hits)})" if hits else "-"


def measure(file: str, pool: str, scorer: Scorer, options: argparse.Namespace) -> None:
    task, titles = FILES[file], scorer.vocabulary.pool.titles
    rows = [row for row in read_labelled(options.shared / file) if options.held_out or not row.held_out]
    items = dict(zip(rows, read_lines(scorer, [row.phrase for row in rows]), strict=True))
    inside = [row for row in rows if task != "labs" or not titles.keys().isdisjoint(row.accepted)]
    lines = {
        level: {row: row.is_right(task, codes_of(items[row]), depth) for row in inside}
        for level, depth in DEPTHS[task].items()
    }
    wrong = [row for row, hit in next(iter(lines.values())).items() if not hit]
    if "arup" in file:
        outside = {row: bool(codes_of(items[row])) for row in rows if row not in lines["accepted code"]}
        lines["outside the pool, given a code"] = outside
        wrong += [row for row, given in outside.items() if given]
    for level, hits in lines.items():
        halves = [[hit for row, hit in hits.items() if row.held_out == held] for held in (False, True)]
        print(
            f"| {' | '.join([file, pool, level, *map(share, halves), share([*hits.values()])])} |", flush=True
        )
    if options.misses:
        methods = {row: items[row][0].method if items[row] else "no item" for row in inside}
        right = Counter(method for row, method in methods.items() if row not in wrong)
        print(
            "  right by method:",
            {name: f"{right[name]}/{n}" for name, n in Counter(methods.values()).items()},
        )
        for row in (row for row in wrong if not row.held_out):
            got = "; ".join(f"{code} {titles.get(code, '')}" for code in codes_of(items[row])[:3]) or "none"
            wanted = f"{' '.join(row.accepted[:4])} {titles.get(row.accepted[0], '')}"
            print(
                f"  {row.phrase} => {got} ({items[row][0].method if items[row] else 'no item'}), not {wanted}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--files", default="", help="only the files whose paths hold one of these words")
    parser.add_argument("--matcher", choices=MATCHERS, default="clinical")
    parser.add_argument("--embedding-model", default=DEFAULT_EMBEDDING_MODEL)
    parser.add_argument("--data", help="also measure against this dataset's pools")
    parser.add_argument("--held-out", action="store_true", help="measure the held-out halves too")
    parser.add_argument("--misses", action="store_true", help="list the working halves' misses")
    options = parser.parse_args()
    if not (options.shared / "data-outside").is_dir():
        parser.error(f"{options.shared} holds no folder data-outside")
    dataset = open_data(options.data).folder if options.data else None
    print("| File | Pool | Measure | Working half | Held-out half | All |\n" + "| --- " * 6 + "|")
    for file in (file for file in FILES if any(word in file for word in options.files.split(","))):
        for pool, vocabulary in vocabularies(file, options.shared, dataset):
            matcher = Matcher(vocabulary, name=options.matcher, embedding_model=options.embedding_model)
            measure(file, pool, Scorer(vocabulary, matcher), options)


if __name__ == "__main__":
    main()
