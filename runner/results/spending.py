"""What a store has spent, from its ledger alone, so that a purged run still counts."""

from dataclasses import dataclass
from typing import Any

from runner.store import Store
from runner.store.caps import store_cap
from runner.store.ledger import GROUPINGS, Spend, spend_by
from runner.store.runs import runs_and_reviews


@dataclass(frozen=True)
class Spending:
    budget_usd: float | None
    total: Spend
    groups: dict[str, dict[str, Spend]]
    """By `model`, `run` and `month`."""
    data_names: dict[str, str]
    """The data of each run that is still in the store."""

    @property
    def left_usd(self) -> float | None:
        if self.budget_usd is None:
            return None
        used_usd = self.total.priced_usd + self.total.possibly_usd + self.total.pending_usd
        return max(round(self.budget_usd - used_usd, 9), 0.0)

    def as_json(self) -> dict[str, Any]:
        groups = {
            f"{kind}s": [{kind: name, **_as_json(spend)} for name, spend in group.items()]
            for kind, group in self.groups.items()
        }
        return {"budget_usd": self.budget_usd, "left_usd": self.left_usd, **_as_json(self.total), **groups}


def read_spending(store: Store) -> Spending:
    cap = store_cap(store)
    return Spending(
        cap.budget_usd if cap else None,
        spend_by(store, None).get("", Spend()),
        {kind: spend_by(store, kind) for kind in GROUPINGS},
        {run.id: run.data_name for run in runs_and_reviews(store)},
    )


def no_spending() -> Spending:
    return Spending(None, Spend(), {kind: {} for kind in GROUPINGS}, {})


def _as_json(spend: Spend) -> dict[str, Any]:
    return {
        "requests": spend.requests,
        "cost_usd": spend.billed_usd,
        "priced_usd": spend.priced_usd,
        "unpriced_requests": spend.unpriced,
        "possibly_spent_usd": spend.possibly_usd,
        "pending_usd": spend.pending_usd,
    }
