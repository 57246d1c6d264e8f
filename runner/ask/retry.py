"""Repeat a call to a provider after a transient failure. A batch job's failed requests are resubmitted."""

import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from runner.provider.call import CallError, Failure

RETRIED = (Failure.TRANSIENT, Failure.UNREACHABLE, Failure.RATE_LIMIT, Failure.SERVER_FULL)
ATTEMPTS = 9  # If one reply in five fails, one request in two million fails them all.
# Short while the faults may be chance, as one unlucky request would hold up the end of a run.
_WAITS_S = (0.25, 0.25, 0.5, 0.5, 1, 2, 5, 25)

T = TypeVar("T")


async def with_retries(attempt: Callable[[], Awaitable[T]], sleep: Callable[[float], Awaitable[None]]) -> T:
    """Call `attempt` until it succeeds, with bounded, jittered waits. Raises its last CallError."""
    faults = refusals = 0

    def worth_retrying(error: BaseException) -> bool:
        nonlocal faults, refusals
        if not isinstance(error, CallError) or error.failure not in RETRIED:
            return False
        if error.failure in (Failure.RATE_LIMIT, Failure.SERVER_FULL):
            refusals += 1  # Free, and no fault of this request, so it is allowed many more of them.
        else:
            faults += 1
        return faults < ATTEMPTS and refusals < 5 * ATTEMPTS

    def wait_s(state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        told_s = error.quota.retry_after_s if isinstance(error, CallError) else None
        backoff_s = _WAITS_S[min(max(faults, 1), len(_WAITS_S)) - 1]
        return max(told_s or 0, backoff_s * random.uniform(0.5, 1))

    retrying = AsyncRetrying(retry=retry_if_exception(worth_retrying), wait=wait_s, sleep=sleep, reraise=True)
    return await retrying(attempt)
