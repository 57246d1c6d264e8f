"""The full reader, for answers of any shape."""

import re

from runner.parsing.characters import folded
from runner.parsing.cues import looks_like
from runner.parsing.items import Item, Parsed
from runner.parsing.loose_json import json_nodes
from runner.parsing.markup import as_markdown
from runner.parsing.outline import Node, outline
from runner.parsing.revisions import corrected, final_versions
from runner.parsing.selection import Selection
from runner.parsing.stance import declines, says_none
from runner.parsing.tally import as_list, distinct
from runner.tasks import Task

_EMPTY_JSON = re.compile(r'\[\s*\]|^[`json\s]*\{\s*(?:\}|"\w+": ?null)')
_LIST_LINE = re.compile(r" *(?:[-*•]|\d{1,3}[.)]) \S|[A-Z\d]\w[\w.-]*\d")


def read_in_full(answer: str, task: Task, *, cut_off: bool = False) -> Parsed:
    """Read an answer that has no reasoning tags, with no shortcut."""
    answer = folded(answer)
    if "\n" not in answer.strip() and answer.count("\\n") > 1 and "{" not in answer:
        answer = answer.replace("\\n", "\n")
    answer = folded(as_markdown(answer))
    for version in final_versions(answer):
        parsed = _read(version, task, cut_off=cut_off)
        if parsed.outcome in ("list", "none"):
            return parsed
    return _read(answer, task, cut_off=cut_off)


def _read(answer: str, task: Task, *, cut_off: bool) -> Parsed:
    if (nodes := json_nodes(answer)) is not None:
        found = Selection(task)
        found.walk(nodes)
        if found.listed:
            return Parsed("list", distinct(found.listed))
        if declines(answer) and not says_none(answer):
            return Parsed("refusal")
        if found.withdrew or found.said_none or _EMPTY_JSON.search(answer):
            if not re.search(r"^ *(?:[-*•]|\d+[.)]) \w", answer, re.MULTILINE):
                return Parsed("none")
        elif answer.lstrip("`json \n").startswith(("{", "[")):
            return Parsed("unreadable")
    found = Selection(task)
    found.walk(outline(answer))
    items = corrected(_paired(found.listed), answer, task) or found.stated()
    if (found.said_none or declines(answer[:300])) and not _are_typical(items, task, share=0.25):
        items = []  # What follows "none needed" or a refusal is mostly reasons and advice.
    refused = not items and declines(answer)
    if not items and not refused and not found.said_none:
        items = _from_asides(found.asides, task)
    if items:
        return as_list(items, answer, task, cut_off=cut_off)
    if found.said_none and not (refused and declines(answer.split(". ")[0])):
        return Parsed("none")
    if refused:
        return Parsed("refusal")
    return Parsed("none" if found.withdrew and not cut_off else "unreadable")


def _paired(items: list[Item]) -> list[Item]:
    """Join codes and titles that take turns, each on a line of its own."""
    for codes, titles in ((items[::2], items[1::2]), (items[1::2], items[::2])):
        if (
            len(codes) == len(titles) > 1
            and not any(x.phrase for x in codes)
            and not any(x.code for x in titles)
        ):
            return [Item(code.code, title.phrase) for code, title in zip(codes, titles, strict=True)]
    return items


def _from_asides(nodes: list[Node], task: Task) -> list[Item]:
    """What stands under "Assessment" or "Differential" is the answer when there is no other."""
    found = Selection(task)
    found.walk(nodes)
    items = found.listed or found.stated()
    return items if _are_typical(items, task, share=0.5) else []


def _are_typical(items: list[Item], task: Task, *, share: float) -> bool:
    return sum(bool(item.code) or looks_like(task, item.phrase or "") for item in items) >= share * len(items)


def answer_within(reasoning: str, *, cut_off: bool) -> str:
    """The answer inside a think tag that was never closed: a marked one, or a list that ends the text."""
    if versions := final_versions(reasoning):
        return versions[0]
    block = reasoning.rstrip().rpartition("\n\n")[2].split("\n")
    start = len(block)
    while start and _LIST_LINE.match(block[start - 1]):
        start -= 1
    if block[0].startswith(("{", "```")) and not cut_off:
        return "\n".join(block)
    return "\n".join(block[start:]) if len(block) - start > 1 and not cut_off else ""
