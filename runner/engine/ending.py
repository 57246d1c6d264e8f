"""How an invocation ended."""

from dataclasses import dataclass
from typing import Any

from runner.engine.plan import Plan
from runner.engine.progress import Progress
from runner.results.summary import Summary, summarise
from runner.store import Store, ledger
from runner.store.records import Invocation


@dataclass(frozen=True)
class Ending:
    summary: Summary
    invocation: Invocation
    spend: ledger.Spend
    is_new: bool
    spent_now_usd: float | None
    saved_usd: float | None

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
        }


def conclude(plan: Plan, store: Store, invocation: Invocation, progress: Progress) -> Ending:
    summary = summarise(store, plan.run, invocation, shard=plan.settings.shard)
    spend = ledger.spend_of(store, plan.run.id)
    return Ending(summary, invocation, spend, plan.is_new, progress.spent_usd, progress.saved_usd)
