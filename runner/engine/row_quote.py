"""One row's lines of a quote: its requests, added up into tokens, money and time."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from runner.ask.asker import Target
from runner.ask.budget import most_input_tokens
from runner.ask.limiter import MOST_IN_FLIGHT, lowest
from runner.ask.sender import estimate_input_tokens
from runner.ask.token_quota import CHARS_PER_TOKEN
from runner.engine import likely_cost
from runner.engine.ask_sequences import MeasuredPrompt
from runner.engine.models import provider_limits
from runner.engine.plan import Plan, PlannedRow
from runner.provider.call import Request, Usage, key_maker
from runner.store import Store
from runner.strategy.builtin import CALLS_PER_TURN
from runner.strategy.tools import RESULT_CHARS
from runner.tasks import Task

_FOLLOW_UP_BYTES = 400
_OUTPUT_TOKENS_PER_S = 60


@dataclass
class QuoteLine:
    """One model on one task. Tokens and money are those still to be paid for."""

    label: str
    model: str
    task: Task
    batch: bool
    requests: int = 0
    """Cached ones included. Reprompts count only in the worst case."""
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    expected_usd: float | None = 0.0
    likely_low_usd: float | None = 0.0
    likely_high_usd: float | None = 0.0
    worst_usd: float | None = 0.0
    reserved_usd: float = 0.0
    """The sum of what each request reserves while it is out."""
    stored_usd: float = 0.0
    """What the cached replies cost."""
    largest_usd: float = 0.0
    """The most that one request reserves."""
    most_input_tokens: int = 0
    """The most input that one request reserves for."""
    longest_input_tokens: int = 0
    seconds: float | None = None
    """For all of the model's tasks, which run together. None for batch jobs and local models, whose pace
    cannot be told."""


class Form(NamedTuple):
    """A request less its messages."""

    parameters: Mapping[str, Any]
    key: Callable[[Sequence[str], int], str]
    tokens: int
    most_tokens: int
    caps: tuple[int, ...]
    """Its output cap, and any raised one."""


def form_of(target: Target, parameters: Mapping[str, Any]) -> Form:
    model, cap = target.model, parameters["max_tokens"]
    empty = Request(model.id, model.endpoint, (), parameters)
    key = key_maker(model.id, model.endpoint, parameters)
    caps = (cap, target.raised_cap) if target.raised_cap > cap else (cap,)
    return Form(parameters, key, estimate_input_tokens(empty), most_input_tokens(empty), caps)


class RowQuote:
    def __init__(self, plan: Plan, store: Store, planned: PlannedRow, target: Target) -> None:
        self._plan, self._target, self._variant = plan, target, planned.setup.variant
        self._turns = 1 + planned.setup.reprompts + self._variant.tool_turns
        self._growth = _FOLLOW_UP_BYTES + bool(self._variant.tool_turns) * CALLS_PER_TURN * RESULT_CHARS
        self._output, self.knows_lengths = likely_cost.output_tokens(store, target)
        self.lines = {
            task: QuoteLine(planned.row.label, target.model.id, task, plan.in_batch(target))
            for task in plan.scorers
        }

    def add_stored(self, task: Task, cost_usd: float | None) -> None:
        line = self.lines[task]
        line.requests += 1
        line.cached += 1
        line.stored_usd += cost_usd or 0

    def add_unpaid(self, task: Task, prompt: MeasuredPrompt, form: Form, *, is_first: bool) -> None:
        """`is_first` says that its unit has no earlier request to pay for."""
        line, model = self.lines[task], self._target.model
        tokens = prompt.tokens + form.tokens
        line.requests += 1
        line.input_tokens += tokens
        line.output_tokens += self._output.expected
        line.longest_input_tokens = max(line.longest_input_tokens, tokens, prompt.chars // CHARS_PER_TOKEN)
        if (price := model.price) is None:
            line.expected_usd = line.worst_usd = None
            return
        usage = Usage(tokens, self._output.expected)
        line.expected_usd = (line.expected_usd or 0) + price.cost(usage, batch=line.batch)
        size, reserve = prompt.json_bytes + form.most_tokens, model.reasoning_reserve
        reserved_usd = price.worst_case(size, form.caps[0] + reserve, batch=line.batch)
        line.reserved_usd += reserved_usd
        line.largest_usd = max(line.largest_usd, reserved_usd)
        line.most_input_tokens = max(line.most_input_tokens, size)
        if self._variant.tool_turns and not is_first:
            return  # An agent's later turns are among those counted for its first.
        # Every turn fills its cap with reasoning and is tried again, and no turn is left unused.
        first = max(prompt.assistant_turns - self._variant.shots, 0) * self._turns
        growth, worst_usd = form.caps[-1] + self._growth, line.worst_usd or 0
        for turn in range(first, first + self._turns):
            most = min(size + turn * growth, model.window) if model.window else size + turn * growth
            for cap in form.caps:
                worst_usd += price.worst_case(most, cap + reserve, batch=line.batch)
        line.worst_usd = worst_usd

    def finished_lines(self) -> list[QuoteLine]:
        seconds = None if self._plan.in_batch(self._target) else self._seconds()
        return [replace(self._with_range(line), seconds=seconds) for line in self.lines.values()]

    def _with_range(self, line: QuoteLine) -> QuoteLine:
        if not (line.expected_usd and line.worst_usd):
            return replace(line, likely_low_usd=line.expected_usd, likely_high_usd=line.expected_usd)
        unpaid = line.requests - line.cached
        low, high = likely_cost.range_usd(
            self._target.model,
            line.input_tokens / unpaid,
            self._output,
            sharing=self._plan.selection.mean_tasks * self._plan.settings.repeats,
            batch=line.batch,
        )
        return replace(
            line,
            likely_low_usd=min(unpaid * low, line.expected_usd),
            likely_high_usd=max(min(unpaid * high, line.worst_usd), line.expected_usd),
        )

    def _seconds(self) -> float | None:
        model, lines = self._target.model, self.lines.values()
        if model.is_local and any(line.requests > line.cached for line in lines):
            return None
        shared, own = provider_limits(model, self._plan.settings), model.limits
        sharing = sum(it.row.model.startswith(f"{model.provider.prefix}/") for it in self._plan.rows)
        siblings = sum(it.row.model == model.id for it in self._plan.rows)
        requests = sum(line.requests - line.cached for line in lines)
        tokens = sum(line.input_tokens for line in lines)
        if model.provider.tpm_counts_cap:
            tokens += requests * self._target.parameters["max_tokens"]
        else:
            tokens += sum(line.output_tokens for line in lines)
        at_once, rpm, tpm = (
            lowest(mine and mine / siblings, ours and ours / sharing)
            for mine, ours in zip(vars(own).values(), vars(shared).values(), strict=True)
        )
        reply_s = 1 + self._output.expected / _OUTPUT_TOKENS_PER_S
        return max(
            math.ceil(requests / (at_once or MOST_IN_FLIGHT)) * reply_s,
            60 * requests / rpm if rpm else 0,
            60 * tokens / tpm if tpm else 0,
        )
