"""The share of answers that are parsed exactly, by task and by shape.

python -m benchmarks.parsing_accuracy [--data FOLDER] [--set NAME] [--misses] [--speed]
"""

import argparse
import hashlib
import json
import timeit
import tomllib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from runner.parsing import Item, Parsed, parse
from runner.parsing.flat import only_item
from runner.parsing.reader import read_in_full
from runner.tasks import Task, as_task

OWN_ANSWERS = Path(__file__).parent.parent / "tests" / "parsing" / "answers"


@dataclass(frozen=True)
class Labelled:
    group: str
    task: Task
    shape: str
    text: str
    expected: Parsed
    known_miss: bool = False


def reference_answers(folder: Path) -> list[Labelled]:
    """The reference file, in two halves."""
    return _json_lines(folder / "answers.model-labelled.jsonl", "reference", halved=True)


def own_answers() -> list[Labelled]:
    """The project's four tables. No rule is fitted to the held-out one."""
    return [
        *_json_lines(OWN_ANSWERS / "held-out.model-labelled.jsonl", "held-out"),
        *_json_lines(OWN_ANSWERS / "mixed.model-labelled.jsonl", "mixed"),
        *_json_lines(OWN_ANSWERS / "hard.model-labelled.jsonl", "hard"),
        *_shapes(OWN_ANSWERS / "shapes.model-labelled.toml"),
    ]


def _json_lines(path: Path, name: str, *, halved: bool = False) -> list[Labelled]:
    """Answers in the reference format. If `halved`, a hash of its id puts an answer in one half."""
    answers = []
    for line in path.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        half = "held-out" if hashlib.sha256(row["id"].encode()).digest()[0] % 2 else "development"
        expected = Parsed(row["outcome"], tuple(Item(item["code"], item["phrase"]) for item in row["items"]))
        group = f"{name}, {half}" if halved else name
        task = as_task(row["task"])
        answers.append(
            Labelled(group, task, row["shape"], row["text"], expected, row.get("known_miss", False))
        )
    return answers


def _shapes(path: Path) -> list[Labelled]:
    """A label is an outcome, or a list of "CODE=phrase", "CODE=" and "phrase"."""
    answers = []
    for task, rows in tomllib.loads(path.read_text(encoding="utf-8")).items():
        for shape, text, label in rows:
            expected = Parsed("list", tuple(map(_item, label))) if isinstance(label, list) else Parsed(label)
            answers.append(Labelled("shapes", as_task(task), shape, text, expected))
    return answers


def _item(label: str) -> Item:
    code, _, phrase = label.rpartition("=")
    return Item(code or None, phrase or None)


def is_exact(found: Parsed, expected: Parsed) -> bool:
    """The right outcome and every item in order, with no extras. One phrase must contain the other."""
    if found.outcome != expected.outcome or len(found.items) != len(expected.items):
        return False
    return all(map(_agrees, found.items, expected.items))


def _agrees(found: Item, expected: Item) -> bool:
    ours, theirs = (found.phrase or "").lower(), (expected.phrase or "").lower()
    return found.code == expected.code and (not theirs or (bool(ours) and (ours in theirs or theirs in ours)))


def _table(title: str, results: list[tuple[Labelled, bool]], key: Callable[[Labelled], str]) -> None:
    groups = defaultdict(list)
    for answer, exact in results:
        groups[key(answer)].append(exact)
    print(f"\n{title}")
    for name, marks in sorted(groups.items()):
        print(f"  {name:<28}{sum(marks):>4} of {len(marks):<4}{sum(marks) / len(marks):>7.1%}")


def _parse_anew(text: str, task: Task) -> Parsed:
    only_item.cache_clear()
    return parse(text, task)


def _speed() -> None:
    codes = [f"I{20 + number}.{number % 10}" for number in range(20)]
    titles = [
        "Essential (primary) hypertension",
        "Heart failure, unspecified",
        "Type 2 diabetes with neuropathy",
    ]
    answers = {
        "bare codes": "\n".join(codes),
        "code - title": "\n".join(f"{code} - {titles[n % 3]}" for n, code in enumerate(codes)),
        "phrases": "\n".join(f"{titles[n % 3]} {'ABCDEFGHJK'[n // 3]}" for n in range(20)),
        "Markdown": "\n".join(
            f"{n}. **{titles[n % 3]}** ({code}): on the list" for n, code in enumerate(codes)
        ),
    }
    print("\nMilliseconds for a 20-line answer (read before, new, without the shortcuts)")
    for name, text in answers.items():
        ms = [
            min(timeit.repeat(partial(read, text, "diagnoses"), number=5, repeat=40)) * 200
            for read in (parse, _parse_anew, read_in_full)
        ]
        print(f"  {name:<28}{ms[0]:>7.3f}{ms[1]:>8.3f}{ms[2]:>8.3f}")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--data", type=Path, default=Path("../shared/data-matching"))
    options.add_argument("--set", default="", help="break down only the sets whose name begins so")
    options.add_argument("--misses", action="store_true", help="show each answer that is read wrongly")
    options.add_argument("--speed", action="store_true", help="also time four 20-line answers")
    arguments = options.parse_args()
    answers = own_answers()
    if arguments.data.is_dir():
        answers += reference_answers(arguments.data)
    else:
        print(f"{arguments.data} is missing, so only the project's own answers are measured.")
    results = [(answer, is_exact(parse(answer.text, answer.task), answer.expected)) for answer in answers]
    _table("By set", results, lambda answer: answer.group)
    chosen = [(answer, exact) for answer, exact in results if answer.group.startswith(arguments.set)]
    _table("By task", chosen, lambda answer: answer.task)
    _table("By shape", chosen, lambda answer: answer.shape)
    for answer, exact in chosen:
        if arguments.misses and not exact:
            print(f"\n{answer.text}\nexpected {answer.expected}\nfound    {parse(answer.text, answer.task)}")
    if arguments.speed:
        _speed()


if __name__ == "__main__":
    main()
