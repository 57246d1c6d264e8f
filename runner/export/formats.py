"""Write a table in each format."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from runner.errors import InputError
from runner.export.escaping import for_latex, for_markdown, for_spreadsheet
from runner.export.names import display_names
from runner.export.paper import PageTable, caveats, matcher_of, overall_table, paper_tables
from runner.export.tables import TABLES, FlatRow, flat_rows
from runner.results.sizes import size_of
from runner.results.summary import Summary
from runner.text import listed

FORMATS = ("csv", "jsonl", "markdown", "latex")
_OTHER_NAMES = {"ndjson": "jsonl", "md": "markdown", "tex": "latex"}
# A page has no room for these, which CSV and JSON Lines keep.
_NOT_ON_A_PAGE = re.compile(r"run|model|patient|level_.*|own_vocabulary")
_LABELS = ("label", "a", "b")
_ROWS_TO_A_PAGE = 30


def format_for(name: str | None, out: Path | None) -> str:
    """The format so named, else the one that `out` ends in, else CSV."""
    given = (name or (out.suffix[1:] if out else "") or "csv").lower()
    if (found := _OTHER_NAMES.get(given, given)) not in FORMATS:
        problem = f"Unknown format {name!r}" if name else f"Cannot tell the format of {out} from its ending"
        raise InputError(f"{problem}. Give --format {listed(FORMATS, 'or')}.")
    return found


def render(summary: Summary, table: str, format_name: str) -> Iterator[str]:
    """The text of one of `TABLES` in one of `FORMATS`, piece by piece."""
    if format_name == "csv":
        return _csv(flat_rows(summary, table))
    if format_name == "jsonl":
        return json_lines(flat_rows(summary, table))
    names = {row.label: row.label for row in summary.run.rows}
    if format_name == "latex":
        names = display_names(summary.run.rows)
    if table == "results":
        page_tables = list(paper_tables(summary, names))
    elif table == "overall":
        page_tables = [overall_table(summary, names)]
    else:
        page_tables = [_plain_table(summary, table, names)]
    write = partial(_latex, data_name=summary.run.data_name) if format_name == "latex" else _markdown
    return ("\n" * bool(place) + "\n".join(write(each)) + "\n" for place, each in enumerate(page_tables))


def json_lines(rows: Iterable[FlatRow]) -> Iterator[str]:
    return (json.dumps(row) + "\n" for row in rows)


def _csv(rows: Iterable[FlatRow]) -> Iterator[str]:
    def line(cells: Iterable[object]) -> str:
        csv.writer(buffer := io.StringIO(), lineterminator="\n").writerow(cells)
        return buffer.getvalue()

    for place, row in enumerate(rows):
        if not place:
            yield line(row)
        yield line(map(_csv_cell, row.values()))


def _csv_cell(value: object) -> object:
    # A list stays JSON, in which a spreadsheet cannot take a lone LOINC code for a date.
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
    return for_spreadsheet(text) if isinstance(text, str) else text


def _plain_table(summary: Summary, table: str, names: Mapping[str, str]) -> PageTable:
    given = list(TABLES[table](summary))
    keys = [key for key in (given[0] if given else ["none"]) if not _NOT_ON_A_PAGE.fullmatch(key)]
    rows = [[names[row[key]] if key in _LABELS else _page_cell(row[key]) for key in keys] for row in given]
    sizes = ". ".join(f"{task.capitalize()}: {size_of(summary, task)}" for task in summary.counts)
    title = f"{table.capitalize()} on {summary.run.data_name}"
    caption = f"{title} ({matcher_of(summary)}). {sizes}. {caveats(summary)}"
    return PageTable(table, caption, [key.replace("_", " ") for key in keys], rows, text_columns=len(keys))


def _page_cell(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name} ({count})" for name, count in value.items())
    if isinstance(value, list):
        return "; ".join(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"
    return "-" if value is None else str(value)


def _cells(table: PageTable, escape: Callable[[str], str], bold: str) -> Iterator[list[str]]:
    for row, cells in enumerate(table.rows):
        yield [
            bold % escape(cell) if (row, column) in table.bold else escape(cell)
            for column, cell in enumerate(cells)
        ]


def _markdown(table: PageTable) -> Iterator[str]:
    over = [""] * table.text_columns + [span for span in table.spans for _ in range(3)]
    over += [""] * (len(table.headers) - len(over))
    headers = [for_markdown(f"{span} {header}") for span, header in zip(over, table.headers, strict=True)]
    rule = ["---"] * table.text_columns + ["---:"] * (len(headers) - table.text_columns)
    yield for_markdown(table.caption)
    yield ""
    for cells in (headers, rule, *_cells(table, for_markdown, "**%s**")):
        yield f"| {' | '.join(cells)} |"


def _latex(table: PageTable, data_name: str) -> Iterator[str]:
    """A float cannot break across pages, and LaTeX drops what overruns one. So a long table is several."""
    rows = list(_cells(table, for_latex, r"\textbf{%s}"))
    words = re.findall(r"[a-z0-9]+", f"{data_name} {table.name}".lower())
    label = f"tab:clibench-{'-'.join(words)}"
    yield r"% Needs \usepackage{booktabs} and \usepackage{graphicx}."
    caption = rf"\caption{{{for_latex(table.caption)}}}\label{{{label}}}"
    yield from _latex_float(table, caption, rows[:_ROWS_TO_A_PAGE])
    for start in range(_ROWS_TO_A_PAGE, len(rows), _ROWS_TO_A_PAGE):
        yield r"\clearpage"  # LaTeX can hold only so many floats that wait for a page.
        heading = rf"\tablename~\ref{{{label}}}, continued"
        yield from _latex_float(table, heading, rows[start : start + _ROWS_TO_A_PAGE])


def _latex_float(table: PageTable, heading: str, rows: Iterable[list[str]]) -> Iterator[str]:
    first = table.text_columns
    yield from (r"\begin{table*}[tp]", r"\centering", heading, r"\par\smallskip")
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{'l' * first}{'r' * (len(table.headers) - first)}}}"
    yield r"\toprule"
    if table.spans:
        spans = [rf"\multicolumn{{3}}{{c}}{{{for_latex(span)}}}" for span in table.spans]
        after = len(table.headers) - first - 3 * len(spans)
        yield " & ".join([""] * first + spans + [""] * after) + r" \\"
        starts = range(first + 1, first + 3 * len(spans), 3)
        yield " ".join(rf"\cmidrule(lr){{{start}-{start + 2}}}" for start in starts)
    yield " & ".join(map(for_latex, table.headers)) + r" \\"
    yield r"\midrule"
    for cells in rows:
        yield " & ".join(cells) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}}", r"\end{table*}")
