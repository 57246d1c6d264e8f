"""Give scorers a label set and corrections, and say in words what figures were adjusted by."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from runner.cases import Dataset
from runner.results.correction_files import read_corrections
from runner.results.label_files import read_labels
from runner.scoring.scorer import Scorer
from runner.store.records import Reference
from runner.tasks import Task
from runner.text import counted

NONE = Path("none")
"""Given for a file, it drops what a run was scored with."""

Labels = Path | Sequence[str]
Descriptions = Mapping[Task, Mapping[str, Any]]

_NOUNS = {"labels": "label set", "corrections": "corrections"}


def adjust(
    scorers: Mapping[Task, Scorer], labels: Labels | None, corrections: Path | None, dataset: Dataset | None
) -> dict[Task, Scorer]:
    """The scorers with these labels and corrections. None keeps their own. Raises InputError."""
    vocabularies = {task: scorer.vocabulary for task, scorer in scorers.items()}
    sets = {} if labels is None or labels == NONE else read_labels(labels, vocabularies, dataset)
    sheets = {} if corrections is None or corrections == NONE else read_corrections(corrections, vocabularies)
    return {
        task: scorer.adjusted(
            scorer.labels if labels is None else sets.get(task),
            scorer.corrections if corrections is None else sheets.get(task),
        )
        for task, scorer in scorers.items()
    }


def adjustment_notes(task: Task, scorers: Descriptions) -> Iterator[str]:
    """What a reader of one task's figures must know."""
    scorer = scorers[task]
    if "labels" in scorer:
        labels = counted(len(scorer["label_codes"]), "label")
        yield (
            f"{task.capitalize()} are scored within {labels} (label set {scorer['labels']}): "
            "other codes, and items that match nothing, count on neither side."
        )
    elif any("labels" in other for other in scorers.values()):
        yield f"The label set has no code for {task}, which are scored whole."
    if "corrections" in scorer:
        marked = f", {len(scorer['model_labelled']):,} model-labelled" * bool(scorer["model_labelled"])
        phrases = counted(len(scorer["corrected_codes"]), "corrected phrase")
        yield f"{task.capitalize()} are scored with {phrases}{marked} (corrections {scorer['corrections']})."


def adjustment_fields(scorers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The JSON and export fields of a figure over these scorers' tasks."""

    def checksum(part: str) -> str | None:
        return ", ".join(dict.fromkeys(each[part] for each in scorers if part in each)) or None

    return {
        "label_set": checksum("labels"),
        "label_set_size": sum(len(each.get("label_codes", ())) for each in scorers) or None,
        "corrections": checksum("corrections"),
        "corrections_model_labelled": sum(len(each.get("model_labelled", ())) for each in scorers),
    }


def dropped_notes(before: Descriptions, now: Descriptions) -> Iterator[str]:
    """For a command that leaves out what its run was last scored with."""
    for part, noun in _NOUNS.items():
        had = next((each[part] for each in before.values() if part in each), None)
        if had and not any(part in each for each in now.values()):
            yield f"This run was last scored with {noun} {had}, and now is not. To keep that, add --{part}."


def table_notes(scorers: Descriptions, references: Sequence[Reference]) -> Iterator[str]:
    """For each run or result that has other labels or corrections alone than it has in a table."""
    for part, noun in _NOUNS.items():
        differing: dict[tuple[str | None, str | None], dict[str, None]] = {}
        for each in references:
            for task, own in each.invocation.scorers.items():
                if task in scorers and own.get(part) != scorers[task].get(part):
                    differing.setdefault((own.get(part), scorers[task].get(part)), {})[each.id] = None
        for checksums, ids in differing.items():
            alone, here = (f"{noun} {checksum}" if checksum else f"no {noun}" for checksum in checksums)
            yield (
                f"Shown alone, {', '.join(ids)} {'has' if len(ids) == 1 else 'have'} {alone}. Here every row "
                f"has {here}, as the run last worked on does. `score RUN --{part} FILE` changes that."
            )
