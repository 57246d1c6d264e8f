"""The cases behind `--cases`, as JSON values for the case browser."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runner.results.summary import Summary
from runner.results.vocabularies import vocabulary_of
from runner.results.walkthrough import JudgedCode, RecordFinder, Walkthrough, walkthroughs

MOST_ANSWERS = 10_000
"""Unless the user asks for more. Beyond it, a file takes a browser long to open."""


def cases_per_task(summary: Summary) -> int:
    rows = sum(len(task_counts.rows) for task_counts in summary.counts.values())
    return max(1, MOST_ANSWERS // max(1, rows * summary.run.repeats))


def browser_content(summary: Summary, names: Mapping[str, str], limit: int) -> dict[str, Any]:
    """The first `limit` cases of each task. Each distinct text is given once, and then by its place."""
    index = {label: place for place, label in enumerate(names)}
    texts: dict[str | None, int] = {}

    def text(value: str | None) -> int:
        return texts.setdefault(value or "", len(texts))

    def code(each: JudgedCode) -> list[int]:
        return [text(each.code), text(each.title), text(each.verdict)]

    def answer(each: Walkthrough) -> dict[str, Any]:
        return {
            "row": index[each.label],
            "repeat": each.repeat,
            "outcome": each.outcome,
            "f1": round(each.micro_f1, 4),
            "steps": [[text(step.role), text(step.text)] for step in each.steps],
            "items": [
                [
                    text(" ".join(filter(None, (item.written, item.phrase)))),
                    text(item.method + item.remark),
                    list(map(code, item.codes)),
                ]
                for item in each.items
            ],
            "gold": list(map(code, each.gold)),
        }

    cases, records = [], RecordFinder(next(iter(summary.counts.values())).scope)
    for task, task_counts in summary.counts.items():
        scope = replace(task_counts.scope, span=(0, limit))
        answers: dict[str, list[Any]] = {case_id: [] for case_id in scope.selected()}
        labels = [label for label in names if label in scope.labels]
        for each in walkthroughs(scope, vocabulary_of(scope), labels, records):
            answers[each.case_id].append(answer(each))
        cases += [{"id": case_id, "task": task, "answers": own} for case_id, own in answers.items() if own]
    return {"texts": list(texts), "cases": cases}
