"""Find a strategy: ours by its name, or a user's in a file, in a module or as a function."""

import importlib
import inspect
import linecache
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from runner.digest import digest
from runner.errors import InputError
from runner.store.records import ZERO_SHOT
from runner.strategy import builtin
from runner.strategy.failures import explain
from runner.strategy.fingerprint import fingerprint
from runner.strategy.question import StrategyFunction
from runner.strategy.setup import Strategy

AGENT, WORKFLOW = "agent", "workflow"
CHAIN_OF_THOUGHT, SELF_CONSISTENCY = "chain-of-thought", "self-consistency"
NAMES = (ZERO_SHOT, CHAIN_OF_THOUGHT, SELF_CONSISTENCY, AGENT, WORKFLOW)
_FORM = "async def answer(question, ask)"


def load_strategy(given: str | Callable[..., Any], *, turns: int, votes: int) -> Strategy:
    ours = (
        Strategy(ZERO_SHOT, builtin.zero_shot, is_sequential=True),
        Strategy(CHAIN_OF_THOUGHT, builtin.chain_of_thought, turns=2, is_sequential=True),
        Strategy(SELF_CONSISTENCY, partial(builtin.self_consistency, votes=votes)),
        Strategy(AGENT, partial(builtin.agent, turns=turns), is_sequential=True),
        Strategy(WORKFLOW, builtin.workflow, turns=len(builtin.STEPS), whole_stay=True, is_sequential=True),
    )
    if not isinstance(given, str):
        name = name_of(given)
        return Strategy(f"own {name}" if name in NAMES else name, _checked(given, name), fingerprint(given))
    if given in NAMES:
        return next(each for each in ours if each.name == given)
    place, name = split_reference(given)
    if not (place and name.isidentifier()):
        raise InputError(
            f"Unknown strategy {given!r}. The strategies are {', '.join(NAMES)}, "
            "or your own as FILE.py:NAME or MODULE:NAME."
        )
    is_file = place.endswith(".py")
    module, source = _run_file(Path(place).expanduser()) if is_file else (_import(place), "")
    if not hasattr(module, name):
        found = [key for key, value in vars(module).items() if inspect.iscoroutinefunction(value)]
        advice = f"It has {', '.join(found)}." if found else f"Write it as `{_FORM}`."
        raise InputError(f"--strategy: {place} has nothing named {name}. {advice}")
    function = _checked(getattr(module, name), given)
    label = f"{Path(place).name if is_file else place}:{name}"
    return Strategy(label, function, digest([source, fingerprint(function)]))


def split_reference(reference: str) -> tuple[str, str]:
    """The file or module, and the name in it. A file alone stands for its `answer`."""
    place, _, name = reference.rpartition(":")
    return (reference, "answer") if reference.endswith(".py") else (place, name)


def name_of(function: object) -> str:
    if isinstance(function, partial):
        plain = {key: it for key, it in function.keywords.items() if isinstance(it, int | float)}
        return " ".join([name_of(function.func), *(f"{key}={value}" for key, value in plain.items())])
    return str(getattr(function, "__name__", type(function).__name__))


def _checked(function: Any, name: str) -> StrategyFunction:
    inner = (function, inspect.unwrap(function), type(function).__call__) if callable(function) else ()
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError):
        inner = ()
    if not any(map(inspect.iscoroutinefunction, inner)):
        raise InputError(f"--strategy: {name} must be written as `{_FORM}`.")
    checked: StrategyFunction = function
    return checked


def _run_file(path: Path) -> tuple[ModuleType, str]:
    """Run the file as it is now: Python's own cache misses an edit made within a second."""
    try:
        source = decode_source(path.read_bytes())
    except OSError as error:
        raise InputError(f"--strategy: cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, ValueError):
        raise InputError(f"--strategy: {path} is not saved as UTF-8, which Python needs.") from None
    module = ModuleType(f"clibench_strategy_{path.stem}")
    file = module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    _make_importable(path.resolve().parent)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise _unloadable(path, error) from None
    return module, source


def _import(name: str) -> ModuleType:
    _make_importable(Path.cwd())
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(f"--strategy: there is no module {name}. A file's name ends in .py.") from None
        raise _unloadable(name, error) from None


def _make_importable(folder: Path) -> None:
    importlib.invalidate_caches()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _unloadable(place: object, error: BaseException) -> InputError:
    """No record has been given to the code yet, so its message is safe."""
    why = f"SyntaxError: {error}" if isinstance(error, SyntaxError) else explain(error, with_message=True)
    return InputError(f"--strategy: {place} cannot be loaded: {why}")
