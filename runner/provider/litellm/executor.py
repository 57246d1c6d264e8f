"""An event loop's default executor that spares litellm's quickest step the trip to another thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

INLINE_ROUTES = ("anthropic", "azure", "gemini", "hosted_vllm", "openai")
"""On these, litellm's set-up of a call only computes. On others it may fetch a token, and so block."""
inline: ContextVar[bool] = ContextVar("inline", default=False)


class CallExecutor(ThreadPoolExecutor):
    """With the set-up on a thread, each SQLite statement hands it the GIL and waits to get it back."""

    def submit(self, function: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        # The set-up comes as a partial. A DNS look-up, which blocks, comes as a plain function.
        if not (inline.get() and isinstance(function, partial)):
            return super().submit(function, *arguments, **options)
        future: Future[T] = Future()
        try:
            future.set_result(function(*arguments, **options))
        except Exception as error:
            future.set_exception(error)
        return future
