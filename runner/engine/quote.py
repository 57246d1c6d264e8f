"""What a run will cost and how long it will take, found by rehearsing it against the store."""

import asyncio
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from runner import strategy
from runner.ask.asker import Asker, Target, Unanswered
from runner.ask.budget import most_input_tokens, total_usd
from runner.ask.cache import ReplyCache
from runner.ask.decisions import Decisions
from runner.ask.limiter import MOST_IN_FLIGHT, lowest
from runner.ask.sender import estimate_input_tokens
from runner.ask.token_quota import quota_input_tokens
from runner.engine.answers import ScoringWorker, finished_answers
from runner.engine.loop import run_and_close
from runner.engine.models import provider_limits
from runner.engine.plan import Plan, PlannedRow
from runner.engine.selection import Unit
from runner.provider.call import Failure, Reply, Request, Usage
from runner.provider.reply import read_reply
from runner.store import Store, ledger, replies
from runner.store.caps import Cap, caps_on
from runner.store.replies import StoredReply
from runner.strategy.builtin import CALLS_PER_TURN, STEPS
from runner.strategy.failures import StrategyFailed
from runner.strategy.tools import DEFINITIONS, RESULT_CHARS, SEARCH
from runner.tasks import Task

ASK_ABOVE_USD = 1.0
_ANSWER_TOKENS, _REASONING_TOKENS = 300, 1200
_TOOL_TURNS = 2
_INTERNAL = ("reserved_usd", "largest_usd", "stored_usd", "most_input_tokens", "longest_input_tokens")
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
        return f"about ${self.expected_usd:,.2f}{' or more' if self.is_partial else ''}"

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
        totals = {"expected_usd": self.expected_usd, "worst_usd": self.worst_usd, "waves": self.waves}
        return {**totals, "lines": lines, "notes": [*self.notes, *self.warnings]}


def make_quote(plan: Plan, store: Store) -> Quote:
    """Sends nothing. It renders every prompt, so a faulty template is found here."""
    return run_and_close(asyncio.new_event_loop(), rehearse(plan, store))


async def rehearse(plan: Plan, store: Store) -> Quote:
    """`make_quote`, on a loop that is running."""
    caps = caps_on(store, plan.run.id, plan.settings.budget, plan.settings.shard)
    quote = Quote(plan, [], ledger.spend_of(store, plan.run.id), caps)
    seen: set[int] = set()
    tools, turns = ScoringWorker(plan, store), 1
    try:
        for planned in plan.rows:
            if planned.target:
                rehearsal = _Rehearsal(plan, store, planned, planned.target, tools, seen)
                quote.lines += await rehearsal.lines()
                quote.notes += rehearsal.notes()
                quote.is_partial |= rehearsal.is_partial
                quote.parameters[planned.row.label] = list(rehearsal.parameters.values())
                turns = max(turns, rehearsal.most_turns * plan.in_batch(planned.target))
    finally:
        tools.close()
    if plan.settings.batch:
        quote.waves = _waves(quote) * turns
        if live := [name for name, target in plan.targets.items() if not plan.in_batch(target)]:
            quote.notes.append(
                f"These have no batch API here, and run live at full price: {', '.join(live)}."
            )
    if plan.settings.precision:
        quote.notes.append("This is for every case. --precision stops each task sooner if it can.")
    return quote


