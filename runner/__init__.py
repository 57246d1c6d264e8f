"""Evaluate language models on CliBench.

    import runner

    results = runner.evaluate("sample", providers="baseline")
    results.rows()

The names in `__all__` are the public API. They load on first use, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING

from runner.errors import ClibenchError, InputError
from runner.version import __version__

if TYPE_CHECKING:
    from runner.api import evaluate, evaluate_async, load_cases, load_results, quote, score_texts
    from runner.api_results import Results
    from runner.cases import Case, Dataset
    from runner.strategy.question import Ask, Question, Reply

__all__ = [
    "Ask", "Case", "ClibenchError", "Dataset", "InputError", "Question", "Reply", "Results", "__version__",
    "evaluate", "evaluate_async", "load_cases", "load_results", "quote", "score_texts",
]  # fmt: skip


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'runner' has no attribute {name!r}")
    from importlib import import_module

    module = "runner.strategy.question" if name in ("Ask", "Question", "Reply") else "runner.api"
    return getattr(import_module(module), name)


def __dir__() -> list[str]:
    return __all__
