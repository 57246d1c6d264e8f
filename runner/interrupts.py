"""Pass Ctrl-C on to long work on another thread. Python raises KeyboardInterrupt in the main one alone."""

import threading
from contextvars import ContextVar

_REQUEST: ContextVar[threading.Event | None] = ContextVar("interrupt", default=None)


def listen(request: threading.Event) -> None:
    """Make `check` raise on this thread once `request` is set."""
    _REQUEST.set(request)


def check() -> None:
    if (request := _REQUEST.get()) and request.is_set():
        raise KeyboardInterrupt
