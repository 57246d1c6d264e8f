"""Say how many cases and patients a table's figures rest on."""

from collections.abc import Collection, Sequence

from runner.results.standings import Standing
from runner.results.summary import Summary
from runner.tasks import Task
from runner.text import counted


def size_of(summary: Summary, task: Task | None) -> str:
    """Such as `40 of 123 cases scored, from 31 patients`. A `task` of None is all tasks.

    Where rows differ, it gives the least and the most of those that have a score.
    """
    lines = summary.results[task] if task else summary.overall
    counts = [summary.counts[task]] if task else list(summary.counts.values())
    scored = f"scored, summed over {len(counts)} tasks" if len(counts) > 1 else "scored"
    size = _size(lines, sum(each.cases for each in counts), scored)
    drawn = sum(each.drawn for each in counts)
    stopped = any(each.selected < each.drawn for each in counts)
    return f"{size} (stopped early, of {drawn:,} drawn)" if stopped else size


def counted_range(numbers: Collection[int], noun: str) -> str:
    """`1 case`, `2 cases`, or `2 to 5 cases`."""
    return f"{_span(numbers)} {noun}{'s' * (max(numbers) != 1)}"


def _size(lines: Sequence[Standing], selected: int, scored: str) -> str:
    figures = [line.figures for line in lines if line.figures.scored]
    if not figures:
        return f"0 of {counted(selected, 'case')} {scored}"
    cases, patients = [each.scored for each in figures], [each.patients for each in figures]
    part = f"{_span(cases)} of " if min(cases) < selected else ""
    return f"{part}{counted(selected, 'case')} {scored}, from {counted_range(patients, 'patient')}"


def _span(numbers: Collection[int]) -> str:
    return " to ".join(f"{number:,}" for number in sorted({min(numbers), max(numbers)}))
