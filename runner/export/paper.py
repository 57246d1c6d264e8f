"""The results in the layout of the CliBench paper: precision, recall and F1 by level, then the mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.results.standings import Standing
from runner.results.summary import Summary
from runner.scoring.bootstrap import Estimate
from runner.tasks import Task


@dataclass(frozen=True)
class Layout:
    """A table for a document. Its text is not yet escaped."""

    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    spans: Sequence[str] = ()
    """Headings over each three columns that follow the text columns."""
    bold: frozenset[tuple[int, int]] = frozenset()
    """(row, column) of the best figures."""


def paper_layouts(summary: Summary) -> Iterator[Layout]:
    """A table for each task and, given several, one over all of them."""
    for task in summary.results:
        yield _by_level(summary, task)
    if len(summary.results) > 1 and summary.overall:
        yield overall_layout(summary)


def overall_layout(summary: Summary) -> Layout:
    rows = [
        [
            _name(line), line.place, _with_interval(line.figures.micro_f1),
            _percent(line.figures.code_f1.value), _percent(line.figures.mean_f1.value),
        ]
        for line in summary.overall
    ]  # fmt: skip
    caption = (
        f"All tasks on {summary.run.data_name}, in percent. A range of ranks spans models that cannot be "
        f"told apart. {summary.run.notice or ''}"
    )
    return Layout(caption, ["Model", "Rank", "Micro F1 (95% interval)", "Full-code F1", "Mean F1"], rows)


def _by_level(summary: Summary, task: Task) -> Layout:
    lines, task_counts, scorer = summary.results[task], summary.counts[task], summary.invocation.scorers[task]
    figures = [
        [
            *(
                value
                for level in line.figures.levels
                for value in (level.precision, level.recall, level.f1.value)
            ),
            line.figures.mean_f1.value,
        ]
        for line in lines
    ]
    bold = {
        (row, column)
        for column, values in enumerate(zip(*figures, strict=True), 1)
        for row, value in enumerate(values)
        if value and len(lines) > 1 and value == max(each or 0 for each in values)
    }
    drawn = f" of {task_counts.drawn:,}" if task_counts.selected < task_counts.drawn else ""
    caption = (
        f"{task.capitalize()} on {summary.run.data_name} ({task_counts.cases:,}{drawn} cases; "
        f"{scorer.get('tree')}; {scorer.get('matcher')} matcher): precision, recall and F1 by level, "
        f"and the mean F1, in percent. Not comparable with the CliBench paper's figures. "
        f"{summary.run.notice or ''}"
    )
    return Layout(
        caption,
        ["Model", *["P", "R", "F1"] * len(task_counts.levels), "Mean F1"],
        [[_name(line), *map(_percent, values)] for line, values in zip(lines, figures, strict=True)],
        spans=[level.capitalize() for level in task_counts.levels],
        bold=frozenset(bold),
    )


def _name(line: Standing) -> str:
    figures = line.figures
    coverage = f" ({figures.scored:,} of {figures.cases:,} cases)" if figures.scored < figures.cases else ""
    return figures.row.label + coverage


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.2f}"


def _with_interval(found: Estimate) -> str:
    interval = f" ({_percent(found.ci[0])} to {_percent(found.ci[1])})" if found.ci else ""
    return _percent(found.value) + interval
