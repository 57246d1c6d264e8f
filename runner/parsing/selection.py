"""Walk an answer's outline and pick the nodes that are decisions."""

import re
from dataclasses import dataclass, field

from runner.parsing.cues import looks_like
from runner.parsing.grouping import SURE, are_categories, leaning, with_neighbours
from runner.parsing.items import Item
from runner.parsing.labels import role_of
from runner.parsing.lines import read_line
from runner.parsing.outline import Node
from runner.parsing.phrases import outside_brackets, phrase_head, split_label
from runner.parsing.prose import read_prose
from runner.parsing.records import (
    as_lines,
    coded_entry,
    is_declined,
    is_record,
    key_of,
    read_record,
    with_code_below,
    with_records,
    with_sections,
)
from runner.parsing.stance import (
    asks_for_more,
    is_sentence,
    is_withdrawn,
    opens_as_talk,
    says_none,
)
from runner.parsing.written import find_codes
from runner.tasks import Task

_MAX_PLAIN_WORDS = 14
_ADDS = re.compile(r"\b(?:also|in addition|additionally|(?:secondary|other) diagnoses)\b", re.IGNORECASE)
_HEDGES = re.compile(r"\b(?:consider\w*|may|might|could|can|if|depending)\b", re.IGNORECASE)
_ORDER = re.compile(
    r"(?:for [^,]{1,40}, )?(?:start|give|order|continue|check|send|obtain|perform|begin|treat )",
    re.IGNORECASE,
)
_SEQUEL = re.compile(r"(?:secondary|other|additional|comorbid)", re.IGNORECASE)


