"""Walk an outline, and tell the decisions from the headings over them and the remarks under them."""

from dataclasses import dataclass, field

from runner.parsing.entry import MAX_PHRASE_CHARS, read_entry, sentences, split_label
from runner.parsing.items import Item, Node
from runner.parsing.statements import are_typical, says_none
from runner.parsing.wording import (
    Field,
    Role,
    field_of,
    has,
    is_general,
    is_sentence,
    is_typical,
    listed,
    opens_with,
    role_of,
    without_brackets,
    words_of,
)
from runner.parsing.written import find_codes
from runner.phrases.clauses import is_withdrawn
from runner.tasks import Task


@dataclass(slots=True)
class Selection:
    """What the nodes that were walked say."""

    task: Task
    entries: list[tuple[Item, bool]] = field(default_factory=list)
    """Each item, and whether layout makes it one: it has a marker, or a label announces it."""
    secondary: list[Node] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    unread: int = 0
    """Entries of a list that are sentences."""
    withdrew: bool = False
    said_none: bool = False

    @property
    def items(self) -> list[Item]:
        """Beside a list, an unmarked line is a title or a remark unless it is plainly a decision."""
        listing = any(marked for _, marked in self.entries)
        return [x for x, marked in self.entries if marked or not listing or are_typical([x], self.task, 1)]

    def walk(self, nodes: list[Node], *, alone: bool = False) -> "Selection":
        """`alone` says that the nodes are the whole answer, so that a single line may be a series."""
        nodes = self._with_fields(nodes)
        announced = alone and sum(not is_sentence(node.text) for node in nodes) == 1
        for node in nodes:
            if node.struck:
                self.withdrew = True
            elif node.text:
                self._visit(node, announced=announced and not node.marked)
        return self

    def _with_fields(self, nodes: list[Node]) -> list[Node]:
        """Put lines such as "Code: I10" and "Dose: 5 mg" under the line that they describe."""
        kept: list[Node] = []
        held: set[Field | None] = set()
        for node in nodes:
            key = self._field(node)
            if (
                key in ("name", "description")
                and kept
                and self._field(kept[-1]) == "code"
                and "name" not in held
            ):
                kept[-1] = Node(kept[-1].text, [node, *kept[-1].children, *node.children], kept[-1].marked)
                held.add("name")
            elif (
                kept
                and key not in (None, "name")
                and not (key in held and key in ("code", "description"))
                and len(find_codes(node.text, self.task)) < 2
            ):
                kept[-1].children.append(node)
                held.add(key)
            else:
                kept.append(node)
                held = {key, *map(self._field, node.children)}
        return kept

    def _field(self, node: Node) -> Field | None:
        label, mark, rest = split_label(node.text)
        return field_of(label, self.task) if mark == ":" and rest and len(label) < 40 else None

    def _visit(self, node: Node, *, announced: bool) -> None:
        label, mark, rest = split_label(node.text, node.bold)
        bare = (not mark and not node.children) or len(rest.split(": ")) > 12
        if bare or (find_codes(label, self.task) and not is_sentence(label)):
            self._decide(node, announced=announced)
        elif is_sentence(label) or (not rest and mark and len(words_of(label)) > 7 and not node.marked):
            self._follow_sentence(node, label, rest)
        else:
            self._follow_label(node, label, rest, role_of(label, self.task))

    def _follow_sentence(self, node: Node, label: str, rest: str) -> None:
        """A sentence that leads in to a list. What it calls the list decides, and no other of its words."""
        if node.marked and read_entry(node.text, self.task, bold=node.bold):
            self._decide(node)
            return
        last = sentences(label)[-1]
        below = [Node(rest, node.children)] if rest else node.children
        own = has("noun", last, self.task)
        if not below or (rest and not own and not has("list", last)):
            self._decide(node)
        elif (
            is_withdrawn(last.rpartition(", ")[2], self.task)
            and not has("declines", last)
            and len(words_of(last)) < 12
        ):
            self.withdrew = True
        elif (not own and (has("aside", last) or has("other task", last, self.task) or self.entries)) or (
            self.entries and (has("secondary", last, self.task) or has("other task", last, self.task))
        ):
            self.secondary += below
        else:
            self.said_none = self.said_none or says_none(label, self.task)
            self.walk(below, alone=True)

    def _follow_label(self, node: Node, label: str, rest: str, role: Role) -> None:
        below = [Node(rest, node.children, marked=node.marked)] if rest else node.children
        if role == "withdrawn":
            self.withdrew = True
            self.said_none = self.said_none or says_none(label, self.task)
            self.walk([child for child in node.children if self._is_section(child)])
        elif role in ("aside", "secondary"):
            self.secondary += below * (role == "secondary")
            self.walk([child for child in node.children if self._is_section(child)])
        elif role == "heading" or self._field(node) in ("name", "description", "code"):
            self._take(self._below(label, rest, node), label, announced=bool(rest))
        elif self._is_category(label, role, inner := self._below(label, rest, node), node):
            self._take(inner, label, announced=True)
        else:
            self._decide(node)

    def _is_section(self, node: Node) -> bool:
        """Whether a heading of the answer stands under another only by its size."""
        label = node.text.rstrip(":")
        return (
            bool(node.children) and has("noun", label, self.task) and role_of(label, self.task) == "heading"
        )

    def _below(self, label: str, rest: str, node: Node) -> "Selection":
        inner = Selection(self.task)
        if not rest:
            return inner.walk(node.children, alone=True)
        if is_sentence(rest) and node.children and not read_entry(rest, self.task):
            return inner.walk(node.children)
        last = (words_of(label) or ("",))[-1]
        single = last.isdigit() or last == "diagnosis" or (field_of(last, self.task) and last[-1] != "s")
        inner._visit(Node(rest, node.children), announced=not single)
        for sentence in sentences(rest)[1:] if ":" in rest else ():  # "Scheduled: senna. PRN: bisacodyl."
            if is_general(split_label(sentence)[0]):
                inner._visit(Node(sentence), announced=True)
        return inner

    def _is_category(self, label: str, role: Role, inner: "Selection", node: Node) -> bool:
        """Whether a label that could be a decision only groups those after it."""
        items = [item for item, _ in inner.entries]
        if not items or self._own_code(node):
            return inner.withdrew and not items and not is_typical(label, self.task) and role == "class"
        typical, titled = (
            is_typical(without_brackets(label), self.task),
            all(x.code and x.phrase for x in items),
        )
        described = any(
            opens_with("explains", item.phrase or "") or opens_with("continues", item.phrase or "", self.task)
            for item in items
        )
        if described or inner.unread > len(items):
            return (
                not typical
                and role == "class"
                and self.task == "prescriptions"
                and are_typical(items, self.task, 0.5)
            )
        if split_label(node.text, node.bold)[2]:
            short = all(
                len(words_of(item.phrase or "")) < (14 if self.task == "prescriptions" else 6)
                for item in items
            )
            open_to = role == "class" or self.task != "diagnoses" or titled
            return (
                (not typical or (role == "class" and self.task == "labs"))
                and short
                and open_to
                and are_typical(items, self.task, 0.6)
            )
        if role == "class":
            return are_typical(items, self.task, 0.5) or not typical
        return titled or (
            not typical
            and are_typical(items, self.task, 0.5)
            and not (self.task == "diagnoses" and node.marked and inner.prose)
        )

    def _take(self, inner: "Selection", label: str, *, announced: bool) -> None:
        """Add what stands under a heading. A specimen in the heading goes with each test."""
        specimens = listed("specimen").intersection(words_of(label)) if self.task == "labs" else ()
        shared = len(specimens) == 1 and not {"and", "blood", "serum"}.intersection(words_of(label))
        for item, marked in inner.entries:
            if (
                shared
                and item.phrase
                and not has("specimen", item.phrase)
                and not has("own specimen", item.phrase)
            ):
                item = Item(item.code, f"{item.phrase} ({min(specimens)})"[:MAX_PHRASE_CHARS])
            self.entries.append((item, marked or announced))
        self.secondary += inner.secondary
        self.prose += inner.prose
        self.unread += inner.unread
        self.withdrew = self.withdrew or inner.withdrew
        self.said_none = self.said_none or inner.said_none

    def _own_code(self, node: Node) -> str | None:
        """The code on a line of its own under a decision."""
        for child in node.children:
            text = child.text
            if self._field(child) == "code" and (
                codes := find_codes(f"code: {split_label(text)[2]}", self.task)
            ):
                return codes[0].code
            if len(node.children) == 1 and (codes := find_codes(text, self.task)) and len(text) < 12:
                return codes[0].code
        return None

    def _decide(self, node: Node, *, announced: bool = False) -> None:
        """Read a line that is no heading, with the code, name, details and status that stand under it."""
        if (
            says_none(node.text[:300], self.task)
            and not find_codes(node.text, self.task)
            and not is_typical(
                split_label(sentences(node.text)[0])[0].partition("no ")[0]
                * (not opens_with("nothing", node.text)),
                self.task,
            )
        ):
            self.said_none = True
            return
        items = read_entry(node.text, self.task, bold=node.bold, announced=announced)
        wordy = is_sentence(sentences(split_label(node.text, node.bold)[0])[0])
        if items is None or (items and not node.marked and not self._stands_unmarked(node, items, wordy)):
            self.prose.append(node.text)
            self.unread += node.marked and wordy
            self.walk(node.children)
            return
        fields = [(self._field(child), split_label(child.text)[2], child) for child in node.children]
        statuses = [
            rest if key else child.text
            for key, rest, child in fields
            if key == "status" or (not key and child is node.children[0])
        ]
        if not items or any(is_withdrawn(f"x: {status[:200]}", self.task) for status in statuses):
            self.withdrew = True
            return
        code, phrase = items[0].code or self._own_code(node), items[0].phrase
        if not phrase and len(items) == 1:
            names = (
                rest if key else child.text
                for key, rest, child in fields
                if key in (None, "name", "description")
            )
            phrase = next((found[0].phrase for name in names if (found := read_entry(name, self.task))), None)
        if phrase and len(items) == 1:
            details = [sentences(rest)[0].rstrip(".") for key, rest, _ in fields if key == "detail"]
            phrase = " ".join([phrase, *details])[:MAX_PHRASE_CHARS].strip()
        self.entries += [(item, node.marked) for item in (Item(code, phrase), *items[1:])]
        for key, _, child in fields:  # A related decision, with a code and a name of its own.
            if (
                not key
                and items[0].code
                and not opens_with("aside", child.text)
                and find_codes(split_label(child.text)[0], self.task)
                and not is_sentence(child.text)
            ):
                self.entries += [
                    (x, True) for x in read_entry(child.text, self.task) or () if x.code and x.phrase
                ]

    def _stands_unmarked(self, node: Node, items: tuple[Item, ...], wordy: bool) -> bool:
        """Whether a line with no marker is a decision, and not a sentence of a paragraph."""
        if wordy or node.text.endswith("!"):
            return False
        if items[0].code or node.bold:
            return True
        name, _, description = split_label(node.text)
        if len(sentences(node.text)) > 1 and not description:
            return False
        long = len(words_of(items[0].phrase or "")) > (4 if name.endswith(".") else 11)
        return not long or is_typical(
            " ".join(words_of(name)[: 3 if name.endswith(".") else None]), self.task
        )
