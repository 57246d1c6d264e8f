"""A checksum of a strategy as it is loaded: its code, and the user's own code and values that it names.

Source stands for a function, as it is the same in every version of Python. Compiled code does where there is
none: a function typed at a prompt has no file, and a module's file may have been edited since its import.
"""

import ast
import dataclasses
import dis
import importlib.util
import inspect
import linecache
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path, PurePath
from string import Template
from types import CodeType, FunctionType, MethodType, ModuleType

from runner.digest import canonical, digest
from runner.strategy.failures import is_library

_ADDS = ("append", "add", "extend", "update", "setdefault")
_DEEPEST = 30


def fingerprint(function: object) -> str:
    return digest(_Walk().describe(function, 0, is_root=True))


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, object] = {}

    def describe(self, value: object, depth: int, *, is_root: bool = False) -> object:
        """A JSON value that changes when `value` does. Of a library's object, it is only the type."""
        if isinstance(value, str | bytes | int | float | PurePath | Enum | range | None):
            return repr(value)
        if isinstance(value, re.Pattern | Template):
            return repr(value.template if isinstance(value, Template) else (value.pattern, value.flags))
        if depth > _DEEPEST:
            return None
        inner = partial(self.describe, depth=depth + 1)
        if isinstance(value, set | frozenset):
            return sorted((_Walk().describe(each, depth + 1) for each in value), key=canonical)
        if isinstance(value, tuple):
            return list(map(inner, value))
        if isinstance(value, CodeType):
            if source := _source_of(value):
                return source
            return [value.co_code.hex(), value.co_names, value.co_varnames, inner(value.co_consts)]
        if id(value) in self._seen:
            return list(self._seen).index(id(value)) if callable(value) else "seen"
        self._seen[id(value)] = value
        if isinstance(value, list):
            return list(map(inner, value))
        if isinstance(value, dict):
            return [[inner(key), inner(each)] for key, each in value.items()]
        # An installed package may hold the strategy itself, though not the rest of the user's code.
        inner = partial(inner, is_root=is_root and isinstance(value, partial | MethodType))
        return [inner(part) for part in _parts(value, is_root)]


def _parts(value: object, is_root: bool) -> Iterator[object]:
    if isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, FunctionType) and (is_root or not is_library(value.__code__.co_filename)):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, _named_by(value))
    elif wrapped := inspect.getattr_static(value, "__wrapped__", None):
        yield value.__func__ if isinstance(value, staticmethod | classmethod) else wrapped
    elif isinstance(value, type) and _is_own(sys.modules.get(value.__module__)):
        yield {name: it for name, it in vars(value).items() if name[:2] != "__" or _is_written(it, value)}
        yield value.__bases__
    elif not isinstance(value, type) and (is_root or _is_own(sys.modules.get(type(value).__module__))):
        yield from (type(value), getattr(value, "__dict__", None))
    else:
        yield getattr(value, "__name__", None) if inspect.isroutine(value) else type(value).__name__


def _source_of(code: CodeType) -> str | None:
    linecache.checkcache(code.co_filename)
    return _sources("".join(linecache.getlines(code.co_filename))).get(code)


@lru_cache(maxsize=16)
def _sources(text: str) -> dict[CodeType, str]:
    """The source of each `def` in a file, by what it compiles to. A lambda has the whole of its lines."""
    try:
        tree = ast.parse(text)
        compiled = list(_nested(compile(tree, "<source>", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return {}
    lines, last_lines = text.split("\n"), dict[int, int]()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
            last_lines[first] = max(last_lines.get(first, first), node.end_lineno or first)
    return {
        code: "\n".join(lines[code.co_firstlineno - 1 : last_lines[code.co_firstlineno]])
        for code in compiled
        if code.co_firstlineno in last_lines
    }


def _is_written(method: object, owner: type) -> bool:
    """False for the methods that Python makes for a dataclass, which differ between its versions."""
    if not isinstance(method, FunctionType):
        return False
    file = method.__code__.co_filename
    return not (dataclasses.is_dataclass(owner) and (file == "<string>" or is_library(file)))


def _named_by(function: FunctionType) -> dict[str, object]:
    """The globals and closure variables that a function reads, less the counters and logs that it writes."""
    steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
    written = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
    written |= {step.argval for step in steps if step.opname == "STORE_DEREF"}
    written |= {one.argval for one, then in pairwise(steps) if then.argval in _ADDS and "LOAD" in one.opname}
    visible: dict[str, object] = {
        step.argval: function.__globals__[step.argval]
        for step in steps
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            visible[name] = cell.cell_contents
    names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
    named = {
        name: _members(value, names) if isinstance(value, ModuleType) else value
        for name, value in sorted(visible.items())
        if name not in written or callable(value)
    }
    imports = (step.argval for step in steps if step.opname == "IMPORT_NAME")
    return named | {f"import {name}": _own_source(name) for name in imports}


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _members(module: ModuleType, names: list[str], depth: int = 0) -> Mapping[str, object] | None:
    if not _is_own(module) or depth > 3:
        return None
    found = {name: vars(module)[name] for name in names if name in vars(module)}
    return {
        name: _members(it, names, depth + 1) if isinstance(it, ModuleType) else it
        for name, it in found.items()
    }


def _own_source(module: str) -> bytes | None:
    """A module that is imported inside a function is not loaded yet, so its file stands for it."""
    with suppress(ImportError, ValueError, OSError):
        top = importlib.util.find_spec(module.partition(".")[0])
        if top and not is_library(top.origin or "") and (spec := importlib.util.find_spec(module)):
            return Path(spec.origin or "").read_bytes()
    return None


def _is_own(module: ModuleType | None) -> bool:
    if module is None or module.__name__ in sys.builtin_module_names:
        return False
    return not is_library(vars(module).get("__file__") or "")
