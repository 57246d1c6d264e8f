"""What every call to one model shares, live or in a batch job: how it opens, ends, and stops the work."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from runner.ask.asker import Stopped, Unanswered
from runner.ask.budget import Budget
from runner.ask.cache import ReplyCache
from runner.ask.stop import Cause, StopReason, StopSignal
from runner.provider.call import CallError, Failure, ProviderReply, Request
from runner.provider.model import Model
from runner.provider.reply import read_reply
from runner.provider.unfinished import unfinished
from runner.store import Store, ledger, replies
from runner.store.ledger import OpenCall

NO_ROOM = "The budget has no room for the next request."
_PATIENCE_S = 180
_FIRST_PATIENCE_S = 20


@dataclass
class ModelSession:
    model: Model
    store: Store
    cache: ReplyCache
    budget: Budget
    signal: StopSignal
    request_stop: Callable[[StopReason], None]
    """The scheduler's `stop`, which sets the signal of each model that the reason concerns."""
    patience_s: float | None = None
    resubmit: bool = False
    """The user's word that an earlier command's batch jobs that cannot be found may be sent again."""

    async def wait_for_budget(self, worst_usd: float | None) -> None:
        if worst_usd is None and not self.budget.fits(None):  # The store's budget was set during the run.
            self.stop_model(
                "the store's budget needs a price, and it has none. Give one with --price IN,OUT."
            )
        async with self.signal.waiting():
            if not await self.budget.wait_for_room(worst_usd):
                self._stop(Cause.BUDGET, NO_ROOM)

    def open_call(
        self, request: Request, worst_usd: float | None, job: str | None = None
    ) -> OpenCall | Literal["taken", "no room"]:
        """Claim a request and its money in one transaction, so that no two processes send it."""
        with self.store.writing():
            if self.cache.is_taken(request.key):
                return "taken"
            if not self.budget.fits(worst_usd):
                return "no room"
            replies.save_request(self.store, request)
            return self.budget.reserve(request, worst_usd, job)

    def settle(
        self, call: OpenCall, raw: Mapping[str, Any]
    ) -> tuple[ProviderReply | CallError, float | None]:
        """Store a reply and its bill together. Returns the reply, and its cost if that is known.

        An unfinished reply is billed and not stored, and its failure is returned in its place.
        """
        reply, batch, price = read_reply(raw), call.job is not None, self.model.price
        cost_usd = reply.reported_cost_usd
        if cost_usd is None and price and (reply.usage or price.is_free):
            cost_usd = price.cost(reply.usage, batch=batch) if reply.usage else 0.0
        error = unfinished(self.model, reply, replies.output_cap(self.store, call.key))
        try:
            with self.store.writing():
                if error:
                    self.cache.save_failure(call.key, error.failure)
                else:
                    self.cache.clear_doubt(call.key)
                    replies.save_reply(
                        self.store, call.key, self.model.id, raw, reply,
                        cost_usd=cost_usd, price=price.as_json() if price else None, batch=batch,
                    )  # fmt: skip
                if cost_usd is None and price:  # With no usage to go by, the reservation stands.
                    ledger.end_call(self.store, call, maybe_billed=True)
                else:
                    ledger.bill_call(self.store, call, cost_usd)
        finally:
            self.budget.forget(call.id)
        return error or reply, cost_usd

    def fail(self, call: OpenCall, error: CallError | None) -> None:
        """Close a call that gave no reply. With no `error`, nobody knows what became of it."""
        try:
            with self.store.writing():
                if error:
                    self.cache.save_failure(call.key, error.failure)
                ledger.end_call(self.store, call, maybe_billed=error is None or error.maybe_billed)
        finally:
            self.budget.forget(call.id)

    def patience(self, *, has_answered: bool) -> float:
        """How long an outage may last. A model that has never answered is more likely set up wrongly."""
        return self.patience_s or (_PATIENCE_S if has_answered else _FIRST_PATIENCE_S)

    def give_up(self, error: CallError) -> NoReturn:
        """Stop as much as a final error calls for: the account, the model or the case."""
        model = self.model
        for_account = {
            Failure.BAD_KEY: f"it rejected the key. Fix {model.key_variable or 'its credentials'}.",
            Failure.NO_CREDIT: "its credit is spent. Add credit.",
        }
        for_model = {
            Failure.UNKNOWN_MODEL: "the provider does not serve it to this key. Check its name.",
            Failure.BAD_PARAMETER: "a parameter was rejected. Check --param and --max-tokens.",
            Failure.DAILY_QUOTA: "today's quota is used up. Wait for it to reset.",
        }
        if why := for_account.get(error.failure):
            self._stop(Cause.ACCOUNT, f"{model.provider.name} stopped: {why} ({error})")
        if why := for_model.get(error.failure):
            self.stop_model(f"{why} ({error})")
        raise Unanswered(str(error))

    def stop_model(self, why: str) -> NoReturn:
        self._stop(Cause.MODEL, f"{self.model.id} stopped: {why}")

    def _stop(self, cause: Cause, message: str) -> NoReturn:
        self.request_stop(StopReason(cause, message, self.model))
        raise Stopped
