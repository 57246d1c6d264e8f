"""Read records: a table's row, a JSON object, or a run of "key: value" lines."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from runner.parsing.cues import any_of, looks_like
from runner.parsing.items import Item
from runner.parsing.labels import is_bare_heading, role_of
from runner.parsing.lines import read_line
from runner.parsing.outline import STRUCK, Node
from runner.parsing.phrases import split_label
from runner.parsing.stance import is_explanation, is_withdrawn
from runner.parsing.written import find_codes
from runner.tasks import Task

Key = Literal["code", "name", "title", "status", "choice", "detail"]
"""A `title` is the name where no `name` is given. A `choice` is answered yes or no."""

_NAMES: dict[Task, str] = {
    "diagnoses": "diagnos[ie]s dx conditions? problems? disease disorder",
    "procedures": "procedures? interventions? operation surgery",
    "labs": "(?:lab_|laboratory_)?tests? labs? (?:lab_)?orders? analyte component investigations? panel",
    "prescriptions": """drugs? medications? meds? medicines? prescriptions? generic agent ingredient treatment
        rx""",
}
_SYSTEM = r"(?:icd(?: ?10)?(?: ?(?:cm|pcs))?|pcs|loinc|atc)"
_TITLE = any_of("description desc title label term text display phrase concept name meaning value order")
_STATUS = any_of("status action decision plan recommendation disposition verdict certainty")
_CHOICE = any_of("indicated needed ordered include present recommended required continue give")
_DETAIL = any_of("""dose dosage dosing route frequency duration rationale reason reasoning indication
    justification evidence explanation notes? comments? purpose timing priority confidence specimen type
    category class id rank poa urgency approach cpt cpt_code rxnorm supporting_evidence system sig disp
    dispense qty quantity refills? directions""")
_KEYS = {
    task: re.compile(
        r"(?:(?:suggested|likely|recommended|proposed|possible|final) )?"
        rf"(?:(?P<code>(?:{any_of(names)} )?(?:{_SYSTEM}(?: (?:codes?|number|id|class))?|codes?))"
        rf"|(?P<name>(?:{any_of(names)}|item|name|order name)(?: (?:name|and dose|\d+))?)"
        rf"|(?P<title>(?:(?:{any_of(names)}|{_SYSTEM}|code|long|long common) )?{_TITLE})"
        rf"|(?P<status>{_STATUS})|(?P<choice>{_CHOICE})|(?P<detail>{_DETAIL}))"
    )
    for task, names in _NAMES.items()
}
_FIELD = re.compile(r"([A-Za-z][\w ()/-]{0,30}): ?")
_NEXT_FIELD = re.compile(r"(?: ?[|;,]| [-–—]) (?=[A-Za-z][\w -]{0,30}:)")
_POINTS_ELSEWHERE = re.compile(r"(?:consider|see|or|alternatively|compare)\b", re.IGNORECASE)
_NO = re.compile(r"(?:no|false|n)\b", re.IGNORECASE)


@lru_cache(maxsize=1024)
def key_of(label: str, task: Task) -> Key | None:
    """What a column's header or a field's key stands for, if it is a usual one."""
    words = " ".join(re.findall(r"[a-z]+|\d+", re.sub(r"\([^()]*\)|/.*", "", label.lower())))
    found = _KEYS[task].fullmatch(words)
    keys: tuple[Key, ...] = ("code", "name", "title", "status", "choice", "detail")
    return next((key for key in keys if found[key]), None) if found else None


def with_records(nodes: list[Node], task: Task, *, join: bool = True) -> list[Node]:
    """`nodes` with each run of "key: value" lines made into one record.

    With `join`, a record that has no name takes the line above it as one.
    """
    result: list[Node] = []
    seen: set[Key | None] = set()
    for node in nodes:
        fields = _fields(node.text, task)
        if not fields and "name" in seen and _is_further_field(node, task):
            continue
        if not fields:
            result.append(node)
            seen = set()
            continue
        children = []
        for child in node.children:
            more = _fields(child.text, task)
            fields += more
            children += [] if more else [child]
        keys = {key_of(key, task) for key, _ in fields} - {"detail"}
        starts_anew = bool(keys & seen) or (node.after_gap and bool(keys & {"name", "code"}))
        last = result[-1] if result else None
        if last and seen and not starts_anew:
            last.fields += fields
            last.children += children
        elif join and last and _lacks(last, keys, task) and not seen:
            result[-1] = Node("", fields=[("name", last.text), *fields], children=children)
            keys.add("name")
        else:
            result.append(Node("", fields=fields, children=children))
            seen = set()
        seen |= keys | {None}
    return result


def with_sections(nodes: list[Node], task: Task) -> list[Node]:
    """`nodes` with the rows of a table put under any row that only titles them: "| Held | |"."""
    result: list[Node] = []
    section: Node | None = None
    for node in nodes:
        cells = [value for _, value in node.fields] if node.kind == "row" else []
        if len(cells) > 1 and cells[0] and not any(cells[1:]) and role_of(cells[0], task) != "other":
            result.append(section := Node(cells[0], "heading"))
        elif section and cells:
            section.children.append(node)
        else:
            result.append(node)
            section = None
    return result


def _lacks(line: Node, keys: set[Key | None], task: Task) -> bool:
    """Whether `line` names a decision that a field below it, such as its code, completes."""
    if not line.text or line.children or "name" in keys or keys.isdisjoint(("code", "status")):
        return False
    items = read_line(line.text, task)
    return len(items) == 1 and not (items[0].code and "code" in keys)


def _is_further_field(node: Node, task: Task) -> bool:
    """Whether a line right under a record only describes it, by a key that is no usual one."""
    field = _FIELD.match(node.text)
    if not field or node.kind != "line" or node.after_gap or node.children or find_codes(node.text, task):
        return False
    decides = looks_like(task, field[1]) or (task != "procedures" and looks_like(task, node.text))
    return role_of(field[1], task) == "other" and not decides


def _fields(text: str, task: Task) -> list[tuple[str, str]]:
    first = _FIELD.match(text)
    if not first or not key_of(first[1], task) or first.end() == len(text):
        return []
    pairs = (part.partition(":") for part in _NEXT_FIELD.split(text))
    return [(key.strip(), value.strip(" \"'")) for key, _, value in pairs]


def is_record(node: Node, task: Task) -> bool:
    """Whether the node's fields describe one decision, unlike those of {"I10": "Hypertension"}."""
    keys = {key_of(key, task) if key else "name" for key, _ in node.fields}
    return node.kind == "row" or not keys.isdisjoint(("code", "name", "title"))


