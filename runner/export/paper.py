"""The results in the layout of the CliBench paper: precision, recall and F1 by level, then the mean."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from runner.results.origins import citation
from runner.results.sizes import size_of
from runner.results.standings import Standing
from runner.results.summary import Summary
from runner.scoring.bootstrap import NO_INTERVAL, Estimate
from runner.tasks import Task
from runner.text import counted


@dataclass(frozen=True)
class PageTable:
    """A table for a document. Its text is not yet escaped."""

    name: str
    """What tells it from the other tables of the same data."""
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    spans: Sequence[str] = ()
    """Headings over each three columns that follow the text columns."""
    bold: frozenset[tuple[int, int]] = frozenset()
    """(row, column) of the best figures."""


def paper_tables(summary: Summary, names: Mapping[str, str]) -> Iterator[PageTable]:
    """A table for each task and, given several, one over all of them. `names` is by label."""
    for task in summary.results:
        yield _by_level(summary, task, names)
    if len(summary.results) > 1 and summary.overall:
        yield overall_table(summary, names)


def overall_table(summary: Summary, names: Mapping[str, str]) -> PageTable:
    rows = [
        [
            _name(line, names), line.place, _with_interval(line.figures.micro_f1),
            _percent(line.figures.code_f1.value), _percent(line.figures.mean_f1.value),
        ]
        for line in summary.overall
    ]  # fmt: skip
    notes = ["A range of ranks spans models that cannot be told apart."]
    if any(line.equal_to for line in summary.overall):
        notes.append("An exact tie is marked =.")
    if not all(line.figures.micro_f1.ci for line in summary.overall):
        notes.append(NO_INTERVAL)
    caption = (
        f"All tasks on {summary.run.data_name} ({size_of(summary, None)}; {matcher_of(summary)}), "
        f"in percent. {' '.join(notes)} {caveats(summary)}"
    )
    headers = ["Model", "Rank", "Micro F1 (95% interval)", "Full-code F1", "Mean F1"]
    if summary.uncorrected:
        headers.append("Micro F1 without corrections")
        for row, line in zip(rows, summary.overall, strict=True):
            row.append(_percent(summary.uncorrected_f1(line.figures)))
    return PageTable("overall", caption, headers, rows)


def matcher_of(summary: Summary, task: Task | None = None) -> str:
    """The matcher of one task, or those of all, and what it read if that was not the whole answer."""
    found = []
    for each in [task] if task else summary.counts:
        scorer = summary.invocation.scorers[each]
        part = "" if (read := scorer.get("notation", "both")) == "both" else f", reading {read} alone"
        found.append(f"{scorer.get('matcher')} matcher, version {scorer.get('version')}{part}")
    return "; ".join(dict.fromkeys(found))


def caveats(summary: Summary) -> str:
    """What every caption ends with."""
    parts = [
        f"From {citation(summary)}{'' if summary.complete else ', incomplete'}.",
        *summary.adjustment_notes(),
        "Not comparable with the CliBench paper's figures.",
        summary.run.notice,
    ]
    return " ".join(filter(None, parts))


def _by_level(summary: Summary, task: Task, names: Mapping[str, str]) -> PageTable:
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
    caption = (
        f"{task.capitalize()} on {summary.run.data_name} ({size_of(summary, task)}; {scorer.get('tree')}; "
        f"{matcher_of(summary, task)}): precision (P), recall (R) and F1 by level, and the mean F1, in "
        f"percent. {'The highest in each column is in bold. ' * bool(bold)}{caveats(summary)}"
    )
    headers = ["Model", *["P", "R", "F1"] * len(task_counts.levels), "Mean F1"]
    if summary.uncorrected:
        headers.append("Mean F1 without corrections")
        for line, values in zip(lines, figures, strict=True):
            values.append(summary.uncorrected[task, line.figures.row.label].mean_f1.value)
    return PageTable(
        task,
        caption,
        headers,
        [[_name(line, names), *map(_percent, values)] for line, values in zip(lines, figures, strict=True)],
        spans=[level.capitalize() for level in task_counts.levels],
        bold=frozenset(bold),
    )


def _name(line: Standing, names: Mapping[str, str]) -> str:
    figures = line.figures
    coverage = f" ({figures.scored:,} of {figures.cases:,} cases, {counted(figures.patients, 'patient')})"
    return names[figures.row.label] + coverage * (figures.scored < figures.cases)


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.2f}"


def _with_interval(found: Estimate) -> str:
    interval = f" ({_percent(found.ci[0])} to {_percent(found.ci[1])})" if found.ci else ""
    return _percent(found.value) + interval
