"""What a run will cost and how long it will take, found by simulating it against the store."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from runner.engine.answers import ScoringWorker
from runner.engine.ask_sequences import AskSequences
from runner.engine.loop import run_and_close
from runner.engine.plan import Plan, PlannedRow
from runner.engine.row_quote import QuoteLine
from runner.engine.selection import Unit
from runner.engine.simulation import Simulation
from runner.provider.prices import total_usd
from runner.store import Store, jobs, ledger
from runner.store.caps import Cap, caps_on
from runner.strategy.builtin import STEPS
from runner.text import counted

__all__ = ["OnProgress", "Quote", "QuoteLine", "make_quote", "simulate"]

ASK_ABOVE_USD = 1.0
_INTERNAL = ("reserved_usd", "largest_usd", "stored_usd", "most_input_tokens", "longest_input_tokens")
_TOTALS = ("expected_usd", "likely_low_usd", "likely_high_usd")

OnProgress = Callable[[int, int], None]
"""Is told how many of the rows' answers have been quoted, and of how many. At the end they are equal."""


@dataclass
class Quote:
    plan: Plan
    lines: list[QuoteLine]
    spend: ledger.Spend
    caps: list[Cap]
    waves: int | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Notes on what the budget cannot do."""
    is_partial: bool = False
    """Whether a user's strategy could not be followed to its end, and so may cost more."""
    guesses_lengths: bool = False
    """Whether some model that will be paid has too few stored replies to tell how long they are."""
    parameters: dict[str, list[Mapping[str, Any]]] = field(default_factory=dict)
    """By row, those of one unpaid request for each set of parameter names."""

    @property
    def expected_usd(self) -> float | None:
        return total_usd([line.expected_usd for line in self.lines])

    @property
    def worst_usd(self) -> float | None:
        return None if self.is_partial else total_usd([line.worst_usd for line in self.lines])

    @property
    def needs_confirmation(self) -> bool:
        return self.expected_usd is None or self.is_partial or self.expected_usd > ASK_ABOVE_USD

    @property
    def in_words(self) -> str:
        if self.expected_usd is None:
            return "an unknown amount"
        bound = " or more" if self.worst_usd is None else f", and at worst ${self.worst_usd:,.2f}"
        return f"about ${self.expected_usd:,.2f}{bound}"

    @property
    def rows_with_requests(self) -> list[PlannedRow]:
        return [planned for planned in self.plan.rows if self.has_requests(planned.row.label)]

    def has_requests(self, label: str) -> bool:
        return any(line.requests > line.cached for line in self.lines if line.label == label)

    def worst_request_usd(self, label: str) -> float:
        lines = [line for line in self.lines if line.label == label]
        return sum(line.reserved_usd for line in lines) / max(sum(it.requests - it.cached for it in lines), 1)

    def expected_unit_usd(self, label: str) -> float:
        """On average, over the units that are still to be paid for."""
        lines = [line for line in self.lines if line.label == label]
        units = min(sum(it.requests - it.cached for it in lines), len(self.plan.units))
        return sum(line.expected_usd or 0 for line in lines) / max(units, 1)

    def longest_input_tokens(self, model: str) -> int:
        return max((line.longest_input_tokens for line in self.lines if line.model == model), default=0)

    def as_json(self) -> dict[str, Any]:
        lines = [{k: v for k, v in asdict(line).items() if k not in _INTERNAL} for line in self.lines]
        totals = {name: total_usd([line[name] for line in lines]) for name in _TOTALS}
        totals |= {"worst_usd": self.worst_usd, "waves": self.waves}
        return {**totals, "lines": lines, "notes": [*self.notes, *self.warnings]}


def make_quote(plan: Plan, store: Store, on_progress: OnProgress | None = None) -> Quote:
    """Sends nothing. It renders every prompt, so a faulty template is found here."""
    return run_and_close(asyncio.new_event_loop(), simulate(plan, store, on_progress))


