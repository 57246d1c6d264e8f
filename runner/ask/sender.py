"""A request's way down to one model: cache, budget, rate limit, retry, provider."""

import asyncio
import time
from typing import Any, NoReturn

from runner.ask.asker import Deferred, Unanswered
from runner.ask.batch import BatchQueue
from runner.ask.budget import worst_case_usd
from runner.ask.cache import LASTING, CallStats
from runner.ask.jobs import JobWatcher
from runner.ask.limiter import Limiter
from runner.ask.retry import RETRIED, with_retries
from runner.ask.session import ModelSession
from runner.ask.stop import Cause, StopReason
from runner.ask.token_quota import QuotaTokens, RequestSizes, explain_quota, quota_input_tokens
from runner.errors import StoreError
from runner.prompting.tokens import estimate_tokens
from runner.provider.call import CallError, Failure, Message, ProviderReply, Request
from runner.provider.client import Client
from runner.provider.prices import total_usd
from runner.store import ledger
from runner.store.ledger import OpenCall

_BATCH_ANSWERS = 20_000  # Of one row, waiting for a wave.
_OTHER_PROCESS_POLL_S = 0.1
_LONGEST_PAUSE_S = 900
_RATE_LIMIT_PATIENCE_S = 90  # A quota by the minute can refuse everything for a minute.
_TIMEOUTS = 3
_FULL_WHEN_ALONE = (
    "No other request of ours was in flight. If nobody else uses the server, give its context size "
    "as --window."
)