def as_lines(node: Node) -> list[Node]:
    """A node's fields as "key: value" lines, followed by its children."""
    return [
        *(Node(f"{key}: {value}") for key, value in node.fields if value.lower() not in ("", "false", "no")),
        *node.children,
    ]


def is_declined(fields: list[tuple[str, str]], task: Task) -> bool:
    """Whether a status or a yes-or-no field withdraws the record's decision."""
    for label, value in fields:
        key = key_of(label, task)
        if key == "choice" or label.endswith("?"):
            withdrawn = bool(_NO.match(value)) or is_withdrawn(value)
        elif key == "status":
            withdrawn = is_withdrawn(f"x: {value}".replace("_", " ")) or value.lower() in (
                "no",
                "absent",
                "rule out",
            )
        elif role_of(label, task) == "withdrawn":
            withdrawn = value.lower() in ("true", "yes")
        else:
            withdrawn = key not in ("name", "title") and len(value) < 40 and is_withdrawn(f"x: {value}")
        if withdrawn or (value.startswith(f"{STRUCK}:") and key != "detail"):
            return True
    return False


def read_record(fields: list[tuple[str, str]], task: Task) -> list[Item]:
    """The decision in a record. Without usual keys, the cells' content shows which is code and which name."""
    keyed = [(key_of(label, task), value) for label, value in fields if value]
    if not any(label for label, _ in fields):  # A table's first row, which is mostly its header.
        cells = [value for _, value in keyed]
        coded = [bool(find_codes(cell, task)) for cell in cells]
        typical = [looks_like(task, cell) for cell in cells]
        if not any(coded) and (not any(typical) or any(key_of(cell, task) for cell in cells)):
            return []
        if all(coded) or (len(cells) > 2 and not any(coded) and all(typical) and task != "prescriptions"):
            return [item for cell in cells for item in read_line(cell, task)]
    elif _has_category_columns(fields, task):
        return [item for _, value in keyed for item in read_line(value, task)]
    unknown = [value for key, value in keyed if key is None]
    in_code = [value for key, value in keyed if key == "code"]
    codes = [
        found.code for value in in_code for found in find_codes(value.split(" or ")[0], task, expected=True)
    ]
    names = [value for wanted in ("name", "title") for key, value in keyed if key == wanted]
    if not in_code:
        short = [(value, read_line(value, task)) for value in unknown if len(value) < 40]
        bare = {value: items for value, items in short if items and not any(item.phrase for item in items)}
        codes = [item.code for items in bare.values() for item in items if item.code]
        unknown = [value for value in unknown if value not in bare]
    if not any(key_of(label, task) in ("name", "title") for label, _ in fields):
        unknown = [value for value in unknown if not is_bare_heading(value)]
        names = sorted(unknown, key=lambda value: not looks_like(task, value))
    listing = (
        not codes and len(fields) == 1 and fields[0][0].lower().endswith(("ses", "ns", "res", "ts", "bs"))
    )
    items = read_line(names[0], task, listing=listing) if names else []
    if names and not items and is_withdrawn(names[0]):
        return []
    if len(names) > 1 and len(items) == 1 and not items[0].phrase and (more := read_line(names[1], task)):
        items = [replace(items[0], phrase=more[0].phrase)]
    if not items:
        items = [item for value in in_code for item in read_line(value, task, listing=True)]
    if not codes:
        return items
    if len(items) == len(codes):
        return [Item(code, item.phrase) for code, item in zip(codes, items, strict=True)]
    return [Item(code, items[0].phrase if items else None) for code in codes]


