"""Stop sending to a model without dropping the replies that are on their way."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from enum import Enum, auto

from runner.ask.asker import Stopped
from runner.provider.model import Model


class Cause(Enum):
    """Why work stops. The scheduler tells from it which rows to stop."""

    INTERRUPT = auto()  # All rows.
    ERROR = auto()  # All rows, as on a full disk.
    BUDGET = auto()  # Every paid model, so that they have covered the same cases.
    ACCOUNT = auto()  # The models with the same provider, address and key.
    MODEL = auto()  # One model.


@dataclass(frozen=True)
class StopReason:
    cause: Cause
    message: str
    model: Model | None = None
    """The model that met it."""


class StopSignal:
    """Once it is set, every wait inside `waiting` ends with Stopped. Calls in flight are left alone."""

    def __init__(self) -> None:
        self.reason: StopReason | None = None
        self._waits: set[asyncio.Timeout] = set()

    def set(self, reason: StopReason) -> None:
        if self.reason is None:
            self.reason = reason
            for wait in self._waits:
                wait.reschedule(0)

    def check(self) -> None:
        if self.reason is not None:
            raise Stopped

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        self.check()
        try:
            async with asyncio.timeout(None) as wait:
                self._waits.add(wait)
                try:
                    yield
                finally:
                    self._waits.discard(wait)
        except TimeoutError:
            self.check()
            raise

    async def sleep(self, seconds: float) -> None:
        async with self.waiting():
            await asyncio.sleep(seconds)
