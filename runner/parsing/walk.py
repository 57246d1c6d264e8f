"""Walk an outline, and tell the decisions from the headings over them and the remarks under them."""

import re
from dataclasses import dataclass, field, replace

from runner.parsing.entry import MAX_PHRASE_CHARS, read_entry, sentences, split_label, withdraws
from runner.parsing.grouping import field_in, find_groups, leads_in, own_codes, with_fields
from runner.parsing.items import Item, Node
from runner.parsing.statements import are_typical, says_none
from runner.parsing.wording import has, is_sentence, is_typical, listed, opens_with, role_of, words_of
from runner.parsing.written import find_codes
from runner.phrases.clauses import is_withdrawn
from runner.tasks import Task

_INCLUDES = re.compile(r"([\w -]{3,60}?)(?: that| which| should| will| would| to)? includes? (?=\w)")
_NEXT_LABEL = re.compile(r"[;.] (?=[A-Z][A-Za-z ]{1,25}: )")


@dataclass(slots=True)
class OutlineWalk:
    """What the nodes that were walked say."""

    task: Task
    entries: list[tuple[Item, bool]] = field(default_factory=list)
    """Each item, and whether layout makes it one: it has a marker, or a label announces it."""
    listing: bool = False
    """Whether some item has a marker."""
    secondary: list[Node] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    unread: int = 0
    """Entries of a list that are sentences."""
    withdrew: bool = False
    said_none: bool = False

    @property
    def items(self) -> list[Item]:
        """Beside a list, an unmarked line is a title or a remark unless it is plainly a decision."""
        return [x for x, sure in self.entries if sure or not self.listing or are_typical([x], self.task, 1)]

    def walk(self, nodes: list[Node], *, alone: bool = False) -> "OutlineWalk":
        """`alone` says that the nodes are all that was asked for, so that a single line may be a series."""
        nodes = with_fields([self._labelled(node) for node in nodes if node.text], self.task)
        alone = alone and sum(not is_sentence(node.text) for node in nodes) == 1
        stops = sum(node.text.endswith(".") for node in nodes)
        # Among lines with no full stop, those that have one are remarks, unless very short.
        longest = 24 if stops > 0.6 * len(nodes) else 2 if stops > 1 else 6
        for node, groups in zip(nodes, find_groups(nodes, self.task), strict=True):
            label, _, rest = split_label(node.text, node.bold)
            if node.struck:
                self.withdrew = True
            elif not groups:
                self._decide(node, longest, announced=alone and not node.marked)
            elif leads_in(node):
                self._follow_sentence(node, label, rest)
            else:
                self._follow_label(node, label, rest)
        return self

    def _labelled(self, node: Node) -> Node:
        """Reads "Comorbidities include gout" as "Comorbidities: gout"."""
        found = _INCLUDES.match(node.text)
        if not found or is_sentence(found[1]) or role_of(found[1], self.task) == "other":
            return node
        return replace(node, text=f"{found[1]}: {node.text[found.end() :]}")

    def _follow_sentence(self, node: Node, label: str, rest: str) -> None:
        """A sentence that leads in to a list. What it calls the list decides, and no other of its words."""
        last = sentences(f"{label}:")[-1].rstrip(":")
        below = [Node(rest, node.children)] if rest else node.children
        own = has("noun", last, self.task) or has("concludes", last, self.task)
        self.said_none = self.said_none or says_none(label, self.task)
        if len(words_of(last)) < 12 and is_withdrawn(last.rpartition(", ")[2], self.task):
            self.withdrew = True
            return
        if has("asks", last):
            return
        elsewhere = has("aside", last) or has("other task", last, self.task)
        if self.entries or self.said_none:  # A second list must be plainly more of the same.
            named = own or are_typical([Item(None, x.text[:60]) for x in below], self.task, 0.6)
            wanted = named and not elsewhere and not has("secondary", last, self.task)
        else:
            wanted = own or not elsewhere
        if wanted:
            self.walk(below, alone=True)
        else:
            self.secondary += below

    def _follow_label(self, node: Node, label: str, rest: str) -> None:
        role, start = role_of(label, self.task), len(self.entries)
        rest, *labelled = _NEXT_LABEL.split(rest)  # "Scheduled: senna. PRN: bisacodyl."
        below = [Node(rest, node.children)] if rest else node.children
        if role in ("withdrawn", "aside", "secondary"):
            self.withdrew = self.withdrew or role == "withdrawn"
            self.said_none = self.said_none or says_none(label, self.task)
            self.secondary += below if role == "secondary" else []
            self.walk([child for child in node.children if self._is_section(child)])
        else:
            last = [word for word in words_of(label) if not word.isdigit()][-1:]
            self.walk(below, alone=listed("single").isdisjoint(last))
            self.entries[start:] = [
                (self._with_specimen(item, label), marked or bool(rest) or role != "heading")
                for item, marked in self.entries[start:]
            ]
        if role != "aside":
            self.walk([Node(text) for text in labelled])

    def _is_section(self, node: Node) -> bool:
        """Whether a heading of the answer stands under another only by its size."""
        named = has("noun", node.text, self.task)
        return bool(node.children) and named and role_of(node.text, self.task) == "heading"

    def _with_specimen(self, item: Item, label: str) -> Item:
        """A specimen in a heading goes with each test under it."""
        words = words_of(label)
        specimens = listed("specimen").intersection(words)
        if self.task != "labs" or len(specimens) != 1 or not {"and", "blood", "serum"}.isdisjoint(words):
            return item
        if not item.phrase or has("specimen", item.phrase) or has("implies specimen", item.phrase):
            return item
        return replace(item, phrase=f"{item.phrase} ({min(specimens)})"[:MAX_PHRASE_CHARS])

    def _decide(self, node: Node, longest: int, *, announced: bool) -> None:
        """Read a line that is no heading, unless it is a sentence of a paragraph."""
        name = sentences(split_label(node.text, node.bold)[0])[0]
        if says_none(name[:300], self.task) and not is_typical(name.lower().partition("no")[0], self.task):
            self.said_none = True
            self.prose.append(node.text)
            return
        items = read_entry(
            node.text, self.task, bold=node.bold, announced=announced, listed_over=bool(node.children)
        )
        paragraph = (
            announced and node.text.startswith(f"{name}. ") and is_typical(node.text[len(name) :], self.task)
        )
        if (
            items is None
            or paragraph
            or (items and not node.marked and not self._stands_unmarked(node, name, items[0], longest))
        ):
            self.prose.append(node.text)
            self.unread += node.marked and is_sentence(name)
            self.walk(node.children)
        elif not items or self._is_withdrawn_below(node):
            self.withdrew = True
        else:
            items = self._completed(items[0], node) if len(items) == 1 else items
            self.listing = self.listing or node.marked
            self.entries += [(item, node.marked) for item in (*items, *self._coded_below(node, items[0]))]

    def _stands_unmarked(self, node: Node, name: str, item: Item, longest: int) -> bool:
        """`longest` is the most words that a name may have if a full stop ends it."""
        if is_sentence(name) or name.endswith(("!", ".)")):
            return False
        if item.code or node.bold or (self.task == "prescriptions" and has("dose", name)):
            return True
        size, stopped = len(words_of(item.phrase or "")), node.text.startswith((f"{name}.", f"{name}!"))
        if stopped or name.endswith("."):
            named = is_typical(" ".join(words_of(name)[:3]), self.task)
            return size <= longest and (named or (size < 5 and not stopped))
        return size < 36 or is_typical(name, self.task)

    def _is_withdrawn_below(self, node: Node) -> bool:
        statuses = [split_label(x.text)[2] for x in node.children if field_in(x, self.task) == "status"]
        return any(withdraws(text, self.task) for text in (*statuses, *(x.text for x in node.children[:1])))

    def _completed(self, item: Item, node: Node) -> tuple[Item, ...]:
        """The item with the codes, the name and the details that stand under it."""
        phrase, details = item.phrase, []
        for child in node.children:
            key = field_in(child, self.task)
            value = split_label(child.text)[2] if key else child.text
            if key == "detail":
                details.append(sentences(value)[0].rstrip("."))
            elif not phrase and key != "status" and (found := read_entry(value, self.task)):
                phrase = found[0].phrase
        phrase = phrase and " ".join(" ".join([phrase, *details]).split())[:MAX_PHRASE_CHARS]
        codes = [item.code] if item.code else own_codes(node, self.task)
        return Item(next(iter(codes), None), phrase), *(Item(code, None) for code in codes[1:])

    def _coded_below(self, node: Node, item: Item) -> list[Item]:
        """Related decisions under a coded one, each with a code and a name of its own."""
        lines = [x.text for x in node.children if item.code and not field_in(x, self.task)]
        lines = [x for x in lines if not opens_with("aside", x) and not opens_with("explains", x)]
        found = (read_entry(x, self.task) for x in lines if find_codes(split_label(x)[0], self.task))
        return [x for items in found for x in items or () if x.code and x.phrase and " - " not in x.phrase]
