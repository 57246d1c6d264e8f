"""Have a model choose among the candidates for doubtful phrases.

Each phrase is a case, and the review is a run over those cases with prompts of its own. So it has a run's
quote, cache, budget, limits and privacy guard. Its id keeps it out of every list of runs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from runner.cases import Dataset
from runner.digest import digest
from runner.engine.run import Ending
from runner.engine.run_file import read_settings
from runner.engine.settings import Settings
from runner.errors import InputError
from runner.folders import shipped
from runner.review.phrases import SheetRow, Titled
from runner.scoring.answers import ScoredAnswer
from runner.store import Store
from runner.store.records import Run
from runner.store.results import scopes
from runner.store.runs import review_checksum
from runner.tasks import Task

# A case belongs to the tasks for which it has gold. No score against these is ever shown.
_ANY_CODE: dict[Task, str] = {
    "diagnoses": "R69",
    "procedures": "0DTJ4ZZ",
    "labs": "2160-0",
    "prescriptions": "V03AX",
}


def rows_to_ask(rows: Sequence[SheetRow], limit: int | None) -> list[SheetRow]:
    return [row for row in rows if row.is_doubtful and (row.ours or row.candidates)][:limit]


def review_settings(model: str, options: Mapping[str, Any]) -> Settings:
    """`options` are flags of `run`."""
    own = {"models": model, "prompts": shipped("prompts") / "review", "reprompts": 0}
    settings = read_settings({**options, **own})
    if len(settings.models) != 1 or settings.models[0].startswith("baseline/"):
        raise InputError("--with takes one model, such as openai/gpt-6-luna. A baseline cannot review.")
    return settings.for_review()


def review_cases(run: Run, rows: Sequence[SheetRow]) -> Dataset:
    cases = (
        {
            "id": _case_id(row),
            "note": _question(row),
            "gold": {row.task: [_ANY_CODE[row.task]]},
            "restricted": run.restricted,
        }
        for row in rows
    )
    dataset = Dataset.from_cases(cases, name=f"doubtful phrases of run {run.id}")
    # The review keeps its id, and so what it has spent of its budget, as rows are filled in.
    dataset.checksum = review_checksum(run.id)
    return dataset


def filled_in(rows: Sequence[SheetRow], store: Store, ending: Ending) -> tuple[list[SheetRow], int]:
    """The rows with the model's choices, and how many replies made no choice among the candidates."""
    answers = {
        answer.case_id: answer
        for scope in scopes(store, ending.plan.run, ending.invocation)
        for label in scope.labels
        for answer in scope.answers(label)
    }
    filled, unusable = [], 0
    for row in rows:
        answer = answers.get(_case_id(row)) if row.is_doubtful else None
        chosen = _chosen(answer, {**row.ours, **row.candidates}) if answer else None
        unusable += answer is not None and chosen is None
        filled.append(row if chosen is None else replace(row, corrected=chosen, model_labelled=True))
    return filled, unusable


def _chosen(answer: ScoredAnswer, offered: Titled) -> Titled | None:
    if answer.cut_off or answer.outcome not in ("list", "none"):
        return None
    written = [item.written or "" for item in answer.items]
    if not all(code in offered for code in written) or (answer.outcome == "list" and not written):
        return None
    return {code: offered[code] for code in written}


def _question(row: SheetRow) -> str:
    """The candidates are in the order of their codes, so that our own match does not stand out."""
    lines = (f"{code} {title}" for code, title in sorted({**row.ours, **row.candidates}.items()))
    return "\n".join([f"Phrase: {' '.join(row.phrase.split())}", "", "Candidates:", *lines])


def _case_id(row: SheetRow) -> str:
    return "phrase-" + digest([row.task, _question(row)])[:16]
