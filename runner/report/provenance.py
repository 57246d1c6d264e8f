"""Where a run's figures came from: enough to cite it, or to run it again."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from runner.report.privacy import Redactor
from runner.results.origins import citation, identity_of, references_of
from runner.results.sizes import size_of
from runner.results.summary import Summary
from runner.version import __version__


def run_facts(summary: Summary, redactor: Redactor) -> dict[str, str]:
    run, settings, spend = summary.run, summary.invocation.settings, summary.spend
    started = datetime.fromtimestamp(summary.invocation.started_at, UTC)
    spent = "unknown" if spend.billed_usd is None else f"${spend.billed_usd:,.4f}"
    facts = {
        "Table" if summary.table else "Run": run.id,
        "Made of": summary.table and citation(summary, whole=True),
        "Result": summary.result,
        "Last worked on": f"{started:%Y-%m-%d %H:%M} UTC",
        "Data": redactor.scrub(run.data_name) + (" (restricted)" if run.restricted else ""),
        "Data checksum": run.identity["data"],
        "Prompts checksum": _of_the_models(summary, "prompts"),
        "Reprompts allowed": _of_the_models(summary, "reprompts"),
        "Repeats": _of_the_models(summary, "repeats"),
        "Seed": settings.get("seed"),
        "Limit": settings.get("limit"),
        "Stops at": settings.get("precision") and f"±{settings['precision']}",
        "Batch API": "yes" if settings.get("batch") else None,
        f"Spent by {'these runs' if summary.table else 'this run'}": spent
        + (f", and possibly ${spend.possibly_usd:,.4f}" if spend.possibly_usd else ""),
        "Run with": ", ".join(f"clibench-eval {version}" for version in tool_versions(summary)) or None,
        "Report made with": f"clibench-eval {__version__}",
    }
    return {name: str(value) for name, value in facts.items() if value is not None}


def tool_versions(summary: Summary) -> list[str]:
    versions = (each.invocation.settings.get("version") for each in references_of(summary))
    return list(dict.fromkeys(filter(None, versions)))


def model_versions(summary: Summary) -> dict[str, list[str]]:
    """By label, the versions that its provider named in replies."""
    versions: dict[str, set[str]] = {row.label: set() for row in summary.run.rows}
    for each in summary.figures:
        versions[each.row.label].update(each.model_versions)
    return {label: sorted(own) for label, own in versions.items()}


def model_facts(summary: Summary, names: Mapping[str, str], redactor: Redactor) -> list[dict[str, str]]:
    versions = model_versions(summary)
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
            parameters = (f"{name}={shown(value)}" for name, value in settings.items() if value is not None)
            facts.append(
                {
                    "Model": names[row.label],
                    "Version, as the provider gave it": ", ".join(map(redactor.scrub, versions[row.label]))
                    or "not given",
                    "Parameters": "unknown: the answers were made elsewhere"
                    if "answers" in identity_of(summary, row)
                    else redactor.scrub(", ".join(parameters)),
                    "USD per million tokens, in / out": _price(summary.invocation.prices.get(row.model)),
                    **({"From": ", ".join(summary.table.rows[row.label])} if summary.table else {}),
                }
            )
    return facts


def task_facts(summary: Summary, redactor: Redactor) -> list[dict[str, str]]:
    facts = []
    for task in summary.counts:
        scorer = summary.invocation.scorers[task]
        facts.append(
            {
                "Task": task.capitalize(),
                "Size": size_of(summary, task),
                "Hierarchy": redactor.scrub(str(scorer.get("tree"))),
                "Matcher": f"{scorer.get('matcher')} {scorer.get('version')}",
                "Embedding model": embedding_model(scorer, redactor) or "none",
                "Parser": str(scorer.get("parser")),
            }
        )
    return facts


def _of_the_models(summary: Summary, part: str) -> str | None:
    """A setting of the rows for which a model was asked. None if there are none, as with imported answers."""
    identities = (identity_of(summary, row) for row in summary.run.rows)
    values = {str(each[part]) for each in identities if "variant" in each}
    return "differs between rows: see the methods" if len(values) > 1 else next(iter(values), None)


def _own_way_of_asking(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What a named row's label does not say."""
    if not (variant := settings.get("variant")):
        return {}
    return {**{name: value for name, value in variant.items() if value}, "prompts": settings["prompts"][:12]}


def shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _price(price: Mapping[str, Any] | None) -> str:
    return f"{price['input']:g} / {price['output']:g}" if price else "unknown"


def embedding_model(scorer: Mapping[str, Any], redactor: Redactor) -> str | None:
    """Every scorer records one, but the clinical matcher used it only in version 1."""
    if scorer.get("matcher") == "clinical" and not str(scorer.get("version")).startswith("1+"):
        return None
    return redactor.scrub(str(scorer.get("embedding_model")))
