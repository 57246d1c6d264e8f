"""Import litellm and set it up for our calls, then put back what the host program had."""

import gc
import logging
import os
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from runner.errors import InputError
from runner.logs import silenced
from runner.provider.litellm import tap

_SWITCHES = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # Or it fetches prices, and then other lists, from GitHub.
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # Or it loads a .env from any folder above.
}
_CALLBACKS = (
    "callbacks", "input_callback", "success_callback", "failure_callback", "_async_input_callback",
    "_async_success_callback", "_async_failure_callback",
)  # fmt: skip
SDK_LOGGERS = ("openai", "openai._base_client", "anthropic", "anthropic._base_client")
"""At some levels these, like litellm's own, quote whole requests."""

_NO_SWITCH: ContextVar[bool] = ContextVar("unused")
_LOCK = threading.RLock()
_undo = ExitStack()
_open_blocks = 0


@contextmanager
def configured(model_id: str = "") -> Iterator[Any]:
    """litellm, tapped and ready to call this model. When the last such block ends, every change is undone."""
    global _open_blocks
    try:
        with _LOCK:
            _open_blocks += 1
            litellm, variables = _import()
            if _open_blocks == 1:
                _configure(litellm, variables)
            if model_id.startswith("ollama_chat/") and model_id not in litellm.model_cost:
                # litellm asks about a model that it does not know, blocking, and at the default address.
                free = {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0}
                litellm.model_cost[model_id] = {"litellm_provider": "ollama_chat", "mode": "chat", **free}
                _undo.callback(litellm.model_cost.pop, model_id, None)
        yield litellm
    finally:
        with _LOCK:
            _open_blocks -= 1
            if not _open_blocks:
                _undo.close()


async def complete(litellm: Any, arguments: Mapping[str, Any], exchange: tap.Exchange) -> Any:
    """litellm's response or exception, or None if the tap ended the call.

    The exception is returned, so that ours is not chained to one that may quote a record.
    """
    unlogged = _logging_switch(litellm)
    token, unlogged_token = tap.current.set(exchange), unlogged.set(True)
    try:
        return await litellm.acompletion(**arguments, **{"no-log": True})
    except tap.Ended:
        return None
    except Exception as error:
        return error
    finally:
        tap.current.reset(token)
        unlogged.reset(unlogged_token)


@cache
def _import() -> tuple[Any, dict[str, str]]:
    """litellm, and the variables that it needs: ours, and those that it sets as it is imported."""
    import httpx  # noqa: F401  (litellm changes its logger, so that must be among those put back.)

    loggers = [it for it in logging.root.manager.loggerDict.copy().values() if isinstance(it, logging.Logger)]
    environment = dict(os.environ)
    with ExitStack() as undo:
        undo.enter_context(warnings.catch_warnings())
        for logger in loggers:
            undo.callback(logger.setLevel, logger.level)
            undo.callback(setattr, logger, "filters", logger.filters[:])
        if gc.isenabled():
            gc.disable()  # The import makes millions of objects and frees almost none.
            undo.callback(gc.enable)
        os.environ.update(_SWITCHES)
        try:
            import litellm
        except ImportError as error:
            raise InputError(f"litellm cannot be loaded ({error}). Run: pip install -U litellm") from None
        finally:
            _freeze_objects()
            changed = {name: value for name, value in os.environ.items() if environment.get(name) != value}
            for name in changed:
                _set_variable(name, environment.get(name))
    return litellm, changed | _SWITCHES


def _configure(litellm: Any, variables: Mapping[str, str]) -> None:
    import httpx
    import httpx2

    for name in {*variables, "TIKTOKEN_CACHE_DIR"}:  # litellm sets that one when it first counts tokens.
        _undo.callback(_set_variable, name, os.environ.get(name))
    os.environ.update(variables)
    # A host's callbacks and cache would be given records, and its retries and fallbacks would spend money.
    settings: dict[str, Any] = {name: [] for name in _CALLBACKS}
    settings |= {"cache": None, "num_retries": None, "model_fallbacks": None, "model_alias_map": {}}
    settings |= {"drop_params": False, "suppress_debug_info": True, "disable_hf_tokenizer_download": True}
    for name, setting in settings.items():
        _replace(litellm, name, setting)
    if (clients := getattr(litellm, "in_memory_llm_clients_cache", None)) is not None:
        _replace(litellm, "in_memory_llm_clients_cache", type(clients)())  # Ours would hold our keys.
    for module in (httpx, httpx2):
        _replace(module.AsyncClient, "send", tap.tapped_send(module))
    _undo.enter_context(silenced("LiteLLM", *SDK_LOGGERS))
    _undo.enter_context(warnings.catch_warnings())  # pydantic's warnings quote replies.
    warnings.filterwarnings("ignore", message="Pydantic serializer warnings|.*`ReadOnly` qualifier")
    _freeze_objects()
    _skip_pricing(litellm)
    _defer_tokenizer(litellm)


def _replace(owner: Any, name: str, value: Any) -> None:
    if hasattr(owner, name):
        _undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


# What follows only saves time and memory. litellm does not document these names, and calls work without them.


def _freeze_objects() -> None:
    """Keep litellm's objects out of garbage collections, which they would lengthen by 0.4 s each."""
    if not gc.get_freeze_count():  # A host's own frozen objects could not be told from ours.
        gc.freeze()
        _undo.callback(gc.unfreeze)


def _skip_pricing(litellm: Any) -> None:
    """We price replies ourselves. litellm's own pricing takes a seventh of a call's CPU time."""
    owner = getattr(litellm, "Logging", None)
    price: Any = getattr(owner, "response_cost_calculator", None)

    def price_unless_ours(*arguments: Any, **options: Any) -> Any:
        return None if tap.current.get() else price(*arguments, **options)

    _replace(owner, "response_cost_calculator", price_unless_ours)


def _defer_tokenizer(litellm: Any) -> None:
    """For most providers litellm loads a tokenizer of 45 MB before the call, which seldom uses it."""
    load: Any = getattr(litellm.main, "_get_encoding", None)

    class LazyTokenizer:
        def __getattr__(self, name: str) -> Any:
            return getattr(load(), name)

    _replace(litellm.main, "_get_encoding", lambda: LazyTokenizer() if tap.current.get() else load())


def _logging_switch(litellm: Any) -> ContextVar[bool]:
    """litellm's switch for a call that it need not prepare a log entry for: a tenth of its CPU time."""
    switch = getattr(litellm.utils, "is_internal_call", None)
    return switch if isinstance(switch, ContextVar) else _NO_SWITCH