async def simulate(plan: Plan, store: Store, on_progress: OnProgress | None = None) -> Quote:
    """`make_quote`, on a loop that is running."""
    caps = caps_on(store, plan.run.id, plan.settings.budget, plan.settings.shard)
    quote = Quote(plan, [], ledger.spend_of(store, plan.run.id), caps)
    tools, turns = ScoringWorker(plan, store), 1
    try:
        simulations = _simulations(plan, store, tools)
        await _count_requests(plan, simulations, on_progress or (lambda _done, _total: None))
    finally:
        tools.close()
    for simulation in simulations:
        label, lines = simulation.planned.row.label, simulation.quote.finished_lines()
        quote.lines += lines
        quote.notes += simulation.notes()
        quote.is_partial |= simulation.is_partial
        quote.parameters[label] = list(simulation.parameters.values())
        quote.guesses_lengths |= not simulation.quote.knows_lengths and any(it.expected_usd for it in lines)
        turns = max(turns, simulation.most_turns * lines[0].batch)
    if plan.settings.batch:
        quote.waves = _waves(quote) * turns
        models = [target.model for target in plan.targets.values() if not plan.in_batch(target)]
        quote.notes += [
            f"{model.id} runs live at full price, since the data is restricted. If your agreement covers "
            f"batch uploads too, add --allow-restricted {model.provider.name}:batch."
            for model in models
            if model.provider.batch
        ]
        if live := [model.id for model in models if not model.provider.batch]:
            quote.notes.append(
                f"These have no batch API here, and run live at full price: {', '.join(live)}."
            )
    if waiting := jobs.count_waiting(store, plan.run.id):
        quote.notes.append(
            f"Batch jobs already hold {counted(waiting, 'request')} of this run. They are quoted here, "
            "and will be collected at the batch price, not sent again."
        )
    if plan.settings.precision:
        quote.notes.append("This is for every case. --precision stops each task sooner if it can.")
    return quote


def _simulations(plan: Plan, store: Store, tools: ScoringWorker) -> list[Simulation]:
    """A user's strategy has no sequence: it may ask in another way each time, or fail for one model alone."""
    seen: set[int] = set()
    shared: list[AskSequences] = []
    simulations = []
    for planned in (each for each in plan.rows if each.target):
        sequences = None
        if not planned.setup.strategy.is_own:
            sequences = next((each for each in shared if each.join(planned.setup)), None)
            if sequences is None:
                shared.append(sequences := AskSequences(planned.setup, tools))
        simulations.append(Simulation(plan, store, planned, tools, sequences, seen))
    return simulations


async def _count_requests(plan: Plan, simulations: list[Simulation], on_progress: OnProgress) -> None:
    """Case by case, so that each is read once, and no two are in memory."""
    done, total = 0, len(simulations) * len(plan.units)
    for simulation in simulations:
        on_progress(done, total)
        simulation.count_finished()
        done += len(simulation.finished)
    on_progress(done, total)
    by_case: dict[str, list[Unit]] = {}
    # A request counts for the first task to need it, which in a workflow is then its own step.
    for task in STEPS:
        for unit in plan.units:
            if unit.task == task:
                by_case.setdefault(unit.case_id, []).append(unit)
    for case_id, units in by_case.items():
        if left := [(each, unit) for each in simulations for unit in units if unit not in each.finished]:
            case = plan.dataset.get(case_id)
            for simulation, unit in left:
                await simulation.count(case, unit)
            done += len(left)
            on_progress(done, total)


def _waves(quote: Quote) -> int:
    """Rounds of batch jobs for each turn of a conversation, reprompts apart."""
    settings, lines = quote.plan.settings, [line for line in quote.lines if line.batch]
    if not any(line.requests > line.cached for line in lines):
        return 0
    waves = 1
    if quote.caps:
        # A wave reserves its worst case, and what it does not spend is free for the next.
        left_usd = min(cap.left_usd for cap in quote.caps) + quote.spend.pending_usd
        reserved_usd = sum(line.reserved_usd for line in lines)
        share_spent = sum(line.expected_usd or 0 for line in lines) / (reserved_usd or 1)
        one_request_usd = reserved_usd / sum(line.requests - line.cached for line in lines)
        while reserved_usd > left_usd > one_request_usd and waves < 999:
            reserved_usd, left_usd, waves = reserved_usd - left_usd, left_usd * (1 - share_spent), waves + 1
    return waves + bool(settings.precision)
