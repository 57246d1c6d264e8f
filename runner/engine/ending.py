"""How an invocation ended."""

from dataclasses import dataclass
from typing import Any

from runner.ask.decisions import Decisions
from runner.engine.plan import Plan
from runner.engine.progress import Progress
from runner.results.summary import Summary, summarise
from runner.store import Store, ledger
from runner.store.records import Invocation
from runner.store.results import scopes


@dataclass(frozen=True)
class Ending:
    summary: Summary
    invocation: Invocation
    spend: ledger.Spend
    is_new: bool
    spent_now_usd: float | None
    saved_usd: float | None
    would_reprompt: int
    """How many answers rest on a reply that an earlier parser accepted, and this one would follow up."""

    @property
    def notes(self) -> list[str]:
        if not (count := self.would_reprompt):
            return []
        return [
            f"{count:,} {'answer' if count == 1 else 'answers'} would now be reprompted, for a reply that an "
            "earlier version accepted and this one cannot read. Such a reply scores as empty. To pay for "
            "the follow-ups, add --reprompt-again (in Python, reprompt_again=True)."
        ]

    @property
    def exit_status(self) -> int:
        return 0 if self.summary.complete else 130 if self.invocation.state == "interrupted" else 3

    @property
    def extras(self) -> dict[str, Any]:
        """The JSON fields that are about this invocation, beside the summary's."""
        return {
            "new": self.is_new,
            "spent_now_usd": self.spent_now_usd,
            "saved_usd": self.saved_usd,
            "problems": list(self.invocation.problems),
            "would_reprompt": self.would_reprompt,
            "notes": self.notes,
        }


def conclude(plan: Plan, store: Store, invocation: Invocation, progress: Progress) -> Ending:
    summary = summarise(store, plan.run, invocation, shard=plan.settings.shard)
    spend = ledger.spend_of(store, plan.run.id)
    count = _would_reprompt(plan, store, invocation)
    return Ending(summary, invocation, spend, plan.is_new, progress.spent_usd, progress.saved_usd, count)


def _would_reprompt(plan: Plan, store: Store, invocation: Invocation) -> int:
    if not (disputed := Decisions(store, plan.run.id).disputed()):
        return 0
    return sum(
        not disputed.isdisjoint(turns)
        for scope in scopes(store, plan.run, invocation, plan.settings.shard or (0, 1))
        for label in scope.labels
        for turns in scope.turns(label)
    )
