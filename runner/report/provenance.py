"""Where a run's figures came from: enough to cite it, or to run it again."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from runner.report.privacy import Redactor
from runner.results.summary import Summary
from runner.store.records import Run
from runner.version import __version__


def run_facts(summary: Summary, redactor: Redactor) -> dict[str, str]:
    run, settings, spend = summary.run, summary.invocation.settings, summary.spend
    started = datetime.fromtimestamp(summary.invocation.started_at, UTC)
    spent = "unknown" if spend.billed_usd is None else f"${spend.billed_usd:,.4f}"
    facts = {
        "Run": run.id,
        "Last worked on": f"{started:%Y-%m-%d %H:%M} UTC",
        "Data": redactor.scrub(run.data_name) + (" (restricted)" if run.restricted else ""),
        "Data checksum": run.identity["data"],
        "Prompts checksum": _prompts(run),
        "Reprompts allowed": run.identity.get("reprompts"),
        "Repeats": run.identity.get("repeats"),
        "Seed": settings.get("seed"),
        "Limit": settings.get("limit"),
        "Stops at": settings.get("precision") and f"±{settings['precision']}",
        "Batch API": "yes" if settings.get("batch") else None,
        "Spent by this run": spent
        + (f", and possibly ${spend.possibly_usd:,.4f}" if spend.possibly_usd else ""),
        "Run with": settings.get("version") and f"clibench-eval {settings['version']}",
        "Report made with": f"clibench-eval {__version__}",
    }
    return {name: str(value) for name, value in facts.items() if value is not None}


def model_facts(summary: Summary, names: Mapping[str, str], redactor: Redactor) -> list[dict[str, str]]:
    versions: dict[str, set[str]] = {label: set() for label in names}
    for lines in summary.results.values():
        for line in lines:
            versions[line.figures.row.label].update(line.figures.model_versions)
    facts = []
    for row in summary.run.rows:
        if row.label in names and not row.is_baseline:
            model = summary.run.settings_of(row)
            settings = {
                **model.get("parameters", {}),
                "window": model.get("window"),
                "at": model.get("endpoint"),
                **_own_way_of_asking(model),
            }
            shown = (f"{name}={_shown(value)}" for name, value in settings.items() if value is not None)
            facts.append(
                {
                    "Model": names[row.label],
                    "Version, as the provider gave it": ", ".join(
                        map(redactor.scrub, sorted(versions[row.label]))
                    )
                    or "not given",
                    "Parameters": redactor.scrub(", ".join(shown)),
                    "USD per million tokens, in / out": _price(summary.invocation.prices.get(row.model)),
                }
            )
    return facts


def task_facts(summary: Summary, redactor: Redactor) -> list[dict[str, str]]:
    facts = []
    for task, task_counts in summary.counts.items():
        scorer = summary.invocation.scorers[task]
        drawn = (
            f" of {task_counts.drawn:,}, stopped early" if task_counts.selected < task_counts.drawn else ""
        )
        facts.append(
            {
                "Task": task.capitalize(),
                "Cases": f"{task_counts.cases:,}{drawn}",
                "Hierarchy": redactor.scrub(str(scorer.get("tree"))),
                "Matcher": f"{scorer.get('matcher')} {scorer.get('version')}",
                "Embedding model": redactor.scrub(str(scorer.get("embedding_model"))),
                "Parser": str(scorer.get("parser")),
            }
        )
    return facts


def _prompts(run: Run) -> str:
    if len({row["prompts"] for row in run.identity.get("rows", {}).values()}) > 1:
        return "differs between rows: see their parameters"
    return run.identity.get("prompts") or "unknown: the answers were made elsewhere"


def _own_way_of_asking(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What a named row's label does not say."""
    if not (variant := settings.get("variant")):
        return {}
    return {**{name: value for name, value in variant.items() if value}, "prompts": settings["prompts"][:12]}


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _price(price: Mapping[str, Any] | None) -> str:
    return f"{price['input']:g} / {price['output']:g}" if price else "unknown"
