"""Run a coroutine on an event loop of its own."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from runner.provider.litellm.executor import CallExecutor

_Result = TypeVar("_Result")


def run_and_close(loop: asyncio.AbstractEventLoop, main: Coroutine[Any, Any, _Result]) -> _Result:
    """As `asyncio.run`, but it does not wait for threads that may still be loading a model."""
    loop.set_default_executor(CallExecutor())
    try:
        return loop.run_until_complete(main)
    finally:
        while leftovers := asyncio.all_tasks(loop):  # litellm's logging, which starts further tasks.
            for task in leftovers:
                task.cancel()
            loop.run_until_complete(asyncio.gather(*leftovers, return_exceptions=True))
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
