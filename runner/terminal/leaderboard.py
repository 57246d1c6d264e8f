"""The leaderboard that ends a run."""

from collections.abc import Callable, Sequence

from rich.console import Console
from rich.text import Text

from runner.results.figures import Figures, Level
from runner.results.origins import identity_of
from runner.results.short_names import short_names
from runner.results.sizes import size_of
from runner.results.standings import Standing
from runner.results.summary import Summary
from runner.scoring.bootstrap import NO_INTERVAL
from runner.scoring.paired import TOO_FEW_PATIENTS
from runner.terminal.tables import (
    MISSING,
    cell,
    heading,
    interval,
    new_table,
    note,
    score,
    share,
)
from runner.text import counted, dollars

_NOT_ABOVE_BASELINE = "!"
_NAME_WIDTH = 24

Column = tuple[str, Callable[[Figures], str]]


def print_leaderboard(console: Console, summary: Summary) -> None:
    """Each task's ranking and levels, then the ranking over all tasks, which so stays on the screen."""
    for task, lines in summary.results.items():
        task_counts = summary.counts[task]
        tree = summary.invocation.scorers[task].get("tree", "")
        heading(console, task.capitalize(), f"{size_of(summary, task)}; {tree}")
        _print_ranking(console, summary, lines, with_cost=len(summary.results) == 1)
        if any(line.figures.scored for line in lines):
            console.print()
            _print_levels(console, lines, task_counts.levels)
    if len(summary.results) > 1 and summary.overall:
        heading(console, "Overall", size_of(summary, None))
        _print_ranking(console, summary, summary.overall, with_cost=True)
    console.print()
    _print_key(console, summary)


def _print_ranking(console: Console, summary: Summary, lines: Sequence[Standing], *, with_cost: bool) -> None:
    figures = [line.figures for line in lines]
    columns: list[Column] = [
        ("Micro\nF1", lambda each: score(each.micro_f1.value)),
        ("95%\ninterval", lambda each: interval(each.micro_f1.ci)),
        ("Code\nF1", lambda each: score(each.code_f1.value)),
        ("Re-\nprompt", lambda each: MISSING if each.row.is_baseline else share(each.reprompt_rate)),
    ]
    extras: list[Column] = []
    if summary.uncorrected:
        extras.append(("Uncor-\nrected", lambda each: score(summary.uncorrected_f1(each))))
    if any(each.scored < each.cases for each in figures):
        extras.append((f"Scored\nof {figures[0].cases}", lambda each: str(each.scored)))
    if len({each.patients for each in figures if each.scored}) > 1:
        extras.append(("Pa-\ntients", lambda each: str(each.patients)))
    if any(each.truncated for each in figures):
        extras.append(("Record\ncut", lambda each: f"{each.truncated:,}"))
    if any(each.cut_off for each in figures):
        extras.append(("Cut\noff", lambda each: f"{each.cut_off:,}"))
    if any(each.repeat_f1 for each in figures):
        extras.append(("Repeat\nSD", lambda each: score(each.repeat_sd)))
    if with_cost:
        extras.append(("Cost", lambda each: dollars(each.cost_usd) if each.scored else MISSING))
    optional: list[Column] = [
        ("Mean\nF1", lambda each: score(each.mean_f1.value)),
        ("Macro\nF1", lambda each: score(each.macro_f1.value)),
    ]

    def room(chosen: Sequence[Column]) -> int:
        """The width left for a name, after the rank and the mark."""
        cells = [[*header.split("\n"), *map(show, figures)] for header, show in chosen]
        return (
            console.width
            - 4
            - max([5, *(len(line.place) for line in lines)])
            - sum(2 + max(map(len, column)) for column in cells)
        )

    labels = [each.row.label for each in figures]
    needed = min(max(map(len, short_names(labels, 0).values()), default=0), _NAME_WIDTH)
    while optional and room(columns + optional + extras) < needed:
        optional.pop()
    columns[3:3] = optional
    columns += extras
    names = short_names(labels, room(columns))
    table = new_table(console, left=["Rank", "Model"], right=[header for header, _ in columns])
    table.columns[0].no_wrap = True
    table.columns[2].style = "bold"
    for line in lines:
        name = cell(names[line.figures.row.label])
        if line.beats_baseline is False:
            name.append(f" {_NOT_ABOVE_BASELINE}", "bold yellow")
        table.add_row(line.place, name, *(show(line.figures) for _, show in columns), style=_style(line))
    console.print(table)


