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
from runner.export.paper import Layout, caveats, matcher_of, overall_layout, paper_layouts
from runner.export.tables import TABLES, Record, records_of
from runner.results.sizes import size_of
from runner.results.summary import Summary
from runner.text import listed

FORMATS = ("csv", "jsonl", "markdown", "latex")
_OTHER_NAMES = {"ndjson": "jsonl", "md": "markdown", "tex": "latex"}
# A page has no room for these, which CSV and JSON Lines keep.
_NOT_ON_A_PAGE = re.compile(r"run|model|patient|level_.*|own_vocabulary")
_LABELS = ("label", "a", "b")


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
        return _csv(records_of(summary, table))
    if format_name == "jsonl":
        return json_lines(records_of(summary, table))
    names = {row.label: row.label for row in summary.run.rows}
    if format_name == "latex":
        names = display_names(summary.run.rows)
    if table == "results":
        layouts = list(paper_layouts(summary, names))
    elif table == "overall":
        layouts = [overall_layout(summary, names)]
    else:
        layouts = [_plain_layout(summary, table, names)]
    write = partial(_latex, data_name=summary.run.data_name) if format_name == "latex" else _markdown
    return ("\n" * bool(place) + "\n".join(write(layout)) + "\n" for place, layout in enumerate(layouts))


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (json.dumps(record) + "\n" for record in records)


def _csv(records: Iterable[Record]) -> Iterator[str]:
    def line(cells: Iterable[object]) -> str:
        csv.writer(buffer := io.StringIO(), lineterminator="\n").writerow(cells)
        return buffer.getvalue()

    for place, record in enumerate(records):
        if not place:
            yield line(record)
        yield line(map(_csv_cell, record.values()))


def _csv_cell(value: object) -> object:
    # A list stays JSON, in which a spreadsheet cannot take a lone LOINC code for a date.
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
    return for_spreadsheet(text) if isinstance(text, str) else text


def _plain_layout(summary: Summary, table: str, names: Mapping[str, str]) -> Layout:
    records = list(TABLES[table](summary))
    keys = [key for key in (records[0] if records else ["none"]) if not _NOT_ON_A_PAGE.fullmatch(key)]
    rows = [
        [names[record[key]] if key in _LABELS else _page_cell(record[key]) for key in keys]
        for record in records
    ]
    sizes = ". ".join(f"{task.capitalize()}: {size_of(summary, task)}" for task in summary.counts)
    title = f"{table.capitalize()} on {summary.run.data_name}"
    caption = f"{title} ({matcher_of(summary)}). {sizes}. {caveats(summary)}"
    return Layout(table, caption, [key.replace("_", " ") for key in keys], rows, text_columns=len(keys))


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


def _cells(layout: Layout, escape: Callable[[str], str], bold: str) -> Iterator[list[str]]:
    for row, cells in enumerate(layout.rows):
        yield [
            bold % escape(cell) if (row, column) in layout.bold else escape(cell)
            for column, cell in enumerate(cells)
        ]


def _markdown(layout: Layout) -> Iterator[str]:
    over = [""] * layout.text_columns + [span for span in layout.spans for _ in range(3)]
    over += [""] * (len(layout.headers) - len(over))
    headers = [for_markdown(f"{span} {header}") for span, header in zip(over, layout.headers, strict=True)]
    rule = ["---"] * layout.text_columns + ["---:"] * (len(headers) - layout.text_columns)
    yield for_markdown(layout.caption)
    yield ""
    for cells in (headers, rule, *_cells(layout, for_markdown, "**%s**")):
        yield f"| {' | '.join(cells)} |"


def _latex(layout: Layout, data_name: str) -> Iterator[str]:
    first = layout.text_columns
    yield r"% Needs \usepackage{booktabs} and \usepackage{graphicx}."
    yield from (r"\begin{table*}[t]", r"\centering", rf"\caption{{{for_latex(layout.caption)}}}")
    words = re.findall(r"[a-z0-9]+", f"{data_name} {layout.name}".lower())
    yield rf"\label{{tab:clibench-{'-'.join(words)}}}"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{'l' * first}{'r' * (len(layout.headers) - first)}}}"
    yield r"\toprule"
    if layout.spans:
        spans = [rf"\multicolumn{{3}}{{c}}{{{for_latex(span)}}}" for span in layout.spans]
        after = len(layout.headers) - first - 3 * len(spans)
        yield " & ".join([""] * first + spans + [""] * after) + r" \\"
        starts = range(first + 1, first + 3 * len(spans), 3)
        yield " ".join(rf"\cmidrule(lr){{{start}-{start + 2}}}" for start in starts)
    yield " & ".join(map(for_latex, layout.headers)) + r" \\"
    yield r"\midrule"
    for cells in _cells(layout, for_latex, r"\textbf{%s}"):
        yield " & ".join(cells) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}}", r"\end{table*}")
