"""Put the report together."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from runner.errors import InputError
from runner.report import provenance
from runner.report.browser import browser_content, cases_per_task
from runner.report.content import boards, content, row_names
from runner.report.findings import findings
from runner.report.methods import left_out, methods_paragraph
from runner.report.privacy import LEAST, Redactor
from runner.results.error_analysis import NOTATION_TEXT
from runner.results.origins import identity_of
from runner.results.saving import save
from runner.results.subgroups import SMALL_BELOW
from runner.results.summary import Summary
from runner.scoring.bootstrap import NO_INTERVAL, RESAMPLES

_SCRIPTS = ("page", "tables", "charts", "sections", "figures", "scores", "cost", "pairs", "breakdown")


def write_report(summary: Summary, path: Path, *, cases: bool = False, case_limit: int | None = None) -> None:
    """Write one self-contained HTML file. The summary's store must still be open.

    By default it holds no record text, model text or case id. `cases` adds a browser of the first
    `case_limit` cases of each task, and lets only its owner read the file.
    """
    if path.suffix.lower() not in ("", ".html", ".htm") and not path.is_dir():
        raise InputError(
            f"The report is a web page, so --out must end in .html, not {path.suffix}. For a PDF, print the "
            "page from a browser. Its charts can be saved as PNG or SVG, and `export` writes tables."
        )
    if not any(each.scored for each in summary.figures):
        raise InputError(f"Run {summary.run.id} has no scored case yet. `runs` shows how to resume it.")
    page = _render(summary, cases=cases, limit=case_limit or cases_per_task(summary))
    save(path, page, private=cases, sources=[Path(summary.run.data_path)])


def _render(summary: Summary, *, cases: bool, limit: int) -> Iterator[str]:
    redactor = Redactor(summary.run, cases=cases)
    names = row_names(summary, redactor)
    environment = Environment(
        loader=PackageLoader("runner.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["script_json"] = _script_json
    leaderboards = boards(summary)
    yield from environment.get_template("report.html").generate(
        summary=summary,
        names=names,
        data_name=redactor.scrub(summary.run.data_name),
        date=datetime.fromtimestamp(summary.invocation.started_at, UTC).date().isoformat(),
        boards=leaderboards,
        findings=list(findings(leaderboards, names)),
        methods=methods_paragraph(summary, names, redactor),
        left_out=" ".join(left_out(summary)),
        asked={row for row in summary.run.rows if "variant" in identity_of(summary, row)},
        facts=provenance.run_facts(summary, redactor),
        model_facts=provenance.model_facts(summary, names, redactor),
        task_facts=provenance.task_facts(summary, redactor),
        content=content(summary, names, redactor),
        browser=browser_content(summary, names, limit) if cases else None,
        case_limit=limit
        if any(task_counts.cases > limit for task_counts in summary.counts.values())
        else None,
        resamples=RESAMPLES,
        notation=NOTATION_TEXT,
        no_interval=NO_INTERVAL,
        small_below=SMALL_BELOW,
        least=LEAST,
        style=_asset("report.css"),
        plotly=_plotly(),
        scripts=[_asset(f"{name}.js") for name in (*_SCRIPTS, *["browser"] * cases)],
    )


def _script_json(value: object) -> Markup:
    """JSON that can neither end its script element nor open a comment in it."""
    return Markup(json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


def _asset(name: str) -> Markup:
    return Markup((files("runner.report") / "assets" / name).read_text(encoding="utf-8"))


def _plotly() -> Markup:
    """plotly.js, as the plotly package ships it. The package itself is slow to import, and is not needed."""
    spec = find_spec("plotly")
    bundle = Path(spec.origin).parent / "package_data" / "plotly.min.js" if spec and spec.origin else None
    if bundle is None or not bundle.is_file():
        raise InputError("The report's charts need plotly. Run: pip install plotly")
    return Markup(bundle.read_text(encoding="utf-8").replace("</script", "<\\/script"))
