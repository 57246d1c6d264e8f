"""The `embedded` provider: requests wait in a queue for the one thread that runs models in this process.

torch and transformers are imported by the first request, on that thread.
"""

import asyncio
import threading
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from runner.provider.call import CallError, Failure, Request

if TYPE_CHECKING:
    from runner.provider.embedded_model import LanguageModel

_Completion = Future[dict[str, Any]]
"""It is never marked as running, so that it can be cancelled until it is done."""


async def complete(name: str, request: Request) -> dict[str, Any]:
    """The chat completion of the model with this name or folder, or a `CallError`."""
    return await asyncio.wrap_future(_WORKER.submit(name, request))


def activity() -> str | None:
    """What a model is doing, such as "loading", or None if none has work."""
    return _WORKER.activity


class _Worker:
    """A thread that lives only while there is work. Models stay loaded."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[_Completion, tuple[str, Request]] = {}
        self._models: dict[str, LanguageModel] = {}
        self._running = False
        self.activity: str | None = None

    def submit(self, name: str, request: Request) -> _Completion:
        future: _Completion = Future()
        with self._lock:
            self._waiting[future] = name, request
            if not self._running:
                # Not a daemon: torch aborts the process if the interpreter ends in the middle of a step.
                threading.Thread(target=self._work, name="embedded-model", daemon=False).start()
                self._running = True
        return future

    def _work(self) -> None:
        while name := self._next_model():
            try:
                self._answer_some(name)
            except CancelledError:
                continue
            except Exception as cause:  # Whatever went wrong, no caller may be left waiting.
                error = CallError(Failure.UNKNOWN_MODEL, f"{name} failed with {type(cause).__name__}.")
                for future in self._requests(name):
                    _settle(future, cause if isinstance(cause, CallError) else error)

    def _next_model(self) -> str | None:
        with self._lock:
            self._waiting = {future: it for future, it in self._waiting.items() if not future.done()}
            self._running = bool(self._waiting) and threading.main_thread().is_alive()
            if not self._running:
                self.activity = None
            return next(iter(self._waiting.values()))[0] if self._running else None

    def _requests(self, name: str) -> dict[_Completion, Request]:
        with self._lock:
            return {future: request for future, (model, request) in self._waiting.items() if model == name}

    def _report(self, activity: str) -> None:
        self.activity = activity

    def _answer_some(self, name: str) -> None:
        if name not in self._models:
            self._report("loading")
        from runner.provider.embedded_model import LanguageModel

        model = self._models[name] = self._models.get(name) or LanguageModel(name, self._report)
        prompts = {}
        for future, request in self._requests(name).items():
            try:
                prompts[model.prompt(request, future.cancelled)] = future
            except CallError as error:
                _settle(future, error)
        if batch := model.next_batch(list(prompts)):
            model.generate(batch, lambda prompt, completion: _settle(prompts[prompt], completion))


def _settle(future: _Completion, outcome: dict[str, Any] | CallError) -> None:
    with suppress(InvalidStateError):  # It was cancelled a moment ago.
        if isinstance(outcome, CallError):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)


_WORKER = _Worker()