class _Rehearsal:
    """Runs the real strategy. Stored replies are replayed, and a typical one stands in for each other."""

    def __init__(
        self,
        plan: Plan,
        store: Store,
        planned: PlannedRow,
        target: Target,
        tools: ScoringWorker,
        seen: set[int],
    ) -> None:
        self._plan, self._store, self._target, self._seen = plan, store, target, seen
        self._row, self._tools = planned.row, tools
        self._setup = replace(planned.setup, use_tool=self._use_tool)
        model = target.model
        self._cache = ReplyCache(store, model, again=plan.settings.ask_again)
        typical = replies.mean_output_tokens(store, model.id, target.parameters)
        typical = typical or _ANSWER_TOKENS + _REASONING_TOKENS * model.reasons
        self._output_tokens = round(min(typical, target.parameters["max_tokens"] + model.reasoning_reserve))
        self._unpaid: list[Request] = []
        self._turns = self.most_turns = 0
        """How many stand-in replies, one after another, a unit has had so far, and any unit had."""
        self._failure: str | None = None
        self.is_partial = False
        self.parameters: dict[frozenset[str], Mapping[str, Any]] = {}
        self._lines = {
            task: QuoteLine(planned.row.label, model.id, task, plan.in_batch(target)) for task in plan.scorers
        }

    async def lines(self) -> list[QuoteLine]:
        plan = self._plan
        decisions = Decisions(self._store, plan.run.id, again=plan.settings.reprompt_again)
        finished = {
            unit: turns
            for unit, *_, turns in finished_answers(plan, self._store, decisions, self._cache, self._row)
        }
        # A request counts for the first task to need it, which in a workflow is then its own step.
        for unit in sorted(plan.units, key=lambda unit: list(STEPS).index(unit.task)):
            self._line = self._lines[unit.task]
            if (turns := finished.get(unit)) is not None:
                for key in turns:
                    self._is_new(key, cached=True)
                continue
            await self._rehearse(unit, decisions)
        seconds = None if plan.in_batch(self._target) else self._seconds()
        return [replace(line, seconds=seconds) for line in self._lines.values()]

    def notes(self) -> list[str]:
        label, is_own = self._row.label, self._setup.strategy.is_own
        if self.is_partial:
            return [
                f"{label} may cost more: the quote ran it on made-up replies, and stops where {self._failure}"
            ]
        notes = [f"{label} will leave a case unanswered: {self._failure}"] if self._failure else []
        if is_own and self.most_turns:
            notes.append(
                f"{label} was quoted on made-up replies. If real ones make it ask more, --budget caps it."
            )
        return notes

    async def _rehearse(self, unit: Unit, decisions: Decisions) -> None:
        self._unit, self._unpaid, self._turns = unit, [], 0
        ask = Asker(self._target, self._reply_to, decisions, unit.repeat, repeats=self._plan.settings.repeats)
        try:
            await strategy.answer(self._plan.dataset.get(unit.case_id), unit.task, ask, setup=self._setup)
        except StrategyFailed as error:
            if self._turns and not self.is_partial:
                self._failure, self.is_partial = str(error), True
            self._failure = self._failure or str(error)
        except Unanswered:
            pass
        self.most_turns = max(self.most_turns, self._turns)
        self._add_worst_case()

    async def _reply_to(self, request: Request, _prefix: str | None) -> Reply | Failure:
        if (found := self._cache.stored(request.key)) is not None:
            self._is_new(request.key, cached=True)
            return read_reply(found.raw) if isinstance(found, StoredReply) else found
        # Requests that are made of stand-in replies alone are equal here, and will differ for each case.
        is_made_up = self._turns and self._setup.strategy.is_own
        if self._is_new(f"{request.key}{self._unit}" if is_made_up else request.key, cached=False):
            self.parameters.setdefault(frozenset(request.parameters), request.parameters)
            self._unpaid.append(request)
            line, price = self._line, self._target.model.price
            usage = Usage(estimate_input_tokens(request), self._output_tokens)
            line.input_tokens += usage.input_tokens
            counted = quota_input_tokens(request, usage.input_tokens)
            line.longest_input_tokens = max(line.longest_input_tokens, counted)
            line.output_tokens += usage.output_tokens
            cost_usd = price.cost(usage, batch=line.batch) if price else None
            line.expected_usd = total_usd([line.expected_usd, cost_usd])
        turn = self._turns + 1
        if not self._setup.strategy.is_sequential:
            await asyncio.sleep(0)  # Requests that are made together are all seen before any has its reply.
        self._turns = max(self._turns, turn)
        return read_reply(self._typical_reply(request))

    def _is_new(self, key: str, *, cached: bool) -> bool:
        if hash(key) in self._seen:
            return False
        self._seen.add(hash(key))
        self._line.requests += 1
        self._line.cached += cached
        if cached:
            self._line.stored_usd += replies.cost_of(self._store, key) or 0
        return True

    def _typical_reply(self, request: Request) -> dict[str, Any]:
        in_lines = self._setup.strategy.is_own and "response_format" not in request.parameters
        message: dict[str, Any] = {
            "role": "assistant",
            "content": _TYPICAL_LINES if in_lines else _TYPICAL_ANSWER,
        }
        turns_used = sum("tool_calls" in each for each in request.messages)
        if (
            DEFINITIONS[0] in request.parameters.get("tools", ())
            and "tool_choice" not in request.parameters
            and turns_used < _TOOL_TURNS
        ):
            function = {"name": SEARCH, "arguments": json.dumps({"query": "typical"})}
            message = {
                "role": "assistant",
                "tool_calls": [{"id": "1", "type": "function", "function": function}],
            }
        return {"choices": [{"message": message, "finish_reason": "stop"}]}

    async def _use_tool(self, task: Task, name: str, argument: str) -> str:
        if not self._turns:  # Nothing made up has gone into the argument.
            return await self._tools.use_tool(task, name, argument)
        return self._tools.stored_tool_result(task, name, argument) or _TYPICAL_LINES

    def _add_worst_case(self) -> None:
        """Every turn fills its cap with reasoning and is tried again, and no turn is left unused."""
        line, price, setup = self._line, self._target.model.price, self._setup
        if not self._unpaid:
            return
        if price is None:
            line.worst_usd = None
            return
        reserve = self._target.model.reasoning_reserve
        tool_bytes = bool(setup.variant.tool_turns) * CALLS_PER_TURN * RESULT_CHARS
        turns = 1 + setup.reprompts + setup.variant.tool_turns
        for number, request in enumerate(self._unpaid):
            size, first_cap = most_input_tokens(request), request.parameters["max_tokens"]
            caps = {first_cap, max(first_cap, self._target.raised_cap)}
            growth = max(caps) + _FOLLOW_UP_BYTES + tool_bytes
            reserved_usd = price.worst_case(size, first_cap + reserve, batch=line.batch)
            line.reserved_usd += reserved_usd
            line.largest_usd = max(line.largest_usd, reserved_usd)
            line.most_input_tokens = max(line.most_input_tokens, size)
            if number and setup.variant.tool_turns:
                continue  # An agent's later turns are among those counted for its first.
            earlier = sum(each["role"] == "assistant" for each in request.messages) - setup.variant.shots
            for turn in range(turns):
                tokens = size + (max(earlier, 0) * turns + turn) * growth
                tokens = min(tokens, self._target.model.window or tokens)
                worst_usd = sum(price.worst_case(tokens, cap + reserve, batch=line.batch) for cap in caps)
                line.worst_usd = (line.worst_usd or 0) + worst_usd

    def _seconds(self) -> float | None:
        model, lines = self._target.model, self._lines.values()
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
        reply_s = 1 + self._output_tokens / _OUTPUT_TOKENS_PER_S
        return max(
            math.ceil(requests / (at_once or MOST_IN_FLIGHT)) * reply_s,
            60 * requests / rpm if rpm else 0,
            60 * tokens / tpm if tpm else 0,
        )


_TYPICAL_ANSWER = json.dumps({"items": [{"code": "", "name": f"typical item {n}"} for n in range(20)]})
_TYPICAL_LINES = "\n".join(f"- Typical item number {n} of a list of twenty" for n in range(20))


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
