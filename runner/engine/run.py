"""A run from start to end, for the command line and the Python API alike."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from runner.ask.decisions import Decisions
from runner.ask.uploads import describe_remaining
from runner.cases import Dataset
from runner.engine import shortfall
from runner.engine.execution import Execution
from runner.engine.models import check_priced
from runner.engine.plan import Plan, make_plan
from runner.engine.quote import OnProgress, Quote, make_quote
from runner.engine.settings import Settings
from runner.errors import InputError
from runner.provider.catalog import read_environment
from runner.provider.client import Client
from runner.results.resuming import resume_commands
from runner.results.summary import Summary, summarise
from runner.store import Store, ledger
from runner.store.caps import caps_on
from runner.store.records import Invocation
from runner.store.results import scopes
from runner.strategy.tools import DEFINITIONS
from runner.text import counted, dollars


class Frontend(Protocol):
    """What differs between the command line and the Python API."""

    command: str
    """What resumes the run."""

    def show(self, quote: Quote) -> None: ...

    def confirm(self, quote: Quote) -> None:
        """Raise InputError unless the user accepts a quote that is high or unknown, and has no budget."""

    def starting(self) -> AbstractContextManager[object]:
        """Show life during the block, which may take seconds to load litellm."""

    def execute(self, execution: Execution) -> Invocation:
        """Run it on an event loop, show its progress, and pass interrupts on to it."""


@dataclass(frozen=True)
class Ending:
    """How an invocation ended."""

    plan: Plan
    summary: Summary
    invocation: Invocation
    spend: ledger.Spend
    spent_now_usd: float | None
    saved_usd: float | None
    interrupts: int
    would_reprompt: int
    """How many answers rest on a reply that an earlier parser accepted, and this one would follow up."""
    would_ask_again: int
    """How many rest on an overflow or an unfinished reply that an earlier version stored."""
    uploads: list[str]
    """What providers may still hold of the store's batch jobs, in words."""
    resume: list[str]
    """The commands that would take the run further."""
    overrun_usd: float
    """How far this invocation's bills went past a budget."""

    @property
    def notes(self) -> list[str]:
        notes = list(self.uploads)
        if self.overrun_usd:
            notes.append(
                f"The spend is {dollars(self.overrun_usd)} over the budget. Either the budget was lowered "
                "meanwhile, or a provider billed more than a request's worst case."
            )
        if count := self.would_reprompt:
            notes.append(
                f"{counted(count, 'answer')} would now be reprompted, for a reply "
                "that an earlier version accepted and this one cannot read. Such a reply scores as empty. "
                "To pay for the follow-ups, add --reprompt-again (in Python, reprompt_again=True)."
            )
        if count := self.would_ask_again:
            notes.append(
                f"{counted(count, 'answer')} may have been cut short without need: "
                "an earlier version cut records for a token quota or a busy server too, and kept replies "
                "that broke off. To pay for asking again with the whole record, add --ask-again "
                "(in Python, ask_again=True)."
            )
        return notes

    @property
    def exit_status(self) -> int:
        return 0 if self.summary.complete else 130 if self.invocation.state == "interrupted" else 3

    @property
    def extras(self) -> dict[str, Any]:
        """The JSON fields that are about this invocation, beside the summary's."""
        return {
            "new": self.plan.is_new,
            "spent_now_usd": self.spent_now_usd,
            "saved_usd": self.saved_usd,
            "problems": list(self.invocation.problems),
            "would_reprompt": self.would_reprompt,
            "would_ask_again": self.would_ask_again,
            "notes": self.notes,
        }


def run(
    settings: Settings, dataset: Dataset, frontend: Frontend, on_quoting: OnProgress | None = None
) -> Ending:
    """Plan, quote, check, confirm, execute, summarise. Nothing is sent before it executes."""
    with quoted(settings, dataset, on_quoting) as (quote, store):
        plan, client = quote.plan, Client()
        store.require_writable()
        store.owners.join()  # So that nothing is purged while the quote waits to be accepted.
        frontend.show(quote)
        _check_keys(quote)
        if quote.needs_confirmation and settings.budget is None:
            frontend.confirm(quote)
        with frontend.starting():
            _check_parameters(quote, client)
        execution = Execution(quote, store, client, frontend.command)
        invocation = frontend.execute(execution)
        whole = execution.progress.whole
        return Ending(
            plan,
            summarise(store, plan.run, invocation, shard=settings.shard),
            invocation,
            ledger.spend_of(store, plan.run.id),
            whole.spent_usd,
            whole.saved_usd,
            execution.interrupts,
            _would_reprompt(plan, store, invocation),
            whole.doubtful,
            uploads=describe_remaining(store),
            resume=resume_commands(store, invocation),
            overrun_usd=_overrun_usd(plan, store) if whole.spent_usd else 0,
        )


@contextmanager
def quoted(
    settings: Settings, dataset: Dataset, on_progress: OnProgress | None = None
) -> Iterator[tuple[Quote, Store]]:
    """A run's quote, which holds its plan, and its open store. A dry run goes no further."""
    with Store(settings.cache) as store:
        quote = make_quote(make_plan(settings, dataset, store, read_environment()), store, on_progress)
        _check_prices(quote)
        quote.warnings += shortfall.warnings(quote)
        yield quote, store


def _check_prices(quote: Quote) -> None:
    """Under the store's budget, a model whose replies are all stored needs no price."""
    if any(cap.scope == "store" for cap in quote.caps):
        for planned in quote.rows_with_requests:
            if planned.target:
                check_priced(planned.target.model, "The store's budget")


def _check_keys(quote: Quote) -> None:
    """A model whose replies are all stored needs no key."""
    for planned in quote.rows_with_requests:
        if planned.target and (missing := planned.target.model.missing):
            raise InputError(
                f"{planned.row.model} needs {' and '.join(missing)}, in the environment or ./.env."
            )


def _check_parameters(quote: Quote, client: Client) -> None:
    """Check that each parameter would be sent. This loads litellm, if there is anything to send."""
    for planned in quote.rows_with_requests:
        target, variant = planned.target, planned.setup.variant
        tools = {"tools": DEFINITIONS, "tool_choice": "none"} if variant.tool_turns else {}
        if target and planned.setup.strategy.is_own:
            for parameters in quote.parameters[planned.row.label]:
                client.prepare(target.model, parameters)
        elif target:
            client.prepare(target.model, {**target.parameters, **variant.parameters, **tools})


def _overrun_usd(plan: Plan, store: Store) -> float:
    caps = caps_on(store, plan.run.id, plan.settings.budget, plan.settings.shard)
    return max([0, *(-cap.left_usd for cap in caps)])


def _would_reprompt(plan: Plan, store: Store, invocation: Invocation) -> int:
    if not (disputed := Decisions(store, plan.run.id).disputed()):
        return 0
    return sum(
        not disputed.isdisjoint(turns)
        for scope in scopes(store, plan.run, invocation, plan.settings.shard or (0, 1))
        for label in scope.labels
        for turns in scope.turns(label)
    )
