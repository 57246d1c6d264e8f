"""The command of a run that was made from Python: the call, as it could be typed again."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from os import PathLike, fspath

_PACKAGE = "runner."
_CREDENTIALS = re.compile(r"^(\w+://)?.*@|[?&](?!api-version)[^&]*")


def python_call(function: str, values: Mapping[str, object], by_name: Mapping[str, str]) -> str:
    """`by_name` has the arguments that must not be written out, such as cases, each with a variable's name.

    >>> python_call("evaluate", {"limit": 2, "api_base": "https://me:key@host/v1"}, {"data": "cases"})
    "runner.evaluate(data=cases, limit=2, api_base='https://host/v1')"
    """
    written = {name: _written(value, name) for name, value in values.items() if value is not None}
    return f"{_PACKAGE}{function}({', '.join(f'{name}={it}' for name, it in {**by_name, **written}.items())})"


def is_python_call(command: str) -> bool:
    """The first release kept a comment in place of the call."""
    return command.startswith((_PACKAGE, "#"))


def with_arguments(command: str, **values: object) -> str:
    """
    >>> with_arguments("runner.evaluate(budget=1, strategy=mine)", budget=2.5, matcher=None)
    'runner.evaluate(strategy=mine, budget=2.5)'
    """
    values = {name: value for name, value in values.items() if value is not None}
    if command.startswith("#"):
        added = ", ".join(f"{name}={value!r}" for name, value in values.items())
        return f"# Call runner.evaluate again, with {added}." if added else command
    call = _parsed(command)
    call.keywords = [each for each in call.keywords if each.arg not in values]
    call.keywords += [ast.keyword(name, ast.Name(repr(value))) for name, value in values.items()]
    return ast.unparse(call)


def with_texts(command: str, change: Callable[[str, str], str], *, without: Collection[str] = ()) -> str:
    """The call with each text replaced by `change(the name of its argument or key, the text)`."""

    def visit(name: str, node: ast.AST) -> None:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = change(name, node.value)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                visit(str(getattr(key, "value", name)), value)
        elif isinstance(node, ast.List):
            for each in node.elts:
                visit(name, each)

    if command.startswith("#"):
        return command
    call = _parsed(command)
    call.keywords = [each for each in call.keywords if each.arg not in without]
    for each in call.keywords:
        visit(each.arg or "", each.value)
    return ast.unparse(call)


def without_credentials(url: str) -> str:
    """A base URL as a stored command may show it."""
    return _CREDENTIALS.sub(r"\1", url)


def _parsed(command: str) -> ast.Call:
    call = ast.parse(command, mode="eval").body
    assert isinstance(call, ast.Call)
    return call


def _written(value: object, name: object = None) -> str:
    if isinstance(value, PathLike):
        value = fspath(value)
    if isinstance(value, str):
        return repr(without_credentials(value) if name == "api_base" else str(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_written(key)}: {_written(it, key)}" for key, it in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, int | float | None):
        return str(value)
    own_name = str(getattr(value, "__name__", ""))
    return own_name if own_name.isidentifier() else "..."
