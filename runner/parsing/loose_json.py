"""Find JSON in an answer and read it however it is broken: cut off, single-quoted, commented, unquoted."""

import json
import re
from dataclasses import dataclass, field

from runner.parsing.characters import folded
from runner.parsing.outline import Node, outline

_MAX_DEPTH = 12
_START = re.compile(
    r"""\{\s{0,200}(?:["'“}]|//|\w{1,30} ?:)|\[\s{0,200}(?:["'“{]|//|\[\s{0,200}["']|\](?! ?\w))"""
)
_TOKEN = re.compile(
    r"""(?P<sign>[{}\[\]:,])|"(?P<double>(?:[^"\\\n]|\\.)*+)(?P<closed>")?|'(?P<single>(?:[^'\n]|'(?=\w))*+)'?"""
    r"""|“(?P<curly>[^”\n]*+)”?|(?P<fence>```)|(?://|#)[^\n]*|(?P<bare>[^\s{}\[\]:,"][^{}\[\]:,\n"]*+)"""
)


@dataclass(slots=True)
class _Container:
    is_object: bool
    entries: list[tuple[str, "str | _Container"]] = field(default_factory=list)
    key: str | None = None


def json_nodes(text: str) -> list[Node] | None:
    """The content of every JSON value in `text` as nodes, or None if there is none."""
    values: list[_Container] = []
    position = 0
    while start := _START.search(text, position):
        value, position = _read(text, start.start())
        before = text[max(0, start.start() - 200) : start.start()].rpartition("\n")[2].strip()
        if (
            value.is_object
            or not before
            or before.endswith((":", "=", "`", "json", ","))
            or len(value.entries) > 1
        ):
            values.append(value)
    return [node for value in values for node in _nodes(value)] if values else None


def _read(text: str, position: int) -> tuple[_Container, int]:
    top = _Container(is_object=False)
    stack = [top]
    for token in _TOKEN.finditer(text, position):
        position, current, sign = token.end(), stack[-1], token["sign"]
        if token["fence"] or len(stack) > _MAX_DEPTH:
            break
        if sign in ("{", "["):
            stack.append(_Container(is_object=sign == "{"))
            current.entries.append((current.key or "", stack[-1]))
            current.key = None
        elif sign in ("}", "]", ","):
            if current.key is not None and sign != "]":  # A set, as in {"I10", "E11.9"}.
                current.entries.append(("", current.key))
            current.key = None
            if sign != ",":
                stack.pop()
            if len(stack) == 1:
                break
        elif (word := _word(token)) is not None:
            if current.is_object and current.key is None:
                current.key = word
            else:
                current.entries.append((current.key or "", word))
                current.key = None
    value = top.entries[0][1]
    return value if isinstance(value, _Container) else top, position


def _word(token: re.Match[str]) -> str | None:
    if (quoted := token["double"]) is not None:
        if not token["closed"]:
            return ""  # Cut off in mid-word.
        try:
            return folded(json.loads(f'"{quoted}"', strict=False)) if "\\" in quoted else quoted
        except ValueError:
            return quoted
    if (bare := token["bare"]) is not None:
        return "" if bare.strip() in ("null", "None") else bare.strip()
    return token["single"] if token["single"] is not None else token["curly"]


def _nodes(value: _Container) -> list[Node]:
    if not value.is_object:
        nodes: list[Node] = []
        for _, entry in value.entries:
            if isinstance(entry, str):
                nodes += [Node(_tidy(line)) for line in entry.split("\n")]
            elif not entry.is_object and len(cells := _scalars(entry)) == len(entry.entries) == 2:
                nodes.append(Node("", fields=cells))
            else:
                nodes += _nodes(entry)
        return nodes
    children = []
    fields = _scalars(value)
    for key, entry in value.entries:
        if isinstance(entry, _Container):
            children += [Node(f"{_label(key)}:", children=_nodes(entry))] if entry.entries else []
        elif "\n" in entry.strip():
            children.append(Node(f"{_label(key)}:", children=outline(entry)))
    return [Node("", children=children, fields=fields)] if fields else children


def _scalars(value: _Container) -> list[tuple[str, str]]:
    texts = [(key, entry) for key, entry in value.entries if isinstance(entry, str)]
    return [(_label(key), _tidy(text)) for key, text in texts if "\n" not in text.strip()]


def _label(key: str) -> str:
    if re.fullmatch(r"[a-z][a-z\d]+(?:[A-Z][a-z]+)+", key):
        key = re.sub(r"(?=[A-Z])", " ", key)
    return _tidy(key.replace("_", " "))


def _tidy(text: str) -> str:
    return re.sub(r"^(?:[-*•]|\d{1,3}[.)]) ", "", " ".join(text[:2000].split()))
