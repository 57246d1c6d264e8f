"""Everything that is decided before the first request. Bad input is refused here."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from runner.ask.asker import Target
from runner.cases import Dataset
from runner.digest import as_text, canonical, digest
from runner.engine import guard
from runner.engine.models import ChosenModels, choose_models, make_target
from runner.engine.selection import Selection, Units
from runner.engine.settings import RowSettings, Settings
from runner.errors import InputError
from runner.matching.embedder import DEFAULT_EMBEDDING_MODEL
from runner.prompting import truncation
from runner.prompting.templates import Prompts
from runner.provider.model import EMBEDDED
from runner.results.adjustments import adjust, dropped_notes
from runner.scoring.scorer import Scorer, load_scorer
from runner.store import Store, runs
from runner.store.records import ZERO_SHOT, LeaderboardRow, Run
from runner.strategy.baselines import BASELINES
from runner.strategy.examples import draw_examples, similar_examples, training_split
from runner.strategy.loading import AGENT, CHAIN_OF_THOUGHT, SELF_CONSISTENCY, WORKFLOW, load_strategy
from runner.strategy.setup import Setup, Strategy, Variant
from runner.tasks import Task


@dataclass(frozen=True)
class PlannedRow:
    """A row of the leaderboard and how it gets its answers. A baseline has no target."""

    row: LeaderboardRow
    target: Target | None
    setup: Setup


@dataclass(frozen=True)
class Plan:
    settings: Settings
    dataset: Dataset
    run: Run
    is_new: bool
    chosen: ChosenModels
    rows: list[PlannedRow]
    selection: Selection
    units: Units
    scorers: Mapping[Task, Scorer]

    @property
    def targets(self) -> dict[str, Target]:
        """One for each model. Its rows differ only in parameters, and this has their highest output cap."""
        targets: dict[str, Target] = {}
        for target in (each.target for each in self.rows if each.target):
            other = targets.get(target.model.id, target)
            targets[target.model.id] = max(other, target, key=lambda each: each.parameters["max_tokens"])
        return targets

    def in_batch(self, target: Target) -> bool:
        model = target.model
        if self.run.restricted and guard.stays_live(model, self.chosen.consent):
            return False
        return self.settings.batch and model.provider.batch is not None


def make_plan(settings: Settings, dataset: Dataset, store: Store, environment: Mapping[str, str]) -> Plan:
    if _has_vote(settings):
        settings = settings.for_voting()
    named = {name: _row_settings(name, row, settings) for name, row in settings.rows.items()}
    for name, own in named.items():
        with _in_row(name):
            _check_combinations(own)
    if not named:
        _check_combinations(settings)
    restricted = dataset.restricted or (
        any(each.shots for each in (settings, *named.values()))
        and training_split(dataset, "--shots").restricted
    )
    chosen = choose_models(settings, environment, restricted=restricted)
    selection = Selection(dataset, settings.tasks, seed=settings.seed, limit=settings.limit)
    tasks = tuple(selection.cases)
    prompts = Prompts(settings.prompts)
    strategies = _load_strategies(settings)
    rows = _model_rows(settings, strategies, named, chosen, dataset, tasks, store)
    chosen.notices += _about_votes(rows, settings.votes)
    for name in chosen.baselines:
        if served := tuple(task for task in tasks if task in BASELINES[name]):
            rows.append(PlannedRow(LeaderboardRow(name, ZERO_SHOT, served), None, Setup(prompts)))
    if not rows:
        raise InputError("baseline/history predicts only diagnoses, so there is nothing to evaluate.")

    identity = {
        "data": dataset.checksum,
        "tasks": tasks,
        "prompts": prompts.checksum,
        "truncation": truncation.VERSION,
        "reprompts": settings.reprompts,
        "repeats": settings.repeats,
        "variants": sorted(
            (_variant(each, settings, prompts).identity for each in strategies), key=canonical
        ),
        "examples": _examples_identity(_variant(strategies[0], settings, prompts), dataset, settings.seed),
        "labels": sorted(each.row.label for each in rows),
        "models": {each.row.model: _model_identity(each.target) for each in rows},
    }
    if any(model in chosen.row_names for model in chosen.models):
        identity |= _rows_identity(rows, dataset, settings.seed)
        chosen.notices += _flags_kept_from_rows(settings)
    run_id = runs.review_id(identity) if settings.is_review else runs.run_id(identity)
    run = Run(
        run_id, time.time(), identity, tuple(each.row for each in rows), dataset.name,
        str(dataset.path or ""), dataset.notice, restricted,
    )  # fmt: skip
    embedding_model = settings.embedding_model or DEFAULT_EMBEDDING_MODEL
    scorers = {task: load_scorer(task, dataset.folder, settings.matcher, embedding_model) for task in tasks}
    scorers = adjust(scorers, settings.labels, settings.corrections, dataset)
    for last in runs.invocations(store, run.id)[:1]:
        chosen.notices += dropped_notes(last.scorers, {task: it.description for task, it in scorers.items()})
    plan = Plan(
        settings, dataset, run, not runs.has_run(store, run.id), chosen, rows, selection,
        Units(selection, settings.repeats, settings.shard), scorers,
    )  # fmt: skip
    for target in plan.targets.values():
        if restricted and plan.in_batch(target):
            guard.check_batch(target.model, chosen.consent)
    return plan


def _model_rows(
    settings: Settings,
    strategies: list[Strategy],
    named: Mapping[str, Settings],
    chosen: ChosenModels,
    dataset: Dataset,
    tasks: tuple[Task, ...],
    store: Store,
) -> list[PlannedRow]:
    """Each model's named rows, or if it has none, a row for each of the run's strategies."""

    @cache
    def setups(name: str | None) -> list[Setup]:
        asked = named[name] if name else settings
        _check_combinations(asked)
        prompts = Prompts(asked.prompts)
        loaded = _load_strategies(asked) if name else strategies
        return [_setup(strategy, asked, prompts, dataset, tasks, store) for strategy in loaded]

    rows = []
    for model, own in chosen.models.values():
        for name in chosen.row_names.get(model.id, ()):
            with _in_row(name):
                target = make_target(model, settings.rows[name].over(own), named[name], store)
                planned = _plan_row(target, setups(name)[0], named[name], tasks)
            rows.append(replace(planned, row=replace(planned.row, variant=name)))
        if model.id not in chosen.row_names:
            target = make_target(model, own, settings, store)
            rows += [_plan_row(target, setup, settings, tasks) for setup in setups(None)]
    return rows


@contextmanager
def _in_row(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Row {name!r}: {error}") from None


def _row_settings(name: str, row: RowSettings, settings: Settings) -> Settings:
    own = row.over(settings)
    if len(own.strategy) > 1:
        raise InputError(f"Row {name!r} needs one strategy, and the run has several. Give the row its own.")
    return own


def _flags_kept_from_rows(settings: Settings) -> Iterator[str]:
    """A row's name speaks for its own settings, so no flag changes them."""
    flags = settings.flags
    for name, row in settings.rows.items():
        own = row.model_dump(exclude_unset=True, exclude={"model", "params"})
        kept = [key for key in own if key in flags and flags[key] != own[key]]
        kept += [key for key, value in flags.get("params", {}).items() if row.params.get(key, value) != value]
        if kept:
            yield f"Row {name!r} keeps its own {' and '.join(kept)}. Flags set only what a row leaves out."


