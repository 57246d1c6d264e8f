"""A methods paragraph for a paper. Every statement in it follows from what the store recorded."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from runner.codes.forms import SYSTEMS
from runner.prompting.templates import Prompts
from runner.report.privacy import Redactor
from runner.report.provenance import embedding_model, model_versions, shown, tool_versions
from runner.results.origins import citation, identity_of, references_of
from runner.results.sizes import size_of
from runner.results.summary import Summary
from runner.scoring.bootstrap import LEAST_PATIENTS, RESAMPLES
from runner.store.records import LeaderboardRow
from runner.tasks import Task
from runner.text import counted, listed
from runner.version import __version__

_BASELINES = {
    "baseline/frequent": "predicts the commonest gold codes of the training split, or else of the other "
    "patients",
    "baseline/history": "predicts the patient's earlier diagnoses",
}
_CHECKSUM = 12


def methods_paragraph(summary: Summary, names: Mapping[str, str], redactor: Redactor) -> str:
    """`names` gives what the report calls each row."""
    answered = {each.row.label for counts in summary.counts.values() for each in counts.rows if each.answers}
    rows = [row for row in summary.run.rows if row.label in answered]
    imported = [row for row in rows if "answers" in identity_of(summary, row)]
    asked = [row for row in rows if "variant" in identity_of(summary, row)]
    baselines = [row for row in rows if row not in imported and row not in asked]
    sentences = [
        *_data(summary, redactor),
        *_cases(summary),
        *_models(summary, asked, names, redactor),
        *_asking(summary, asked, names),
        *_answers(summary, asked),
        *_imported([names[row.label] for row in imported]),
        *(f"The row {names[row.label]} {_BASELINES.get(row.model, 'uses no model')}." for row in baselines),
        *_scoring(summary, redactor),
        *_statistics(summary),
        "The cases, prompts and scoring rules differ from those of the CliBench paper, so these figures are "
        "not comparable with its results.",
    ]
    return " ".join(sentences)


def _data(summary: Summary, redactor: Redactor) -> Iterator[str]:
    run = summary.run
    yield (
        f"We used clibench-eval {listed(tool_versions(summary) or [__version__])} "
        f"({citation(summary, whole=True)}) to evaluate the {listed(summary.counts)} "
        f"task{'s' * (len(summary.counts) > 1)} of CliBench (Ma et al., 2024) on the dataset "
        f"{redactor.scrub(run.data_name)} (checksum {run.identity['data'][:_CHECKSUM]})."
    )
    if run.notice:
        yield f"The dataset's notice reads: “{run.notice}”"


def _cases(summary: Summary) -> Iterator[str]:
    settings = summary.invocation.settings
    seed = f" (seed {settings['seed']})" if "seed" in settings else ""
    if limit := settings.get("limit"):
        yield f"The draw of cases was random{seed}, and limited to {limit:,} per task."
    if (shards := next(iter(summary.counts.values())).scope.shard[1]) > 1:
        yield f"These figures cover one of {shards} shards of the cases."
    if summary.table:
        yield "Answers were pooled over the runs, and rows were scored on the cases that all had answered."
        yield from left_out(summary)
    tasks = defaultdict(list)
    for task in summary.counts:
        tasks[size_of(summary, task)].append(task)
    for size, own in tasks.items():
        yield f"{listed(own).capitalize()} {'each ' * (len(own) > 1)}had {size}."
    targets = [each.invocation.settings.get("precision") for each in references_of(summary)]
    if precisions := [f"±{target}" for target in dict.fromkeys(targets) if target]:
        yield (
            f"{'Cases' if all(targets) else 'In some runs, cases'} were taken in a random order{seed}, and a "
            "task was to stop early once every model's 95% interval on micro F1 was within "
            f"{listed(precisions, 'or')}, as checked at 100 cases and at every 25 more; intervals and tests "
            "are not adjusted for this."
        )
    if not summary.complete:
        yield "The evaluation is incomplete: a case with no answer is left out of that row's figures."


def left_out(summary: Summary) -> Iterator[str]:
    """What a table lacks of its runs. It is counted and not named, since a report is for sharing."""
    shared = summary.table.shared if summary.table else {}
    if cases := [f"{it.other_cases:,} for {task}" for task, it in shared.items() if it.other_cases]:
        yield f"Cases that only some rows had answered are left out: {listed(cases)}."
    if rows := [f"{len(it.left_out):,} for {task}" for task, it in shared.items() if it.left_out]:
        yield f"Rows with too few of these cases are left out: {listed(rows)}."


def _models(
    summary: Summary, rows: list[LeaderboardRow], names: Mapping[str, str], redactor: Redactor
) -> Iterator[str]:
    versions = model_versions(summary)

    def described(row: LeaderboardRow) -> str:
        own = f"version {listed(versions[row.label])}" if versions[row.label] else "version not reported"
        parameters = summary.run.settings_of(row).get("parameters", {})
        details = [own, *(f"{name}={shown(value)}" for name, value in parameters.items())]
        return f"{names[row.label]} ({redactor.scrub(', '.join(details))})"

    if rows:
        yield (
            f"The model{'s were' if len(rows) > 1 else ' was'} {listed(map(described, rows))}, with other "
            "parameters at the provider's defaults."
        )


def _asking(summary: Summary, rows: list[LeaderboardRow], names: Mapping[str, str]) -> Iterator[str]:
    shipped, ways = Prompts().checksum, defaultdict(list)
    for row in rows:
        identity = identity_of(summary, row)
        prompts = identity["prompts"]
        whose = "the tool's own" if prompts == shipped else "custom"
        parts = [
            *_variant(identity["variant"]),
            f"with {whose} prompts (checksum {prompts[:_CHECKSUM]})",
        ]
        if (repeats := identity["repeats"]) > 1:
            parts.append(f"{repeats} times for each case, with counts summed over the repeats")
        reprompts = identity.get("reprompts")
        again = f"reprompted up to {counted(reprompts, 'time')}" if reprompts else "not reprompted"
        ways[f"{', '.join(parts)}; an answer with no readable list was {again}"].append(names[row.label])
    for way, own in ways.items():
        who = listed(own) if len(ways) > 1 else "They" if len(own) > 1 else "It"
        yield f"{who} {'were' if len(own) > 1 else 'was'} asked {way}."


def _variant(variant: Mapping[str, Any]) -> Iterator[str]:
    shots = variant.get("shots")
    strategy, checksum = variant.get("strategy"), variant.get("checksum", "")
    is_own = checksum and strategy != "chain-of-thought"
    if is_own:
        yield f"through a custom strategy (checksum {checksum[:_CHECKSUM]})"
    if shots:
        likeness = ", chosen for each case by similarity" if variant.get("example_model") else ""
        yield f"with {counted(shots, 'example')} from the training split{likeness}"
    elif not is_own:
        yield "zero-shot"
    if strategy == "chain-of-thought":
        yield "for step-by-step reasoning and then for the list"
    if votes := variant.get("votes"):
        yield f"for {votes} samples, keeping the codes that more than half of them gave"
    if variant.get("strategy") == "agent":
        yield f"with tools to search the code pool for up to {counted(variant['tool_turns'], 'turn')}"
    if variant.get("strategy") == "workflow":
        yield "with a case's tasks in one conversation"
    if without := variant.get("without"):
        yield f"without the record's {listed(without, 'or')}"
    if variant.get("answer_format") == "json":
        yield "with answers held to a JSON schema"


def _answers(summary: Summary, rows: list[LeaderboardRow]) -> Iterator[str]:
    own = [each for counts in summary.counts.values() for each in counts.rows if each.row in rows]

    def total(name: str) -> int:
        return sum(getattr(each, name) for each in own)

    def were(name: str) -> str:
        return f"{f'{total(name):,}' if total(name) else 'none'} {'were' if total(name) > 1 else 'was'}"

    if own:
        yield (
            f"Of {counted(total('answers'), 'answer')}, {were('reprompted')} reprompted, "
            f"{were('truncated')} given on a record shortened to fit the context window, and "
            f"{were('cut_off')} cut off at the output limit."
        )


def _imported(names: list[str]) -> Iterator[str]:
    if names:
        yield (
            f"The answers of {listed(names)} were made elsewhere and imported for scoring, so the tool has "
            "no record of the model version, prompts, reprompts or shortening of records behind them."
        )


def _scoring(summary: Summary, redactor: Redactor) -> Iterator[str]:
    scorers = {task: summary.invocation.scorers[task] for task in summary.counts}
    matchers = defaultdict(list)
    for task, scorer in scorers.items():
        notation = scorer.get("notation", "both")
        embedder = embedding_model(scorer, redactor)
        matchers[
            f"the {scorer.get('matcher')} matcher (version {scorer.get('version')}"
            + (f", embedding model {embedder})" if embedder else ")")
            + (f", reading each item's {notation} alone" if notation != "both" else "")
        ].append(task)
    used = (text + (f" for {listed(own)}" if len(matchers) > 1 else "") for text, own in matchers.items())
    yield f"Answers were parsed into items and mapped to codes by {listed(used)}."
    unmatched = ""
    if open_tasks := [task for task, scorer in scorers.items() if "labels" not in scorer]:
        where = f" for {listed(open_tasks)}" if len(open_tasks) < len(scorers) else ""
        unmatched = f", and unmatched items{where} as false positives"
    yield f"Refusals and unreadable answers were scored as empty{unmatched}."
    yield from summary.adjustment_notes()

    def hierarchy(task: Task) -> str:
        tree = redactor.scrub(str(scorers[task].get("tree")))
        name = tree if tree.startswith(SYSTEMS[task]) else f"{SYSTEMS[task]}, {tree}"
        return f"{task}: {name}, {len(scorers[task]['levels'])} levels"

    yield (
        "Predicted and recorded codes were compared as sets at each level of the code hierarchy "
        f"({'; '.join(map(hierarchy, scorers))})."
    )
    pooling = "Micro F1 pools the counts over cases and levels"
    if len(scorers) > 1 and summary.overall:
        pooling += ", and the overall figure over tasks too"
        if any(each.selected < each.drawn for each in summary.counts.values()):
            pooling += ", with a task that stopped early weighted to its full size"
    yield f"{pooling}."


def _statistics(summary: Summary) -> Iterator[str]:
    figures = [line.figures for lines in summary.results.values() for line in lines if line.ranks]
    rule = f"fewer than {LEAST_PATIENTS} patients, or where all patients scored alike"
    if any(each.micro_f1.ci for each in figures):
        yield (
            f"Intervals are 95% expanded percentile intervals from {RESAMPLES:,} Poisson bootstrap resamples "
            f"of patients, and none is given for {rule}."
        )
    else:
        yield f"No intervals are given, since none is computed for {rule}."
    if families := {pair.task is None: pair.family for pair in summary.pairs}:
        sizes = [
            f"the {counted(size, 'overall comparison' if overall else 'single-task comparison')}"
            for overall, size in families.items()
        ]
        yield (
            "Rows were compared on their shared cases by a two-sided t test of the difference in micro F1 "
            "against its paired bootstrap standard error, with p no lower than an exact sign test allows, at "
            f"the 5% level after Holm's correction for {listed(sizes, 'and, separately, for')}."
        )