class Sender:
    """No request is ever out twice at once, from this process or from another."""

    def __init__(
        self,
        session: ModelSession,
        limiter: Limiter,
        client: Client,
        sizes: RequestSizes,
        *,
        batch: asyncio.Lock | None,
        restricted: bool,
    ) -> None:
        """With `batch`, the lock that all batch queues share, requests go in batch jobs."""
        self._sizes = sizes
        self.session, self._limiter, self._client, self._restricted = session, limiter, client, restricted
        self.jobs = JobWatcher(session)
        session.budget.job_followers.append(self.jobs.take_up)
        self._batch = BatchQueue(session, self.jobs, batch, restricted=restricted) if batch else None
        self._quota_tokens = QuotaTokens(counts_cap=session.model.provider.tpm_counts_cap)

    @property
    def capacity(self) -> int:
        """How many answers a row may be asking for. Live, some of them wait to retry or for a prefix."""
        return _BATCH_ANSWERS if self._batch else 4 * self._limiter.concurrency

    def is_rate_limited(self) -> bool:
        return self._limiter.is_rate_limited

    async def close(self) -> None:
        if self._batch:
            await self._batch.close()
        await self.jobs.close()
        self.session.cache.close()

    async def reply_to(
        self, request: Request, prefix: str | None, *, stats: CallStats, defer: bool = False
    ) -> ProviderReply | Failure:
        """The reply, or the lasting failure of the prompt. Raises Unanswered or Stopped if there is neither.

        Of the requests with one `prefix`, one goes first, so that the provider has it cached for the rest.
        With `defer`, raises Deferred in place of waiting for a batch job.
        """
        cache, key = self.session.cache, request.key
        prefix = leads = prefix if prefix and self._earns_discount(prefix) else None
        while (outcome := cache.look_up(key, stats, bought=key in self.jobs.collected)) is None:
            if await cache.waited_for(key):
                continue
            if leads and await cache.waited_for(leads):
                leads = None
                continue
            if defer:
                self.jobs.payers[key] = stats
            with cache.in_flight(key, leads):
                if call := ledger.open_call(self.session.store, key):
                    if defer and call.job:
                        raise Deferred(key, call.job)
                    await self._wait_for_other(call)
                elif self._batch:
                    await self._batch.send(request, stats, defer=defer)
                elif outcome := await self._send(request, prefix, stats):
                    break
        self.jobs.collected.discard(key)
        return outcome

    async def job_of(self, key: str) -> str | None:
        """The job that a deferred request is in, once it is in one. None if it must be asked for again."""
        if self._batch:
            await self._batch.submitted(key)
        call = ledger.open_call(self.session.store, key)
        return call.job if call else None

    async def _send(
        self, request: Request, prefix: str | None, stats: CallStats
    ) -> ProviderReply | Failure | None:
        """Send a request, and again after each transient failure. None if another process took it first."""
        session = self.session
        worst_usd = worst_case_usd(session.model, request, batch=False)
        tokens = quota_input_tokens(request, estimate_input_tokens(request))
        cap = request.parameters["max_tokens"]
        attempts = timeouts = 0

        async def attempt() -> ProviderReply | None:
            nonlocal attempts, timeouts
            if not (admitted := await self._admit(request, worst_usd, self._quota_tokens.of(tokens, cap))):
                return None
            call, started_at = admitted
            stats.retries += attempts > 0
            attempts += 1
            try:
                reply = await self._call(request, prefix, call, started_at, stats)
            except CallError as error:
                if error.failure is Failure.ABOVE_QUOTA:
                    self._end_above_quota(error, tokens, cap)
                if error.failure is Failure.SERVER_FULL and not self._limiter.send_fewer(started_at):
                    error = CallError(Failure.TRANSIENT, f"{error} {_FULL_WHEN_ALONE}")
                timed_out = time.monotonic() - started_at >= session.model.timeout_s
                timeouts += timed_out
                self._slow_down_or_stop(error, started_at, timed_out=timed_out)
                if timeouts >= _TIMEOUTS:  # Each one may have been billed in full.
                    session.give_up(error)
                raise error from None
            finally:
                self._limiter.release()
            self._quota_tokens.learn(tokens, reply.usage)
            return reply

        try:
            return await with_retries(attempt, session.signal.sleep)
        except CallError as error:
            if error.failure not in LASTING:
                session.give_up(error)
            return error.failure

    async def _admit(
        self, request: Request, worst_usd: float | None, tokens: float
    ) -> tuple[OpenCall, float] | None:
        """Wait for the budget, then for the rate limit, and open the call. None if the request is taken.

        Money is reserved last, so that a kill never leaves an unsent request possibly spent.
        """
        session = self.session
        while True:
            if not session.budget.fits(worst_usd):
                await session.wait_for_budget(worst_usd)
            async with session.signal.waiting():
                started_at = await self._limiter.acquire(tokens)
            try:
                session.signal.check()
                call = session.open_call(request, worst_usd)
            except BaseException:
                self._limiter.release()
                raise
            if isinstance(call, OpenCall):
                return call, started_at
            self._limiter.release()
            if call == "taken":
                return None

    async def _call(
        self, request: Request, prefix: str | None, call: OpenCall, started_at: float, stats: CallStats
    ) -> ProviderReply:
        """One call to the provider, and its outcome into the store."""
        session, model = self.session, self.session.model
        marked = None if self._restricted else prefix  # The provider stores a marked prefix.
        try:
            raw, quota = await self._client.send(
                model, request, deadline_s=model.timeout_s, cache_prefix=marked
            )
        except BaseException as error:
            session.fail(call, error if isinstance(error, CallError) else None)
            raise
        reply, cost_usd = self._settle(call, raw)
        if isinstance(reply, CallError):
            stats.spent_usd = total_usd([stats.spent_usd, cost_usd])
            raise reply
        session.cache.count(request.key, cost_usd, stats, bought=True)
        self._limiter.answered(started_at, quota)
        return reply

    def _settle(self, call: OpenCall, raw: dict[str, Any]) -> tuple[ProviderReply | CallError, float | None]:
        """On a full disk the run stops, and the space that was set aside takes the reply."""
        try:
            return self.session.settle(call, raw)
        except StoreError as error:
            self.session.request_stop(StopReason(Cause.ERROR, str(error)))
            self.session.store.make_room()
            return self.session.settle(call, raw)

    def _end_above_quota(self, error: CallError, input_tokens: int, cap: int) -> NoReturn:
        """Waiting cannot help. A lower cap changes every cache key, so no more is bought under this one."""
        advice, stops = explain_quota(error.quota, input_tokens, cap, self._sizes)
        if stops:
            self.session.stop_model(f"{advice} ({error})")
        raise Unanswered(f"{advice} ({error})")

    def _slow_down_or_stop(self, error: CallError, started_at: float, *, timed_out: bool) -> None:
        """Tell the limiter of a failure, and stop the model if waiting is no longer worth it."""
        session, limiter = self.session, self._limiter
        if error.failure is Failure.SERVER_FULL:
            return
        if error.failure not in RETRIED:
            if error.failure not in (*LASTING, Failure.REJECTED):
                session.give_up(error)  # Before this call's slot goes to another.
            return
        patience_s = session.patience(has_answered=limiter.has_answered)
        if error.failure is Failure.RATE_LIMIT:
            limiter.refused(started_at, error.quota)
            patience_s = session.patience_s or max(patience_s, _RATE_LIMIT_PATIENCE_S)
        else:
            limiter.failed(started_at, error.quota, timed_out=timed_out, maybe_billed=error.maybe_billed)
            if error.failure is Failure.UNREACHABLE and not (limiter.has_answered or session.patience_s):
                patience_s = 2
        if limiter.paused_s > max(_LONGEST_PAUSE_S, patience_s):
            session.stop_model(
                f"the provider asks for a wait of {limiter.paused_s / 60:.0f} minutes. ({error})"
            )
        if limiter.failing_s > patience_s:
            session.stop_model(f"every request has failed for {limiter.failing_s:.0f} s. ({error})")

    async def _wait_for_other(self, call: OpenCall) -> None:
        """Wait a while for a call that another process opened, or for the whole of its batch job."""
        store = self.session.store
        if call.job:
            await self.jobs.follow(call.job)
            return
        await self.session.signal.sleep(_OTHER_PROCESS_POLL_S)
        if not store.owners.is_alive(call.owner):
            ledger.write_off_dead_calls(store)

    def _earns_discount(self, prefix: str) -> bool:
        least = self.session.model.cache_min_tokens
        return not self._batch and bool(least and estimate_tokens(prefix) >= least)


def estimate_input_tokens(request: Request) -> int:
    """About what the provider will count, with a few tokens of framing for each message."""
    parameters = request.parameters
    texts = [str(parameters[name]) for name in ("tools", "response_format") if name in parameters]
    return sum(map(estimate_message_tokens, request.messages)) + sum(estimate_tokens(it) + 4 for it in texts)


def estimate_message_tokens(message: Message) -> int:
    return estimate_tokens(f"{message.get('content') or ''}{message.get('tool_calls') or ''}") + 4