def _check_combinations(settings: Settings) -> None:
    if settings.examples == "similar" and not settings.shots:
        raise InputError("--examples similar needs --shots K, the number of examples for each case.")
    if SELF_CONSISTENCY in settings.strategy and settings.votes < 2:
        raise InputError("--strategy self-consistency is a vote among repeats. Add --repeats N, such as 5.")
    if settings.shots and WORKFLOW in settings.strategy:
        raise InputError("--shots shows examples of one task, so it cannot go with --strategy workflow.")
    if settings.precision and settings.shard:
        raise InputError("--precision decides on the first cases of the whole run, so it cannot be sharded.")


def _has_vote(settings: Settings) -> bool:
    of_rows = [each for row in settings.rows.values() for each in row.strategy or ()]
    return SELF_CONSISTENCY in (*settings.strategy, *of_rows)


def _about_votes(rows: list[PlannedRow], votes: int) -> Iterator[str]:
    asked = [(each.row.label, each.target, each.setup.variant) for each in rows if each.target]
    if votes > 1 and not all(variant.votes for _, _, variant in asked):
        yield f"--repeats {votes} is the size of the vote. The rows that do not vote are asked once."
    for label, target, variant in asked:
        default = 0 if target.model.provider.name == EMBEDDED else None
        if variant.votes and target.parameters.get("temperature", default) == 0:
            yield f"{label} is at temperature 0, so its samples will hardly differ. Set --param temperature."


def _load_strategies(settings: Settings) -> list[Strategy]:
    loaded = [load_strategy(each, turns=settings.turns, votes=settings.votes) for each in settings.strategy]
    names = [each.name for each in loaded]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two strategies are named {twice[0]}. Rename one, or give each a named row.")
    return loaded


