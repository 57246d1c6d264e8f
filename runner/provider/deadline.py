"""A deadline that counts only the time for which the process runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_TICK_S = 1.0
_LATE_S = 0.25


@asynccontextmanager
async def awake_timeout(seconds: float) -> AsyncIterator[None]:
    """As `asyncio.timeout`, but a tick that ends late does not count.

    After a suspension, a plain deadline fires before the paid reply that arrived meanwhile has been read.
    """
    loop = asyncio.get_running_loop()
    tick: asyncio.TimerHandle

    def start_tick(left_s: float) -> asyncio.TimerHandle:
        due = loop.time() + min(left_s, _TICK_S)
        return loop.call_at(due, end_tick, left_s, due)

    def end_tick(left_s: float, due: float) -> None:
        nonlocal tick
        if loop.time() - due > _LATE_S:
            tick = start_tick(left_s)
        elif left_s > _TICK_S:
            tick = start_tick(left_s - _TICK_S)
        else:
            timeout.reschedule(0)

    async with asyncio.timeout(None) as timeout:
        tick = start_tick(seconds)
        try:
            yield
        finally:
            tick.cancel()
