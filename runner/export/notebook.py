"""The leaderboard as a table for Jupyter."""

from collections.abc import Iterable, Iterator
from html import escape

from runner.export.paper import caveats
from runner.results.standings import Standing
from runner.results.summary import Summary
from runner.text import dollars

_HEADERS = ("Task", "Rank", "Model", "Micro F1", "95% interval", "Full-code F1", "Cases", "Cost")


def html_table(summary: Summary) -> str:
    boards = {str(task): lines for task, lines in summary.results.items()}
    if len(boards) > 1:
        boards["overall"] = summary.overall
    body = "".join(_row("td", _cells(task, line)) for task, lines in boards.items() for line in lines)
    notes = [f"On {summary.run.data_name}.", caveats(summary)]
    notes += [*summary.scoring_warnings(with_folder=False), *summary.coverage_notes()]
    # The classes stop Jupyter from reading the text between two dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table><thead>{_row('th', _HEADERS)}</thead><tbody>{body}</tbody></table>"
        f"<p><small>{escape(' '.join(notes))}</small></p></div>"
    )


def _cells(task: str, line: Standing) -> Iterator[str]:
    figures = line.figures
    yield from (task, line.place, figures.row.label, _score(figures.micro_f1.value))
    yield " to ".join(map(_score, figures.micro_f1.ci or [None]))
    yield _score(figures.code_f1.value)
    yield f"{figures.scored:,}" + f" of {figures.cases:,}" * (figures.scored < figures.cases)
    yield dollars(figures.cost_usd) if figures.scored else "-"


def _score(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
