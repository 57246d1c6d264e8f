"""The figures that a report's charts draw, as JSON values. A row is known by its place in `rows`.

Each field is named here, so that nothing reaches a shared report by being added to another record.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from runner.report.privacy import Redactor
from runner.results.error_analysis import FLAG_TEXTS, Common, ErrorAnalysis, analyse_errors
from runner.results.origins import citation, identity_of
from runner.results.short_names import short_names
from runner.results.sizes import size_of
from runner.results.standings import Standing
from runner.results.subgroups import subgroups
from runner.results.summary import Summary
from runner.scoring.bootstrap import Estimate
from runner.tasks import Task

OVERALL = "overall"
_CHART_NAME_WIDTH = 38
_ADJUSTMENTS = {"labels": "within a label set", "corrections": "with corrected phrases"}


def row_names(summary: Summary, redactor: Redactor) -> dict[str, str]:
    """What the report calls each label, best first. Names that scrubbing has made equal are numbered."""
    ranked = [*summary.overall, *(line for lines in summary.results.values() for line in lines)]
    uses: Counter[str] = Counter()
    names = {}
    for label in dict.fromkeys(line.figures.row.label for line in ranked):
        uses[name := redactor.scrub(label)] += 1
        names[label] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    return names


def boards(summary: Summary) -> dict[str, Sequence[Standing]]:
    """The leaderboards: over all tasks, if there are several, and then each task's."""
    overall = {OVERALL: summary.overall} if len(summary.results) > 1 and summary.overall else {}
    return {**overall, **{str(task): lines for task, lines in summary.results.items()}}


def content(summary: Summary, names: Mapping[str, str], redactor: Redactor) -> dict[str, Any]:
    index = {label: place for place, label in enumerate(names)}
    short = short_names(names.values(), _CHART_NAME_WIDTH)
    baselines = {row.label for row in summary.run.rows if row.is_baseline}
    imported = {row.label for row in summary.run.rows if "answers" in identity_of(summary, row)}
    return {
        "rows": [
            {
                "name": name,
                "short": short[name],
                "baseline": label in baselines,
                "imported": label in imported,
            }
            for label, name in names.items()
        ],
        "data": redactor.scrub(summary.run.data_name),
        "source": citation(summary),
        "notice": summary.run.notice,
        "sizes": {task or OVERALL: size_of(summary, task) for task in (None, *summary.counts)},
        "scoring": {task or OVERALL: _unusual_scoring(summary, task) for task in (None, *summary.counts)},
        "incomplete": [
            name
            for name, lines in boards(summary).items()
            if any(line.figures.scored < line.figures.cases for line in lines)
        ],
        "tasks": list(summary.results),
        "flags": FLAG_TEXTS,
        "levels": {task: task_counts.levels for task, task_counts in summary.counts.items()},
        "boards": {
            name: [_line(line, index) for line in lines if line.ranks]
            for name, lines in boards(summary).items()
        },
        "pairs": [
            {
                "board": pair.task or OVERALL,
                "a": index[pair.a],
                "b": index[pair.b],
                "cases": pair.cases,
                "patients": pair.patients,
                "difference": _rounded(Estimate(pair.difference, pair.ci)),
                "p": float(f"{pair.p_holm:.3g}"),
                "differs": pair.differs,
                "tie": not pair.difference,
            }
            for pair in summary.pairs
        ],
        "subgroups": {task: _subgroups(summary, task, index, redactor) for task in summary.counts},
        "errors": {
            task: [
                _errors(each, index, summary, redactor)
                for each in analyse_errors(summary, task)
                if each.answers
            ]
            for task in summary.counts
        },
    }


def _unusual_scoring(summary: Summary, task: Task | None) -> list[str]:
    """What a chart must say of its scoring, to be read rightly on its own."""
    scorers = [summary.invocation.scorers[each] for each in ([task] if task else summary.counts)]
    remarks = [text for part, text in _ADJUSTMENTS.items() if any(part in scorer for scorer in scorers)]
    notations = {scorer.get("notation", "both") for scorer in scorers} - {"both"}
    return remarks + [f"by {notation} alone" for notation in sorted(notations)]


def _rounded(found: Estimate) -> list[float | None]:
    """[value, low, high]."""
    return [
        None if value is None else round(value, 6) for value in (found.value, *(found.ci or (None, None)))
    ]


def _line(line: Standing, index: Mapping[str, int]) -> dict[str, Any]:
    figures = line.figures
    return {
        "row": index[figures.row.label],
        "micro": _rounded(figures.micro_f1),
        "code": _rounded(figures.code_f1),
        "beatsBaseline": line.beats_baseline,
        "scored": figures.scored,
        "cases": figures.cases,
        "patients": figures.patients,
        "cost": figures.cost_usd,
        "levels": [
            {"precision": level.precision, "recall": level.recall, "f1": _rounded(level.f1)}
            for level in figures.levels
        ],
    }


def _subgroups(summary: Summary, task: Task, index: Mapping[str, int], redactor: Redactor) -> list[Any]:
    found = subgroups(summary.counts[task], least_patients=redactor.least_patients)
    return [
        {
            "name": group,
            "values": [
                {
                    "name": value,
                    "rows": {
                        index[each.label]: [each.cases, each.patients, each.small, _rounded(each.micro_f1)]
                        for each in rows
                    },
                }
                for value, rows in groupby(members, lambda each: each.value)
            ],
        }
        for group, members in groupby(found, lambda each: each.group)
    ]


def _errors(
    each: ErrorAnalysis, index: Mapping[str, int], summary: Summary, redactor: Redactor
) -> dict[str, Any]:
    least = redactor.least_cases * summary.counts[each.task].scope.sources[each.label].repeats

    def listed(entries: Iterable[Common]) -> list[Any]:
        common = (entry for entry in entries if entry.answers >= least or redactor.least_cases == 1)
        return [[entry.name, entry.title, entry.answers, entry.in_gold] for entry in common]

    counts = (
        "answers",
        "cut_off",
        "truncated",
        "reprompted",
        "items",
        "written",
        "matched",
        "unmatched",
        "invented",
        "with_words",
        "with_code",
    )
    return {
        "row": index[each.label],
        **{name: getattr(each, name) for name in counts},
        "outcomes": each.outcomes,
        "f1": each.micro_f1,
        "f1Before": each.f1_before_reprompts,
        "codes": [each.exact, *each.near_misses.values(), each.wrong],
        "mostMissed": listed(each.most_missed),
        "mostOverPredicted": listed(each.most_over_predicted),
        "phrases": listed(each.unmatched_phrases) if redactor.cases else None,
        "inventedCodes": listed(each.invented_codes) if redactor.cases else None,
        "f1ByWords": each.f1_by_words,
        "f1ByCodes": each.f1_by_codes,
        "flagged": each.flagged
        and {
            flag: {
                "items": its.items,
                "commonest": listed([*its.codes, *(its.phrases if redactor.cases else ())]),
            }
            for flag, its in each.flagged.items()
        },
        "ownVocabulary": each.own_vocabulary,
    }