@dataclass(slots=True)
class Selection:
    """What a walk found. Sentences and asides count only when nothing is listed."""

    task: Task
    listed: list[Item] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    asides: list[Node] = field(default_factory=list)
    withdrew: bool = False
    """Whether something was named only to be held, stopped or ruled out."""
    said_none: bool = False
    """Whether the answer said that nothing is needed before it listed anything."""

    def stated(self) -> list[Item]:
        """The decisions in the sentences."""
        return [item for text in self.sentences for item in read_prose(text, self.task)]

    def walk(self, nodes: list[Node]) -> None:
        nodes = with_records(with_sections(nodes, self.task), self.task)
        has_list = any(node.kind == "bullet" or node.children for node in nodes)
        names = [node for node in nodes if node.kind != "line" or not self._is_prose(node.text)]
        groups = self._groups(nodes)
        labelled = are_categories([node.text for node in names if not node.children], self.task)
        skipping = False
        for node in nodes:
            if node.kind == "line" and not node.children and len(node.text.split()) <= 5:
                role = role_of(node.text, self.task) if not re.search(r"[:\d]", node.text) else "other"
                if role in ("aside", "withdrawn") and self._is_title(node.text):
                    skipping = True  # A heading with no markup, over plain lines.
                elif role == "heading" or node.after_gap:
                    skipping = False
            elif node.after_gap or node.kind == "heading":
                skipping = False
            if skipping:
                continue
            if node.fields:
                self._record(node)
            elif node.children:
                self._parent(node, groups=id(node) in groups)
            else:
                self._leaf(node, alone=len(names) == 1, beside_list=has_list, among_categories=labelled)

    def _is_title(self, text: str) -> bool:
        words = [word for word in text.lower().split() if role_of(word, self.task) == "other"]
        condition = text.lower().startswith("if ") and "," not in text
        return (
            (condition or set(words) <= {"not", "do", "out", "ruled", "follow", "up", "next", "steps"})
            and not looks_like(self.task, text)
            and text[-1] != "."
        )

    def _is_prose(self, text: str) -> bool:
        label, rest = split_label(text)
        if opens_as_talk(label):
            return True
        codes = find_codes(label, self.task)
        if codes and codes[0].start == 0:
            return False
        if is_sentence(outside_brackets(label).split(". ")[0]):
            return True
        if rest and role_of(label, self.task) == "heading":
            return opens_as_talk(rest)
        first = phrase_head(label, self.task).split(",")[0]
        return not codes and len(first.split()) > _MAX_PLAIN_WORDS and text.endswith(".")

    def _leaf(self, node: Node, *, alone: bool, beside_list: bool, among_categories: bool = False) -> None:
        text = node.text
        if "," in text and all(key_of(cell, self.task) for cell in text.split(",")):
            return  # The header of comma-separated rows.
        if not self.listed and says_none(text) and (self._is_prose(text) or not read_line(text, self.task)):
            label, rest = split_label(text)
            self.said_none = self.said_none or not rest or role_of(label, self.task) != "aside"
        if node.kind == "bullet" and opens_as_talk(text) and not split_label(text)[1]:
            self.listed += read_prose(text, self.task)
        elif node.kind != "bullet" and self._is_prose(text):
            label, rest = split_label(text)
            ends_in_list = rest and not is_sentence(rest) and role_of(label, self.task) != "withdrawn"
            if (
                ends_in_list
                and not beside_list
                and (looks_like(self.task, rest) or find_codes(rest, self.task))
            ):
                first, _, last = label.rpartition(". ")
                if _SEQUEL.match(last):
                    self.listed += read_prose(first, self.task)
                self.listed += read_line(rest, self.task, listing=True)
            elif self.listed and _ADDS.search(text) and not _HEDGES.search(text):
                self.listed += read_prose(text, self.task)
            else:
                self.sentences.append(rest if rest and opens_as_talk(rest) else text)
        elif items := read_line(
            text, self.task, listing=alone or self._is_series(node), among_categories=among_categories
        ):
            hedged = beside_list and node.kind == "line" and _HEDGES.search(split_label(text)[0])
            typical = items[0].code or (looks_like(self.task, text) and not hedged)
            remark = (
                node.kind == "line"
                and text.endswith((".", "!"))
                and (beside_list or text.endswith("!") or len((items[0].phrase or "").split()) > 4)
            )
            if node.kind == "line" and self._is_orders(text):
                self.listed += read_prose(text, self.task) or items
            elif typical or not (remark or (node.kind == "heading" and text.endswith(":"))):
                self.listed += items
        else:
            self.withdrew = self.withdrew or is_withdrawn(text)
            if role_of(split_label(text)[0], self.task) == "aside":
                self.asides.append(Node(split_label(text)[1], "line"))

    def _is_orders(self, text: str) -> bool:
        """Whether a line is a paragraph of commands: "Start heparin. Hold warfarin."."""
        return bool(_ORDER.match(text)) and text.endswith(".") and not split_label(text)[1]

    def _is_series(self, node: Node) -> bool:
        parts = outside_brackets(node.text).split(", ")
        return len(parts) > 2 and all(looks_like(self.task, part) for part in parts)

    def _record(self, node: Node) -> None:
        if is_declined(node.fields, self.task) and is_record(node, self.task):
            self.withdrew = True
        elif is_record(node, self.task):
            items = read_record(node.fields, self.task)
            lists = [child for child in node.children if role_of(child.text, self.task) == "heading"]
            lists = [child for child in lists if key_of(child.text, self.task) != "code"]
            only_groups = lists and len(items) == 1 and not items[0].code
            if not (only_groups and role_of(items[0].phrase or "", self.task) != "other"):
                self.listed += with_code_below(items, node.children, self.task)
            self.walk(lists if items else node.children)
            self.said_none = self.said_none or (not self.listed and any(says_none(v) for _, v in node.fields))
        else:
            if any(
                key_of(key, self.task) in ("status", "detail") and is_withdrawn(f"x: {v}")
                for key, v in node.fields
            ):
                return
            lines = as_lines(node)
            groups = self._groups(lines)
            for line in lines:
                if line.children:
                    self._parent(line, groups=id(line) in groups)
                else:
                    self._leaf(line, alone=False, beside_list=True)

    def _parent(self, node: Node, *, groups: bool) -> None:
        task, text = self.task, node.text.rstrip(":")
        label, rest = split_label(text)
        coded = bool(find_codes(text, task))
        if not self.listed and _SEQUEL.match(text):
            self.listed += self.stated()  # The first decision was given in a sentence.
        if not coded and self._is_prose(text):
            self._introduced(node)
            return
        role = "other" if coded else role_of(label, task)
        if role == "heading" and rest:
            role = role_of(rest, task)
        children = with_records(node.children, task, join=False)
        fields = [pair for child in children for pair in child.fields]
        if role == "withdrawn":
            self.withdrew = True
            self.walk([child for child in children if child.kind == "heading" and node.kind == "heading"])
        elif role == "aside" and not (looks_like(task, label) and node.kind == "bullet"):
            self.asides += children
            self.walk([child for child in children if self._is_own_section(child)])
        elif role == "heading" or groups:
            self.walk(node.children)
        elif is_declined(fields, task) or any(is_withdrawn(f"x: {child.text}") for child in children[:1]):
            self.withdrew = True
        else:
            self.listed += with_code_below(read_line(text, task), children, task)
            if node.kind != "bullet":
                self.walk(
                    [child for child in children if child.kind == "heading" and self._is_own_section(child)]
                )

    def _is_own_section(self, node: Node) -> bool:
        label = split_label(node.text)[0]
        if not node.text or node.kind == "bullet":
            return False
        return role_of(label, self.task) == "heading" or (node.kind == "heading" and opens_as_talk(label))

    def _introduced(self, node: Node) -> None:
        """A list after a sentence. Only the last sentence says what the list is."""
        self._leaf(Node(node.text.rstrip(":"), "line"), alone=False, beside_list=True)
        last = node.text.rpartition(". ")[2].lower()
        role = role_of(last.rpartition(", ")[2].rpartition(" but ")[2], self.task)
        conditional = (
            last.startswith(("if ", "should ", "however, if", "only if", "in case")) or " if " in last
        )
        facts = "presents with" in last or "findings" in last or asks_for_more(last)
        titles = node.kind == "heading" or node.text.endswith(":")
        if role == "withdrawn" and titles and not self.said_none:
            self.withdrew = True
        elif facts or (self.said_none and (conditional or role in ("aside", "withdrawn"))):
            return
        elif self.listed and (conditional or role == "aside"):
            self.asides += node.children
        else:
            self.walk(node.children)

    def _groups(self, nodes: list[Node]) -> set[int]:
        """The ids of those siblings that are categories."""
        if not any(node.children for node in nodes):
            return set()
        voters = [(node, vote) for node in nodes if (vote := self._leaning(node)) is not None]
        verdicts = with_neighbours([vote for _, vote in voters])
        return {id(node) for (node, _), groups in zip(voters, verdicts, strict=True) if groups}

    def _leaning(self, node: Node) -> float | None:
        """How far a node looks like a category, or None if it is neither that nor a decision."""
        task, text = self.task, node.text.rstrip(":")
        if node.fields or not (node.children or node.kind == "bullet"):
            return None
        if find_codes(text, task):
            return -SURE
        label, rest = split_label(text)
        role = role_of(label, task)
        if not node.children:
            return -SURE / 2 if not rest and looks_like(task, text) else None
        if role == "heading" and rest:
            role = role_of(rest, task)
        if role == "heading":
            return SURE / 2
        if role == "withdrawn" or (role == "aside" and not looks_like(task, label)) or self._is_prose(text):
            return None
        children = with_records(node.children, task, join=False)
        if any(key_of(key, task) == "name" for child in children for key, _ in child.fields):
            return SURE
        if any(child.kind == "heading" and role_of(child.text, task) == "heading" for child in children):
            return SURE
        texts = [child.text for child in children if child.text]
        if texts and all((items := coded_entry(text, task)) and items[0].phrase for text in texts):
            return SURE
        if rows := [child for child in children if child.fields and is_record(child, task)]:
            return SURE if len(rows) > 1 or role == "class" else -SURE
        own = leaning(text, texts, task)
        if task != "diagnoses" and not looks_like(task, text):  # "Pain" over "Mild: acetaminophen".
            pairs = [split_label(text) for text in texts]
            inner = [rest or head for head, rest in pairs if role_of(head, task) != "aside"]
            own = max(own, leaning(text, inner, task))
        # A title over a list is mostly a category, and reasons are seldom numbered.
        titles = (node.kind != "bullet" or text != node.text) and all(
            child.kind == "bullet" for child in children
        )
        return own + 0.75 * (titles + any(child.numbered for child in children))
