"""The tables that can be exported, as flat rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from runner.results.error_analysis import analyse_errors
from runner.results.subgroups import subgroups
from runner.results.summary import Summary, flat_fields
from runner.results.vocabularies import vocabulary_of
from runner.results.walkthrough import judge
from runner.scoring.answers import ScoredAnswer
from runner.scoring.counts import Gold, f1, pooled
from runner.scoring.items import FLAGS
from runner.scoring.label_set import LabelSet, within

FlatRow = dict[str, Any]


def flat_rows(summary: Summary, table: str) -> Iterator[FlatRow]:
    """The rows of one of `TABLES`. If there is a label set or there are corrections, each row names them."""
    named = {task: summary.adjustments(task) for task in (None, *summary.counts)}
    if not any(named[None].values()):
        return TABLES[table](summary)
    return (flat | named[flat.get("task")] for flat in TABLES[table](summary))


def _results(summary: Summary) -> Iterator[FlatRow]:
    return iter(summary.rows())


def _overall(summary: Summary) -> Iterator[FlatRow]:
    return iter(summary.overall_rows())


def _cases(summary: Summary) -> Iterator[FlatRow]:
    depth = summary.depth
    for whose, answer, gold, label_set in _answers(summary):
        counts = _answer(answer, depth, label_set)
        yield {**whose, **counts, "gold": within(label_set, gold), "text": answer.text}


def _items(summary: Summary) -> Iterator[FlatRow]:
    vocabularies = {task: vocabulary_of(task_counts.scope) for task, task_counts in summary.counts.items()}
    for whose, answer, codes, label_set in _answers(summary):
        vocabulary = vocabularies[answer.task]
        gold = Gold(codes, vocabulary, label_set)
        for position, item in enumerate((judge(each, gold, vocabulary) for each in answer.items), 1):
            yield {
                **whose,
                "repeat": answer.repeat,
                "position": position,
                "written": item.written,
                "phrase": item.phrase,
                "codes": [each.code for each in item.codes],
                "titles": [each.title or "" for each in item.codes],
                "verdicts": [each.verdict for each in item.codes],
                "method": item.method,
                "similarity": item.similarity,
                "invented": item.invented,
                "flags": list(item.flags),
            }


def _answers(summary: Summary) -> Iterator[tuple[FlatRow, ScoredAnswer, Sequence[str], LabelSet | None]]:
    """Each answer that the figures count: whose it is, the answer, its gold and any label set."""
    models = {row.label: row.model for row in summary.run.rows}
    for task_counts in summary.counts.values():
        places = task_counts.places
        label_set = task_counts.scope.label_set()
        for page in task_counts.scope.pages():
            gold = dict(page.gold())
            for row_counts in task_counts.rows:
                for answer in page.answers(row_counts.row.label):
                    if (place := places.get(answer.case_id)) is not None and row_counts.scored[place]:
                        whose = {
                            "run": summary.run.id,
                            "model": models[answer.label],
                            "label": answer.label,
                            "task": answer.task,
                            "id": answer.case_id,
                            "patient": task_counts.patients[place],
                        }
                        yield whose, answer, gold[answer.case_id], label_set


def _answer(answer: ScoredAnswer, depth: int, label_set: LabelSet | None) -> FlatRow:
    totals = pooled(answer.counts)
    counts = [*answer.counts, *[[None] * 3] * (depth - len(answer.counts))]
    return {
        "repeat": answer.repeat,
        "outcome": answer.outcome,
        "reprompts": answer.reprompts,
        "truncated": answer.truncated,
        "cut_off": answer.cut_off,
        "micro_f1": f1(*totals),
        "code_f1": f1(*answer.counts[-1]),
        **dict(zip(("tp", "fp", "fn"), totals, strict=True)),
        **{
            f"level_{number}_{name}": count
            for number, level in enumerate(counts, 1)
            for name, count in zip(("tp", "fp", "fn"), level, strict=True)
        },
        "predicted": within(label_set, (code for item in answer.items for code in item.codes)),
        "unmatched": [item.phrase or item.written for item in answer.items if not item.codes],
    }


def _subgroups(summary: Summary) -> Iterator[FlatRow]:
    for task_counts in summary.counts.values():
        for each in subgroups(task_counts):
            yield {"run": summary.run.id, **flat_fields(each.as_json())}


def _pairs(summary: Summary) -> Iterator[FlatRow]:
    return ({"run": summary.run.id, **flat_fields(pair.as_json())} for pair in summary.pairs)


def _errors(summary: Summary) -> Iterator[FlatRow]:
    for task in summary.counts:
        figures = {line.figures.row.label: line.figures for line in summary.results[task]}
        for each in analyse_errors(summary, task):
            flat: FlatRow = {"run": summary.run.id}
            for name, value in asdict(each).items():
                if name == "outcomes":
                    flat |= {f"outcome_{outcome}": count for outcome, count in value.items()}
                elif name == "near_misses":
                    near = dict(enumerate(reversed(value.values()), 1))
                    flat |= {f"near_level_{number}": near.get(number) for number in range(1, summary.depth)}
                elif name == "flagged":
                    flat |= {f"flagged_{flag}": value and value[flag]["items"] for flag in FLAGS}
                elif isinstance(value, list):
                    flat[name] = {entry["name"]: entry["answers"] for entry in value}
                else:
                    flat[name] = value
            yield flat | {"scored": figures[each.label].scored, "patients": figures[each.label].patients}


TABLES: Mapping[str, Callable[[Summary], Iterator[FlatRow]]] = {
    "results": _results,
    "overall": _overall,
    "cases": _cases,
    "items": _items,
    "subgroups": _subgroups,
    "errors": _errors,
    "pairs": _pairs,
}
"""Each table's rows all have the same keys. The summary's store must stay open while they are read."""
PRIVATE_TABLES = ("cases", "items", "subgroups", "errors")
"""Those that are restricted if the data is."""
