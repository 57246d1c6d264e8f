"""The ledger of calls. An open call both reserves money and keeps other processes off its request."""

import math
import time
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass

from runner.digest import canonical
from runner.provider.call import Usage
from runner.provider.prices import Price
from runner.store.database import Store

GROUPINGS = {"model": "model", "run": "run", "month": "strftime('%Y-%m', sent_at, 'unixepoch')"}


@dataclass(frozen=True, slots=True)
class OpenCall:
    id: str
    key: str
    owner: str
    job: str | None


@dataclass(frozen=True, slots=True)
class Spend:
    """What some calls have cost, such as a run's over its lifetime."""

    billed_usd: float | None = 0.0
    """None if a reply has no known price."""
    possibly_usd: float = 0.0
    """The worst case of requests that were sent and never answered, or answered without usage."""
    pending_usd: float = 0.0
    """The worst case of requests now in flight or in a batch job."""
    requests: int = 0
    unpriced: int = 0
    """How many of the requests have no known price."""
    priced_usd: float = 0.0
    """What was billed for the others."""


def to_nano(usd: float | None) -> int | None:
    return None if usd is None else math.ceil(round(usd * 1e9, 3))


def open_call(store: Store, key: str) -> OpenCall | None:
    row = store.row("select id, key, owner, job from calls where key = ? and state = 'sent'", [key])
    return OpenCall(*row) if row else None


def committed_nano(store: Store, run: str, shard: str | None = None) -> int:
    """All that a run, or one shard of it, has spent or may have spent."""
    (total,) = store.row(
        "select coalesce(sum(nano_usd), 0) from spend where run = ? and shard = coalesce(?, shard)",
        [run, shard],
    )
    return int(total)


def begin_call(
    store: Store, run: str, shard: str, key: str, model: str, worst_usd: float | None, job: str | None
) -> OpenCall:
    call = OpenCall(uuid.uuid4().hex, key, store.owners.me, job)
    with store.writing() as db:
        db.execute(
            "insert into calls values (?, ?, ?, ?, ?, ?, ?, 'sent', ?, ?)",
            [call.id, run, shard, key, model, call.owner, job, to_nano(worst_usd), time.time()],
        )
    return call


def bill_call(store: Store, call: OpenCall, cost_usd: float | None) -> None:
    with store.writing() as db:
        db.execute(
            "update calls set state = 'billed', nano_usd = ? where id = ?", [to_nano(cost_usd), call.id]
        )


def end_call(store: Store, call: OpenCall, *, maybe_billed: bool) -> None:
    """Close a call that gave no bill. Its reservation stays charged if the provider may have charged."""
    change = "update calls set state = 'possibly billed'" if maybe_billed else "delete from calls"
    with store.writing() as db:
        db.execute(f"{change} where id = ? and state = 'sent'", [call.id])


def release_job(store: Store, job: str) -> None:
    """An abandoned batch job turns out never to have been made, so nothing was spent on it."""
    with store.writing() as db:
        db.execute("delete from calls where job = ? and state = 'possibly billed'", [job])


def write_off_dead_calls(store: Store) -> None:
    """Whatever a killed process had in flight was possibly billed. Its batch jobs live on."""
    owners = list(store.rows("select distinct owner from calls where state = 'sent' and job is null"))
    for (owner,) in owners:
        if not store.owners.is_alive(owner):
            with store.writing() as db:
                db.execute(
                    "update calls set state = 'possibly billed' "
                    "where state = 'sent' and job is null and owner = ?",
                    [owner],
                )


def has_live_calls(store: Store, run: str | None) -> bool:
    """Whether any process has a live request in flight, of this run or with None of any."""
    query = "select 1 from calls indexed by calls_open where state = 'sent' and job is null"
    return store.row(f"{query} and run = coalesce(?, run)", [run]) is not None


def spend_of(store: Store, run: str) -> Spend:
    return spend_by(store, None, run).get("", Spend())


def spend_by(store: Store, grouping: str | None, run: str | None = None) -> dict[str, Spend]:
    """The store's or a run's spend by one of `GROUPINGS`, earliest first. With None, it is all under `''`."""
    column, where = GROUPINGS[grouping] if grouping else "''", "where run = ?" if run else ""
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for name, state, owner, in_job, nano, requests, priced in list(
        store.rows(
            f"select {column}, state, owner, job is not null, coalesce(sum(nano_usd), 0), count(*), "
            f"count(nano_usd) from calls {where} group by 1, 2, 3, 4 order by min(sent_at)",
            [run] if run else [],
        )
    ):
        if state == "sent" and not (in_job or store.owners.is_alive(owner)):
            state = "possibly billed"
        sums[name].update({state: nano, "requests": requests, "unpriced": requests - priced})
    return {
        name: Spend(
            billed_usd=None if it["unpriced"] else it["billed"] / 1e9,
            possibly_usd=it["possibly billed"] / 1e9,
            pending_usd=it["sent"] / 1e9,
            requests=it["requests"],
            unpriced=it["unpriced"],
            priced_usd=it["billed"] / 1e9,
        )
        for name, it in sums.items()
    }


def price_unpriced(store: Store, model: str, price: Price) -> None:
    """Price what a model was sent before it had a price, so that a later budget counts it."""
    with store.writing() as db:
        for key, batch, *usage in db.execute(
            "select key, batch, input_tokens, output_tokens, cached_tokens, cache_write_tokens, "
            "reasoning_tokens from replies where model = ? and cost_usd is null and input_tokens is not null",
            [model],
        ).fetchall():
            db.execute(
                "update replies set cost_usd = ?, price = ? where key = ?",
                [price.cost(Usage(*usage), batch=bool(batch)), canonical(price.as_json()), key],
            )
        for call, state, cost, size, cap in db.execute(
            "select id, state, (select cost_usd from replies where replies.key = calls.key), "
            "  (select sum(length(message)) from json_each(requests.messages) join messages on hash = value)"
            "    + length(parameters), json_extract(parameters, '$.max_tokens') "
            "from calls join requests using (key) where calls.model = ? and nano_usd is null",
            [model],
        ).fetchall():
            amount = cost if state == "billed" and cost is not None else price.worst_case(size, cap)
            db.execute("update calls set nano_usd = ? where id = ?", [to_nano(amount), call])
