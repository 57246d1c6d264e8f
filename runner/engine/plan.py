"""Everything that is decided before the first request. Bad input is refused here."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from runner.ask.asker import Target
from runner.cases import Dataset
from runner.digest import canonical
from runner.engine import guard
from runner.engine.models import ChosenModels, choose_models, make_target
from runner.engine.selection import Selection, Unit
from runner.engine.settings import Settings
from runner.errors import InputError
from runner.matching.embedder import DEFAULT_EMBEDDING_MODEL
from runner.prompting import truncation
from runner.prompting.templates import Prompts
from runner.scoring.scorer import Scorer, load_scorer
from runner.store import Store, runs
from runner.store.records import ZERO_SHOT, LeaderboardRow, Run
from runner.strategy import STRATEGIES
from runner.strategy.baselines import BASELINES
from runner.strategy.examples import draw_examples, training_split
from runner.strategy.setup import Setup, Variant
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
    units: list[Unit]
    scorers: Mapping[Task, Scorer]

    @property
    def targets(self) -> dict[str, Target]:
        return {each.row.model: each.target for each in self.rows if each.target}

    @cached_property
    def indexes(self) -> dict[tuple[Task, str, int], int]:
        """Each unit's place in `units`, by task, case id and repeat."""
        return {(unit.task, unit.case_id, unit.repeat): index for index, unit in enumerate(self.units)}

    def in_batch(self, target: Target) -> bool:
        return self.settings.batch and target.model.provider.batch is not None


def make_plan(settings: Settings, dataset: Dataset, store: Store, environment: Mapping[str, str]) -> Plan:
    _check_combinations(settings)
    restricted = dataset.restricted or bool(settings.shots and training_split(dataset, "--shots").restricted)
    chosen = choose_models(settings, environment, restricted=restricted)
    selection = Selection(dataset, settings.tasks, seed=settings.seed, limit=settings.limit)
    tasks = tuple(selection.cases)
    prompts = Prompts(settings.prompts)
    setups = [_setup(strategy, settings, prompts, dataset, tasks) for strategy in settings.strategy]
    targets = {name: make_target(model, own, settings, store) for name, (model, own) in chosen.models.items()}

    rows = [_plan_row(target, setup, settings, tasks) for target in targets.values() for setup in setups]
    for name in chosen.baselines:
        if served := tuple(task for task in tasks if task in BASELINES[name]):
            rows.append(PlannedRow(LeaderboardRow(name, ZERO_SHOT, served), None, setups[0]))
    if not rows:
        raise InputError("baseline/history predicts only diagnoses, so there is nothing to evaluate.")

    identity = {
        "data": dataset.checksum,
        "tasks": tasks,
        "prompts": prompts.checksum,
        "truncation": truncation.VERSION,
        "reprompts": settings.reprompts,
        "repeats": settings.repeats,
        "variants": sorted((asdict(setup.variant) for setup in setups), key=canonical),
        "examples": [dataset.train.checksum, settings.seed] if settings.shots and dataset.train else None,
        "labels": sorted(each.row.label for each in rows),
        "models": {each.row.model: _model_identity(each.target) for each in rows},
    }
    run = Run(
        runs.run_id(identity), time.time(), identity, tuple(each.row for each in rows), dataset.name,
        str(dataset.path or ""), dataset.notice, restricted,
    )  # fmt: skip
    embedding_model = settings.embedding_model or DEFAULT_EMBEDDING_MODEL
    plan = Plan(
        settings, dataset, run, not runs.has_run(store, run.id), chosen, rows, selection,
        selection.units(settings.repeats, settings.shard),
        {task: load_scorer(task, dataset.folder, settings.matcher, embedding_model) for task in tasks},
    )  # fmt: skip
    for target in targets.values():
        if restricted and plan.in_batch(target):
            guard.check_batch(target.model, chosen.consent)
    return plan


def _check_combinations(settings: Settings) -> None:
    for strategy in settings.strategy:
        if strategy not in STRATEGIES:
            raise InputError(f"Unknown strategy {strategy!r}. The strategies are {', '.join(STRATEGIES)}.")
    if settings.shots and "workflow" in settings.strategy:
        raise InputError("--shots shows examples of one task, so it cannot go with --strategy workflow.")
    if settings.precision and settings.shard:
        raise InputError("--precision decides on the first cases of the whole run, so it cannot be sharded.")


def _setup(
    strategy: str, settings: Settings, prompts: Prompts, data: Dataset, tasks: tuple[Task, ...]
) -> Setup:
    turns = settings.turns if strategy == "agent" else 0
    variant = Variant(strategy, turns, settings.shots, tuple(sorted(settings.without)), settings.format)
    setup = Setup(prompts, variant, settings.reprompts)
    if not settings.shots:
        return setup
    return replace(setup, examples={task: draw_examples(data, task, setup, settings.seed) for task in tasks})


def _plan_row(target: Target, setup: Setup, settings: Settings, tasks: tuple[Task, ...]) -> PlannedRow:
    model, variant = target.model, setup.variant
    if variant.tool_turns and model.supports_tools is False:
        raise InputError(f"--strategy agent needs tool calling, which {model.id} lacks. Nothing was sent.")
    if variant.answer_format == "json" and model.supports_schema is False:
        raise InputError(f"--format json needs answers held to a schema, which {model.id} cannot give.")
    differences = [
        variant.strategy != ZERO_SHOT and variant.strategy,
        variant.shots and f"{variant.shots}-shot",
        variant.without and f"without {'+'.join(variant.without)}",
        variant.answer_format == "json" and "json",
        settings.prompts and f"prompts {settings.prompts.resolve().name}",
        *(
            f"{name}={_shown(value)}"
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


def _shown(value: object) -> str:
    return value if isinstance(value, str) else canonical(value)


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
