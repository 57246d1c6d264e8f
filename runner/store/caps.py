"""The caps on spending: the store's own, a run's `--budget`, and a shard's share of that."""

import math
from dataclasses import dataclass
from typing import Literal

from runner.store.database import Store
from runner.store.ledger import committed_nano, to_nano


@dataclass(frozen=True, slots=True)
class Cap:
    scope: Literal["store", "run", "shard"]
    budget_nano: int
    committed_nano: int
    """Spent, possibly spent or reserved."""
    shares: int = 1
    """How many shards divide the budget."""

    @property
    def budget_usd(self) -> float:
        return self.budget_nano / 1e9

    @property
    def left_nano(self) -> int:
        return self.budget_nano // self.shares - self.committed_nano

    @property
    def left_usd(self) -> float:
        return self.left_nano / 1e9

    def budget_for(self, more_usd: float) -> float:
        """The budget that would leave this much, rounded up to cents, or to two figures if it is small.

        >>> [Cap("run", 0, 10**6).budget_for(usd) for usd in (0.00021, 12.3)]
        [0.0013, 12.31]
        """
        usd = max((self.committed_nano / 1e9 + more_usd) * self.shares, 1e-4)
        places = min(max(2, 1 - math.floor(math.log10(usd))), 4)
        return float(math.ceil(usd * 10**places) / 10**places)


def store_cap(store: Store) -> Cap | None:
    row = store.row("select nano_usd, (select coalesce(sum(nano_usd), 0) from spend) from budget")
    return Cap("store", *row) if row else None


def set_store_cap(store: Store, budget_usd: float | None) -> None:
    """It holds from the next request of every process. None lifts it."""
    store.sync_every_commit()
    with store.writing() as db:
        db.execute("delete from budget")
        if budget_usd is not None:
            db.execute("insert into budget values (?)", [to_nano(budget_usd)])


def caps_on(store: Store, run: str, budget_usd: float | None, shard: tuple[int, int] | None) -> list[Cap]:
    """A shard may spend its share of the run's budget, since it may not see the others' store."""
    caps = [cap] if (cap := store_cap(store)) else []
    if (budget_nano := to_nano(budget_usd)) is not None:
        caps.append(Cap("run", budget_nano, committed_nano(store, run)))
        if shard:
            caps.append(Cap("shard", budget_nano, committed_nano(store, run, shard_name(shard)), shard[1]))
    return caps


def shard_name(shard: tuple[int, int] | None) -> str:
    return "{}/{}".format(*shard) if shard else ""
