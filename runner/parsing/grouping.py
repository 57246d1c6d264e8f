"""Tell a line that groups decisions ("Antibiotics") from a decision with remarks under it."""

from collections import Counter
from dataclasses import replace
from itertools import groupby
from statistics import fmean

from runner.parsing.entry import sentences, split_label
from runner.parsing.items import Node
from runner.parsing.wording import (
    Field,
    field_of,
    has,
    is_sentence,
    is_typical,
    opens_with,
    opens_with_name,
    role_of,
    without_brackets,
    words_of,
)
from runner.parsing.written import find_codes
from runner.tasks import Task

_MAX_LABELS = 12


def field_in(node: Node, task: Task) -> Field | None:
    """What a line such as "Dose: 5 mg" holds."""
    label, mark, rest = split_label(node.text)
    return field_of(label, task) if mark == ":" and rest and len(label) < 40 else None


def with_fields(nodes: list[Node], task: Task) -> list[Node]:
    """The nodes, with lines such as "Code: I10" and "Dose: 5 mg" put under the one that they describe."""
    kept: list[Node] = []
    held: set[Field | None] = set()
    labels = [split_label(node.text)[0] if ": " in node.text else "" for node in nodes]
    repeats = Counter(label for label, _ in groupby(labels))
    for node, label in zip(nodes, labels, strict=True):
        key = field_in(node, task)
        if key == "name":
            belongs = held == {"code"}
        elif key in ("code", "description"):
            belongs = key not in held and len(find_codes(node.text, task)) < 2
        else:
            belongs = bool(key or (label and repeats[label] > 1 and _is_label_line(node, task)))
        if kept and belongs:
            kept[-1].children.append(node)
            held.add(key)
        else:
            kept.append(replace(node, children=list(node.children)))
            held = {key, *(field_in(child, task) for child in node.children)}
            if not key and len(nodes) > 1 and find_codes(node.text, task):
                held.add("code")
    return kept


def _is_label_line(node: Node, task: Task) -> bool:
    """Whether a line whose label recurs under other names only describes them: "Onset: sudden"."""
    label, _, rest = split_label(node.text)
    if is_typical(label, task) or find_codes(node.text, task) or role_of(label, task) == "heading":
        return False
    return task == "diagnoses" or not opens_with_name(rest, task)


def own_codes(node: Node, task: Task) -> list[str]:
    """The codes on a line of their own under a decision."""
    for child in node.children:
        if field_in(child, task) == "code":
            codes = find_codes(f"code: {split_label(child.text)[2].partition(' or ')[0]}", task)
        else:
            codes = find_codes(child.text, task) if len(node.children) == 1 and len(child.text) < 12 else ()
        if codes:
            return [found.code for found in codes]
    return []


def find_groups(siblings: list[Node], task: Task) -> list[bool]:
    """Whether each node only leads to what stands after or under it.

    One that leaves this open is read like most of its siblings.
    """
    alone = sum(not is_sentence(node.text[:60]) for node in siblings) == 1
    verdicts = [_judge(node, task, alone=alone) for node in siblings]
    votes = [
        groups
        for node, (groups, sure) in zip(siblings, verdicts, strict=True)
        if sure and (node.children or split_label(node.text)[2]) and not is_sentence(node.text[:60])
    ]
    lead = 2 * sum(votes) - len(votes)
    return [groups if sure or not lead else lead > 0 for groups, sure in verdicts]


def leads_in(node: Node) -> bool:
    """Whether the node's label is a sentence, or too long for a heading."""
    label, _, rest = split_label(node.text, node.bold)
    return is_sentence(label) or (not (rest or node.marked) and len(words_of(without_brackets(label))) > 7)


def _judge(node: Node, task: Task, *, alone: bool) -> tuple[bool, bool]:
    """Whether the node is a group, and whether that is sure."""
    label, mark, rest = split_label(node.text, node.bold)
    if not (rest or node.children) or rest.count(": ") > _MAX_LABELS:
        return False, True
    if leads_in(node) and (is_sentence(label) or node.text.endswith(":")):
        names_list = has("noun", sentences(label)[-1], task) or has("list", sentences(label)[-1])
        is_entry = node.marked and is_typical(" ".join(words_of(label)[:3]), task)
        return not is_entry and (names_list or not rest), True
    if find_codes(label, task):
        return False, True
    role, typical = role_of(label, task), is_typical(without_brackets(label), task)
    if role in ("withdrawn", "aside", "secondary") or field_in(node, task) in ("name", "description", "code"):
        return True, True
    if any(
        x.text[-1:] == ":" and is_sentence(x.text) and has("noun", x.text, task) for x in node.children[:2]
    ):
        return not typical, True  # A title, over a sentence that leads in to the list.
    below = [Node(rest, marked=True)] if rest else node.children
    remarks = fmean(_is_remark(x, task) for x in below) > 0.5
    if node.marked and len(below) == 1 and not below[0].marked and task == "diagnoses":
        remarks = remarks or (len(words_of(below[0].text)) > 4 and not find_codes(below[0].text, task))
    if role == "heading":
        return True, not (remarks and node.marked and has("system", label))
    if remarks or own_codes(node, task):
        return False, bool(rest) or node.marked or typical or not remarks
    if not rest and all(
        find_codes(x.text, task) and len(x.text) > 12 and not _is_remark(x, task) for x in below
    ):
        return True, True
    if typical and (role == "other" or (rest and task != "labs")):
        return False, True
    names = fmean(_is_name(x, task, strict=bool(rest) or typical) for x in below) >= 0.5
    if rest:
        if task == "diagnoses":
            return names and (role == "class" or bool(find_codes(rest, task))), True
        return names and (role == "class" or mark == ":" or is_typical(label, "diagnoses")), True
    if task != "diagnoses" and (names or (not typical and is_typical(label, "diagnoses"))):
        return True, True
    if names and (role == "class" or not node.marked):
        return True, True
    return not typical and (role == "class" or not node.marked or (alone and len(below) > 1)), False


def _is_remark(node: Node, task: Task) -> bool:
    """Whether a line says something about the one above it, and names no decision."""
    label, _, rest = split_label(sentences(node.text)[0], node.bold)
    if (rest or node.children) and (
        field_in(node, task) not in (None, "name") or role_of(label, task) == "aside"
    ):
        return True
    if is_sentence(label) or opens_with("explains", label) or opens_with("continues", label, task):
        return words_of(label)[:1] != ("type",)
    words = words_of(label)
    if opens_with("order", label, task) and opens_with_name(label, task):
        return False
    if task == "prescriptions" and (label[:1].isdigit() or has("dose", label)):
        return not is_typical(label, task) and label[:1].isdigit()
    ends = label.endswith(".") or node.text.startswith(f"{label}. ")
    stopped = ends and len(words) > (7 if node.marked else 3)
    return stopped or (len(words) > 7 and has("verb", label))


def _is_name(node: Node, task: Task, *, strict: bool) -> bool:
    """Whether a line names a decision. `strict` is for one that is as likely to explain the line above."""
    name = split_label(node.text, node.bold)[0]
    if _is_remark(node, task) or has("effect", name):
        return False
    if not strict and (find_codes(node.text, task) or (task == "prescriptions" and has("dose", name))):
        return True
    if strict and task != "diagnoses":
        return opens_with_name(name, task) and (task == "prescriptions" or not has("purpose", name, task))
    return is_typical(name, task)