def _has_category_columns(fields: list[tuple[str, str]], task: Task) -> bool:
    """Whether each column is a list of its own, as under "Primary | Secondary"."""
    return all(
        not key_of(label, task)
        and role_of(label, task) in ("heading", "class")
        and (not value or looks_like(task, value))
        for label, value in fields
    )


def coded_entry(text: str, task: Task) -> list[Item]:
    """The coded decisions in a line that stands under another, unless it only explains or cites."""
    if is_explanation(split_label(text)[0]) or _POINTS_ELSEWHERE.match(text):
        return []
    return [item for item in read_line(text, task) if item.code]


def with_code_below(items: list[Item], children: list[Node], task: Task) -> list[Item]:
    """A decision with the code that is given under it, and any further coded decisions there."""
    below: list[Item] = []
    for child in children:
        if key_of(child.text, task) == "code":
            below += [item for node in child.children for item in coded_entry(node.text, task)]
        elif child.fields:
            below += [item for item in read_record(child.fields, task) if item.code]
        else:
            below += coded_entry(child.text, task)
    if len(items) == 1 and below and not items[0].code:
        return [Item(below[0].code, items[0].phrase), *below[1:]]
    if len(items) == 1 and not items[0].phrase:
        titles = [v for child in children for k, v in child.fields if key_of(k, task) in ("name", "title")]
        titles += [child.text for child in children[:1] if not is_explanation(child.text)]
        named = read_line(titles[0], task) if titles else []
        items = [Item(items[0].code, named[0].phrase)] if named else items
    return items + below if items else []
