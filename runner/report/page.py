"""Put the report together."""

import json
from collections.abc import Iterator, Mapping, Sequence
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
from runner.report.privacy import LEAST, Redactor
from runner.results.saving import save
from runner.results.standings import Standing
from runner.results.subgroups import SMALL_BELOW
from runner.results.summary import Summary
from runner.scoring.bootstrap import RESAMPLES

_SCRIPTS = ("page.js", "charts.js", "scores.js", "breakdown.js")


def write_report(summary: Summary, path: Path, *, cases: bool = False, case_limit: int | None = None) -> None:
    """Write one self-contained HTML file. The summary's store must still be open.

    By default it holds no record text, model text or case id. `cases` adds a browser of the first
    `case_limit` cases of each task, and lets only its owner read the file.
    """
    if not any(line.figures.scored for lines in summary.results.values() for line in lines):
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
        findings=list(_findings(leaderboards, names)),
        facts=provenance.run_facts(summary, redactor),
        model_facts=provenance.model_facts(summary, names, redactor),
        task_facts=provenance.task_facts(summary, redactor),
        content=content(summary, names, redactor),
        browser=browser_content(summary, names, limit) if cases else None,
        case_limit=limit
        if any(task_counts.cases > limit for task_counts in summary.counts.values())
        else None,
        resamples=RESAMPLES,
        small_below=SMALL_BELOW,
        least=LEAST,
        style=_asset("report.css"),
        plotly=_plotly(),
        scripts=[_asset(name) for name in (*_SCRIPTS, *["browser.js"] * cases)],
    )


def _findings(leaderboards: Mapping[str, Sequence[Standing]], names: Mapping[str, str]) -> Iterator[str]:
    """What the first leaderboard with a score shows, in a sentence or two."""
    board, lines = next((name, lines) for name, lines in leaderboards.items() if lines and lines[0].ranks)
    best, where = lines[0], "over all tasks" if board == "overall" else f"on {board}"
    f1, ranked = best.figures.micro_f1, [line for line in lines if line.ranks]
    interval = f" (95% interval {f1.ci[0]:.3f} to {f1.ci[1]:.3f})" if f1.ci else ""
    claim = f"has the highest micro F1 {where}:" if len(ranked) > 1 else f"has a micro F1 {where} of"
    yield f"{names[best.figures.row.label]} {claim} {f1.value:.3f}{interval}."
    if len(best.tied_with) > 2:
        yield f"It cannot be told apart from {len(best.tied_with)} others."
    elif best.tied_with:
        yield f"It cannot be told apart from {' or '.join(names[label] for label in best.tied_with)}."
    elif len(ranked) > 1:
        yield "It can be told apart from every other row."
    verdicts = [line.beats_baseline for line in lines if line.beats_baseline is not None]
    if verdicts and not any(verdicts):
        yield "No model is shown to beat the best baseline."
    elif len(verdicts) > 1:
        verb = "beat" if sum(verdicts) > 1 else "beats"
        yield f"{sum(verdicts)} of {len(verdicts)} models {verb} the best baseline."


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