def _variant(strategy: Strategy, settings: Settings, prompts: Prompts) -> Variant:
    name, is_similar = strategy.name, settings.shots and settings.examples == "similar"
    return Variant(
        name,
        settings.turns if name == AGENT else 0,
        settings.shots,
        tuple(sorted(settings.without)),
        settings.format,
        checksum=prompts.checksum_of(name) if name == CHAIN_OF_THOUGHT else strategy.checksum,
        votes=settings.votes if name == SELF_CONSISTENCY else None,
        example_model=(settings.example_model or DEFAULT_EMBEDDING_MODEL) if is_similar else None,
    )


def _setup(
    strategy: Strategy,
    settings: Settings,
    prompts: Prompts,
    data: Dataset,
    tasks: tuple[Task, ...],
    store: Store,
) -> Setup:
    setup = Setup(prompts, _variant(strategy, settings, prompts), settings.reprompts, strategy=strategy)
    if not settings.shots:
        return setup
    if model := setup.variant.example_model:
        return replace(setup, similar_examples=similar_examples(data, setup, store, model))
    return replace(setup, examples={task: draw_examples(data, task, setup, settings.seed) for task in tasks})


def _plan_row(target: Target, setup: Setup, settings: Settings, tasks: tuple[Task, ...]) -> PlannedRow:
    model, variant = target.model, setup.variant
    if variant.tool_turns and model.supports_tools is False:
        raise InputError(f"--strategy agent needs tool calling, which {model.id} lacks. Nothing was sent.")
    if variant.answer_format == "json" and model.supports_schema is False:
        raise InputError(f"--format json needs answers held to a schema, which {model.id} cannot give.")
    differences = [
        variant.strategy != ZERO_SHOT and variant.strategy,
        variant.votes and f"{variant.votes} votes",
        variant.shots and f"{variant.shots}-shot{' similar' if variant.example_model else ''}",
        variant.without and f"without {'+'.join(variant.without)}",
        variant.answer_format == "json" and "json",
        settings.prompts and not settings.is_review and f"prompts {settings.prompts.resolve().name}",
        *(
            f"{name}={as_text(value)}"
            for name, value in sorted(target.parameters.items())
            if name != "max_tokens"
        ),
        settings.repeats > 1 and f"{settings.repeats} repeats",
    ]
    name = ", ".join(each for each in differences if isinstance(each, str)) or ZERO_SHOT
    cap = target.parameters["max_tokens"]
    chars = model.window and truncation.prompt_chars(model.window, cap)
    return PlannedRow(
        LeaderboardRow(model.id, name, tasks), target, replace(setup, prompt_chars=chars, max_tokens=cap)
    )


def _examples_identity(variant: Variant, dataset: Dataset, seed: int) -> list[object] | None:
    if not (variant.shots and dataset.train):
        return None
    return [dataset.train.checksum, None if variant.example_model else seed]


def _rows_identity(rows: list[PlannedRow], dataset: Dataset, seed: int) -> dict[str, Any]:
    """The identity's parts for a run with named rows. A setting that every row replaces is not in them."""
    own: dict[str, dict[str, Any]] = {}
    labels: dict[str, str] = {}
    models = {each.row.model: {**_model_identity(each.target), "parameters": {}} for each in rows}
    for each in rows:
        if each.target:
            label, setup = each.row.label, each.setup
            own[label] = {
                "prompts": setup.prompts.checksum,
                "variant": setup.variant.identity,
                "examples": _examples_identity(setup.variant, dataset, seed),
                "parameters": dict(each.target.parameters),
            }
            if (first := labels.setdefault(canonical([each.row.model, own[label]]), label)) != label:
                raise InputError(f"The rows {first} and {label} ask in the same way. Change or remove one.")
    prompts = sorted({each["prompts"] for each in own.values()})
    variants = {canonical(each["variant"]): each["variant"] for each in own.values()}
    return {
        "rows": own,
        "prompts": prompts[0] if len(prompts) == 1 else digest(prompts),
        "variants": [variants[key] for key in sorted(variants)],
        "examples": next((each["examples"] for each in own.values() if each["examples"]), None),
        "models": models,
    }


def _model_identity(target: Target | None) -> dict[str, Any]:
    if target is None:
        return {"endpoint": None, "parameters": {}, "window": None, "max_output": None}
    model = target.model
    return {
        "endpoint": model.endpoint,
        "parameters": dict(target.parameters),
        "window": model.window,
        "max_output": model.max_output,
    }
