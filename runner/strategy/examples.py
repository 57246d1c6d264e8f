"""Training cases as worked examples: for `--shots`, and for fine-tuning."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from runner.cases import Case, Dataset
from runner.cases.case import shuffled
from runner.codes import Vocabulary, load_vocabulary
from runner.errors import InputError
from runner.prompting.record import parts_for
from runner.prompting.templates import Prompts
from runner.store import Store
from runner.strategy.question import Example
from runner.strategy.setup import Setup
from runner.strategy.similar import SimilarCases
from runner.tasks import TASKS, Task


def training_split(dataset: Dataset, needed_by: str) -> Dataset:
    if dataset.train is None or not len(dataset.train):
        raise InputError(
            f"{needed_by} needs a training split, and {dataset.name} has none. "
            "Use a dataset folder with a train.jsonl, such as `--data codiesp`."
        )
    return dataset.train


def draw_examples(dataset: Dataset, task: Task, setup: Setup, seed: int) -> list[Example]:
    """Examples of different patients in a seeded order, with one spare in case the test patient is one."""
    train, shots = training_split(dataset, "--shots"), setup.variant.shots
    chosen: dict[str, str] = {}
    for entry in shuffled((entry for entry in train.entries if task in entry.tasks), seed):
        chosen.setdefault(entry.patient, entry.id)
        if len(chosen) > shots:
            break
    has_spare = len(chosen) > shots
    if not has_spare and len(chosen.keys() - {entry.patient for entry in dataset.entries}) < shots:
        raise InputError(f"--shots {shots}: the training split has too few other patients with {task}.")
    vocabulary = load_vocabulary(task, dataset.folder)
    return [_example(train.get(case_id), vocabulary, setup) for case_id in chosen.values()]


def similar_examples(
    dataset: Dataset, setup: Setup, store: Store, model: str
) -> Callable[[Task, Case], list[Example]]:
    """What gives each case examples of its own."""
    train = training_split(dataset, "--shots")
    similar = SimilarCases(
        train, store, model, setup.variant.shots, lambda case, task: setup.record(case, parts_for(task))
    )

    def examples(task: Task, case: Case) -> list[Example]:
        vocabulary = load_vocabulary(task, dataset.folder)
        return [_example(each, vocabulary, setup) for each in similar.choose(task, case, dataset.checksum)]

    return examples


def training_chats(
    dataset: Dataset, tasks: Sequence[Task] | None = None, prompts_folder: Path | None = None
) -> Iterator[dict[str, Any]]:
    """One `{"messages": [...]}` for each training case and task: the zero-shot prompt, whole, then gold."""
    train, setup = training_split(dataset, "export --training"), Setup(Prompts(prompts_folder))
    vocabularies = [load_vocabulary(task, dataset.folder) for task in tasks or TASKS]
    for case in train:
        for vocabulary in vocabularies:
            if vocabulary.task in case.gold:
                example = _example(case, vocabulary, setup)
                opening = setup.question(case, vocabulary.task, example.record).messages
                yield {"messages": [*opening, {"role": "assistant", "content": example.answer}]}


def _example(case: Case, vocabulary: Vocabulary, setup: Setup) -> Example:
    items = [{"code": code, "name": vocabulary.title(code) or ""} for code in case.gold[vocabulary.task]]
    if setup.variant.answer_format == "json":
        answer = json.dumps({"items": items}, ensure_ascii=False)
    else:
        answer = "\n".join(" - ".join(filter(None, item.values())) for item in items)
    return Example(case.patient, setup.record(case, parts_for(vocabulary.task)), answer)
