"""Turn JSON and tables into the nodes of an outline: a name, with its code and details under it."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from statistics import fmean

from runner.parsing.items import Node
from runner.parsing.wording import field_of, has, is_typical, listed, role_of
from runner.parsing.written import find_codes
from runner.tasks import Task

MAX_REPAIRED_CHARS = 20_000
_MAX_DEPTH = 12

_JSON_START = re.compile(r"""(?:^|[:`]|json) *(\{\s*(?:["'}/]|\w+ *:)|\[\s*(?:["'{\[\]]|//))""", re.M)
_NEXT_VALUE = re.compile(r"(?:[\s,]|```(?:json)?)*+(?=[{\[])")
_LIST_LINE = re.compile(r"^[*#+ ]*(?:\d+[.)]|[-*•]) ", re.M)
_RULE_ROW = re.compile(r"[-:|+ \t]*--[-:|+ \t]*")
_PAIR = re.compile(r"([^:]{1,30}): (.*)")


def read_json(text: str, task: Task) -> tuple[list[Node], str] | None:
    """The nodes of the JSON in `text`, and the text around it. None if there is no JSON."""
    if not (found := _JSON_START.search(text)):
        return None
    start = end = found.start(1)
    if found[0][0] == ":" and _LIST_LINE.search(text):
        return None  # A list that quotes some values: "Symptoms: ['fever']".
    values = []
    while following := _NEXT_VALUE.match(text, end):
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, following.end())
        except (ValueError, RecursionError):
            broken = text[following.end() :].partition("```")[0]
            values.append(_repaired(broken[:MAX_REPAIRED_CHARS]))
            end = following.end() + len(broken)
            break
        values.append(value)
    return [node for value in values for node in _nodes(value, task, 0)], text[:start] + "\n" + text[end:]


def _repaired(text: str) -> object:
    import json_repair

    if text.count("[") + text.count("{") - text.count("]") - text.count("}") > _MAX_DEPTH:
        return None
    try:
        return json_repair.loads(text, skip_json_loads=True) or None
    except (ValueError, RecursionError):
        return None


def _nodes(value: object, task: Task, depth: int) -> list[Node]:
    if depth > _MAX_DEPTH:
        return []
    if value in ([], {}):
        return [Node("None")]
    if isinstance(value, list):
        if depth and len(value) == 2 and _is_code_and_title(_texts(value), task):
            value = [" - ".join(_texts(value))]
        return [node for element in value for node in _nodes(element, task, depth + 1)]
    if not isinstance(value, dict):
        if isinstance(value, str) and "\n" in value.strip():
            return [Node(_text(_LIST_LINE.sub("", line)), marked=True) for line in value.split("\n")]
        return [Node(text, marked=True) for text in _texts(value)]
    if "arguments" in value:
        return []  # A call of a tool, written as text.
    for key, inner in value.items():  # {"drug": {"name": "Digoxin"}, "dose": "125 mcg"}
        if isinstance(inner, dict) and field_of(str(key), task) == "name" and "name" in inner:
            return _nodes({k: x for k, x in value.items() if k != key} | inner, task, depth + 1)
    fields = [
        (str(key), ", ".join(_texts(inner)))
        for key, inner in value.items()
        if isinstance(inner, str) or field_of(str(key), task) != "name"
    ]
    lists = any(
        isinstance(x, list | dict) and role_of(str(k), task) == "heading"
        for k, x in value.items()
        if field_of(str(k), task) in (None, "name")
    )
    if not lists and (record := _record(fields, task)):
        record.struck |= any(x is True and role_of(str(key), task) == "withdrawn" for key, x in value.items())
        return [record]
    keys = {key: _text(key).replace("_", " ") for key in value}
    if any(has("noun", name, task) and isinstance(value[key], list) for key, name in keys.items()):
        keys = {key: name for key, name in keys.items() if role_of(name, task) != "other"}
    named = (
        fmean(is_typical(name, task) and role_of(name, task) == "other" for name in keys.values() or [""])
        > 0.4
    )
    return [node for key, name in keys.items() for node in _member(name, value[key], task, depth, named)]


def _member(key: str, value: object, task: Task, depth: int, named: bool) -> list[Node]:
    """A key is a label, unless it is a code or the keys are `named` like decisions: {"Aspirin": "81 mg"}."""
    role = role_of(key, task)
    if _is_code(key, task) or (
        role == "other" and (named or is_typical(key, task)) and not isinstance(value, list)
    ):
        if isinstance(value, dict):
            return [Node(key, [Node(f"{_text(k)}: {_text(x)}") for k, x in value.items()], marked=True)]
        return [Node(": ".join([key, *_texts(value)]), marked=True, struck=value is False)]
    if not isinstance(value, list | dict) and (
        role == "other" or field_of(key, task) in ("description", "status")
    ):
        return []
    members = [Node("None")] if value is None and role == "heading" else _nodes(value, task, depth + 1)
    if role in ("other", "class", "heading"):
        specimen = key if has("specimen", key) else ""
        return [Node(f"{specimen} list:".strip(), members)] if members else []
    return [Node(f"{key}:", members)]


def _is_code(text: str, task: Task) -> bool:
    return any(code.end - code.start == len(text) for code in find_codes(text, task))


def _is_code_and_title(texts: list[str], task: Task) -> bool:
    return len(find_codes(" ; ".join(texts), task)) == 1 and any(_is_code(text, task) for text in texts)


def _text(value: object) -> str:
    return "".join(filter(str.isprintable, " ".join(str(value).replace("**", "").split())))


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [
        _text(x) for x in values if isinstance(x, str | int | float) and not isinstance(x, bool) and x != ""
    ]


def _record(fields: Iterable[tuple[str, str]], task: Task) -> Node | None:
    """The decision in (key, value) pairs, or None if no key is for a name or a code."""
    held: dict[str | None, list[tuple[str, str]]] = {}
    for key, value in fields:
        held.setdefault("status" if key.endswith("?") else field_of(key, task), []).append((key, value))
    if not held.keys() & {"name", "description", "code"}:
        return None
    values = {
        field: [value for _, value in pairs if value.lower().strip(".-–— ") not in listed("blank") | {""}]
        for field, pairs in held.items()
    }
    names = values.get("name", []) + values.get("description", [])
    under = [
        Node(f"{label}: {x}")
        for field, label in (("code", "code"), ("detail", "side"), ("status", "status"))
        for x in values.get(field, [])
    ]
    if not names:
        said = [value for _, value in held.get("name", []) if value.lower() == "none"]
        return Node(values["code"][0], under[1:], True) if values.get("code") else Node("None" * bool(said))
    key = held.get("name", [("", "")])[0][0]
    several = key.lower() in listed("noun", task) and key.endswith("s") and key.lower() != "diagnosis"
    name = next((name for name in names if not _is_code(name, task)), names[0])
    return Node(f"{key}: {name}" if several else name, under, marked=True)


def read_tables(lines: list[str], task: Task, plain: Callable[[str], Node]) -> Iterator[str | Node]:
    """The lines, with a node in place of each row of a table. `plain` takes the markup off a cell."""
    for delimiter, group in groupby(lines, _delimiter):
        block = list(group)
        cut = block if delimiter == "|" or (delimiter and len(block) > 1) else []
        rows = [_cells(line, delimiter) for line in cut if not _RULE_ROW.fullmatch(line)]
        header = [plain(cell).text for cell in rows[0]] if rows else []
        ruled = len(rows) < len(block) and delimiter == "|"
        keys = [field_of(key, task) for key in header]
        if header and all(map(_PAIR.fullmatch, header)) and delimiter == "|":
            for row in rows:
                pairs = [(pair[1], pair[2]) for cell in row if (pair := _PAIR.fullmatch(plain(cell).text))]
                yield _record(pairs, task) or "; ".join(row)
        elif rows and (ruled or (len(rows) > 1 and sum(map(bool, keys)) > (delimiter == ","))):
            yield from _rows(header, [list(map(plain, row)) for row in rows[1:]], task)
        else:
            yield from (line.strip("|") for line in block)


def _delimiter(line: str) -> str:
    return (
        "|"
        if "|" in line
        else "\t"
        if "\t" in line.strip().lstrip("-*•.0123456789")[1:]
        else "," * ("," in line)
    )


def _cells(line: str, delimiter: str) -> list[str]:
    cells = (
        next(csv.reader([line], skipinitialspace=True))
        if delimiter == ","
        else line.strip().strip("|").split(delimiter)
    )
    return [cell.strip() for cell in cells]


def _rows(header: list[str], rows: list[list[Node]], task: Task) -> Iterator[Node]:
    if not {field_of(key, task) for key in header} & {"name", "description"}:
        # No column says that it holds the names, so take the one that has most.
        typical = [
            sum(is_typical(row[at].text, task) for row in rows if at < len(row))
            * (role_of(key, task) != "aside" and not field_of(key, task))
            for at, key in enumerate(header)
        ]
        if max(typical):
            header[typical.index(max(typical))] = "name"
    withdrawn = False
    for row in rows:
        filled = [cell.text for cell in row if cell.text]
        if len(filled) == 1 < len(row) and (role := role_of(filled[0], task)) in ("heading", "withdrawn"):
            withdrawn = role == "withdrawn"
        elif len(filled) == 1 < len(row) and row[0].bold and role_of(filled[0], task) == "class":
            withdrawn = False
        elif record := _record(zip(header, (cell.text for cell in row), strict=False), task):
            record.struck = withdrawn or any(cell.struck for cell in row)
            yield record