def _print_levels(console: Console, lines: Sequence[Standing], levels: Sequence[str]) -> None:
    decimals = int(console.width >= _NAME_WIDTH + 17 * len(levels))
    cells = [[_percents(level, decimals) for level in line.figures.levels] for line in lines]
    table = new_table(console, left=["By level, in %"])
    widths, used = [], 0
    for index, name in enumerate(levels):
        widths.append([max(2, *(len(row[index][part]) for row in cells)) for part in range(3)])
        key = _aligned(("P", "R", "F1"), widths[-1])
        table.add_column(Text(f"{name}\n{key.plain}"), justify="right", no_wrap=True, overflow="fold")
        used += 2 + max(len(name), len(key))
    names = short_names((line.figures.row.label for line in lines), console.width - used)
    for line, row in zip(lines, cells, strict=True):
        table.add_row(cell(names[line.figures.row.label]), *map(_aligned, row, widths), style=_style(line))
    console.print(table)


def _percents(level: Level, decimals: int) -> list[str]:
    values = (level.precision, level.recall, level.f1.value)
    return [MISSING if value is None else f"{100 * value:.{decimals}f}" for value in values]


def _aligned(parts: Sequence[str], widths: Sequence[int]) -> Text:
    precision, recall, f1 = (part.rjust(width) for part, width in zip(parts, widths, strict=True))
    return Text.assemble(f"{precision} {recall} ", (f1, "bold"))


def _style(line: Standing) -> str:
    return "dim" if line.figures.row.is_baseline else ""


def _print_key(console: Console, summary: Summary) -> None:
    lines = [*summary.overall, *(line for lines in summary.results.values() for line in lines)]
    note(console, "Micro F1 pools all levels; Code F1 is the full code alone.")
    if summary.uncorrected:
        note(console, "Uncorrected: micro F1 without the corrections.")
    if summary.truncated or summary.cut_off:
        note(console, "Record cut: answers given on a shortened record. Cut off: ended by the cap.")
    elif not any("answers" in identity_of(summary, row) for row in summary.run.rows):  # Else it is unknown.
        note(console, "No row had a record cut or an answer cut off.")
    if any(line.equal_to for line in lines):
        note(console, "= marks an exact tie.")
    if any(line.figures.scored and not line.figures.micro_f1.ci for line in lines):
        note(console, NO_INTERVAL)
    if any("-" in line.place for line in lines):
        note(console, "A rank such as 1-3 spans rows that cannot be told apart (paired, Holm, 5%).")
    if any(pair.too_few_patients for pair in summary.pairs):
        note(console, TOO_FEW_PATIENTS)
    if any(line.beats_baseline is False for line in lines):
        note(console, f"{_NOT_ABOVE_BASELINE} marks a model that is not shown to beat the best baseline.")
    if not summary.complete:
        note(console, "Incomplete: each figure covers only the cases scored so far.", "yellow")
    if summary.run.notice:
        note(console, summary.run.notice, "yellow")
    for warning in (*summary.scoring_warnings(), *summary.coverage_notes()):
        note(console, warning, "yellow")
    if summary.table:
        count = len(summary.table.references)
        note(console, f"One table of {counted(count, 'run')} on {summary.run.data_name}.", "")
    elif summary.result:
        note(console, f"Result {summary.result}: this id always gives these cases and scores.", "")
