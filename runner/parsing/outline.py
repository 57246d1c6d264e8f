"""Read a reply's lines into a tree, by its headings, markers and indentation.

Models do not keep to CommonMark's blocks ("+1.", "•", text under an item that is not indented), so the
blocks are read here, and markdown-it reads the markup within a line.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from runner.parsing.items import Node
from runner.parsing.structured import read_tables
from runner.parsing.wording import is_sentence, role_of, words_of
from runner.tasks import Task

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_LINE_CHARS = 8_000
_MAX_DEPTH = 12

_HEADING = re.compile(r"(#{1,6}) +")
_NUMBER = re.compile(
    r"(?P<decimal>[1-9]\d?(?:\.\d\d?)+(?:[.)] *(?!\d)| +(?=[A-Z*]|\d+-[a-z]|[a-z]{6})))"
    r"|[+#]?[(\[]?(?P<number>\d{1,3})(?:[.)\]]+(?: +|$|(?=[^\d\s])|(?<=\)))|(?::| [-–—]) +)"
)
_LOOSE_NUMBER = re.compile(r"[+#]?(?P<number>\d{1,3})(?:\.(?=\d)| +(?=[A-Z]))")
_LETTER = re.compile(
    r"\(?(?:[a-zA-Z]|[ivx]+|[IVX]+)\) +|(?P<dotted>[a-z]|[A-Z](?=\. +[^a-z])|[ivx]+|[IVX]+)\. +"
)
_LETTERED = re.compile(r"^[ \t*#]*(?:b|ii)\. (?-i:[^a-z])", re.I | re.M)
_BULLET = re.compile(
    r"(?:[-*+–—](?: +|$)|-(?=[A-Za-z])|(?:[·•‣⁃←-⯿\U0001f000-\U0001faff]\ufe0f?|\d\ufe0f?\u20e3) *)"
    r"(?:\[[ xX]\] *)?"
)
_CROSSES = ("❌", "✗", "✘", "🚫", "⛔", "⚠")
_RULE = re.compile(r"(?:[-*_=] *){3,}|```.*|~~~.*")
_INLINE_NUMBER = re.compile(r"(?:^|(?<=\s))\(?(\d{1,2})[.)] (?=\S)")
_BOLD = re.compile(r"\*\*([^\s*][^*]*)\*\*")
_MARKUP = re.compile(r"\*|`|\\|~~|\]\(|&#?\w+;|_(?<![^\W_]_)")


@dataclass(slots=True)
class _Line:
    node: Node
    kind: str
    """`#` to `######`, `number`, `decimal`, `letter`, `bullet`, `row`, `bold`, `label` or `plain`."""
    indent: int
    after_gap: bool
    number: int = 0
    holds: bool = False
    """Whether the unindented lines that follow belong to this numbered line."""
    spaced: bool = False
    """Whether a blank line and then plain lines follow, so that the next blank line ends nothing."""


def outline(text: str, task: Task) -> list[Node]:
    """The top-level nodes of `text`."""
    lines = list(_lines(text, task))
    _mark_labels(lines)
    _mark_holders(lines)
    roots: list[Node] = []
    stack: list[_Line] = []
    for line in lines:
        while stack and not _belongs(line, stack, task):
            stack.pop()
        del stack[_MAX_DEPTH:]
        (stack[-1].node.children if stack else roots).append(line.node)
        stack.append(line)
    return roots


def _lines(text: str, task: Task) -> Iterator[_Line]:
    lettered, counted = (
        _LETTERED.search(text) is not None,
        re.search(r"^[+#]?2[ .]\S", text, re.M) is not None,
    )
    last: _Line | None = None
    gap, number = False, 0
    for row in read_tables(text.split("\n"), task, plain):
        if isinstance(row, Node):
            yield (last := _Line(row, "row", 0, gap))
            continue
        for part in _unrolled(
            row[:MAX_LINE_CHARS].expandtabs(4) if row[:1] == "\t" else row[:MAX_LINE_CHARS]
        ):
            body = part.lstrip(" >").rstrip()
            if not body or _RULE.fullmatch(body):
                gap = True
                continue
            line = _line(body, len(part) - len(part.lstrip(" >")), lettered, number + 1 if counted else -1)
            line.after_gap, gap, number = gap, False, line.number or number
            if last and _is_wrapped(last, line):
                last.node.text += " " + line.node.text
            elif line.node.text:
                yield (last := line)


def _unrolled(row: str) -> list[str]:
    """The lines of "Tests: (1) CBC (2) BMP"."""
    starts: list[int] = []
    for found in _INLINE_NUMBER.finditer(row) if "2" in row else ():
        if int(found[1]) == len(starts) + 1:
            starts.append(found.start())
    if len(starts) < 2 or row[: starts[0]].strip(" *")[-1:] not in ("", ":"):
        return [row]
    parts = [row[start:end] for start, end in zip([0, *starts], [*starts, len(row)], strict=True)]
    return [part.rstrip().removesuffix(" and") for part in parts]


def _line(body: str, indent: int, lettered: bool, next_number: int) -> _Line:
    heading = _HEADING.match(body)
    body = body[heading.end() :] if heading else body
    crossed = body.lstrip("-*+ ").startswith(_CROSSES)
    kind, number, body = _unmarked(body, lettered, next_number)
    node = plain(body)
    inner, inner_number, text = _unmarked(node.text, lettered, -1)  # As in "**1. Gout**" and "- ✅ CBC".
    node.bold, node.text = max(0, node.bold - len(node.text) + len(text)), text
    if kind == "plain" or (kind == "bullet" and inner == "number"):
        kind, number = inner, inner_number
    node.marked, node.struck = kind != "plain" or bool(heading), node.struck or crossed
    if kind == "plain" and node.bold >= len(text.rstrip(":")):
        kind = "bold"
    return _Line(node, heading[1] if heading else kind, indent, False, number)


def _unmarked(text: str, lettered: bool, next_number: int) -> tuple[str, int, str]:
    """The kind of a line's marker, its number, and the text after it."""
    if found := _NUMBER.match(text):
        return "decimal" if found["decimal"] else "number", int(found["number"] or 0), text[found.end() :]
    if (found := _LOOSE_NUMBER.match(text)) and int(found["number"]) == next_number:
        return "number", next_number, text[found.end() :]
    if found := _BULLET.match(text):
        return "bullet", 0, text[found.end() :]
    if (found := _LETTER.match(text)) and (lettered or not found["dotted"]):
        return "letter", 0, text[found.end() :]
    return "plain", 0, text


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Importing it takes as long as reading hundreds of answers.

    return MarkdownIt("zero").enable(["emphasis", "strikethrough", "backticks", "escape", "entity", "link"])


def plain(text: str) -> Node:
    """A line without its markup."""
    if not _MARKUP.search(text):
        return Node(text.strip())
    if (bold := _BOLD.match(text)) and not _MARKUP.search(whole := bold[1] + text[bold.end() :]):
        return Node(whole.rstrip(), bold=len(bold[1]))
    node, struck = Node(""), False
    for token in _markdown().parseInline(text.strip())[0].children or ():
        if token.type in ("s_open", "s_close"):
            struck = token.type == "s_open"
            node.struck = node.struck or not node.text
        elif token.type in ("strong_close", "em_close") and node.bold == -1:
            node.bold = len(node.text)
        elif token.type in ("strong_open", "em_open") and not node.text:
            node.bold = -1
        elif not struck or node.struck:
            node.text += "".join(filter(str.isprintable, token.content))
    if node.text.startswith("**") and (end := node.text.find("**", 2)) > 0:
        node.bold = end - 2  # CommonMark does not close "**Gout:**Acute".
    node.text = node.text.replace("**", "").strip("*` ")
    return node


def _is_wrapped(last: _Line, line: _Line) -> bool:
    before, text = last.node.text, line.node.text
    runs_on = before.endswith(",") or (len(before) > 55 and before[-1] not in ".:)")
    indented = line.kind == "plain" and not line.after_gap and line.indent > last.indent
    return indented and runs_on and len(before) < 400 and not text[:1].isupper() and ":" not in text


def _mark_labels(lines: list[_Line]) -> None:
    """A plain line is a label if it ends in a colon, or is short and stands over a list."""
    for line, following in pairwise(lines):
        text = line.node.text
        over_list = following.node.marked and following.kind[0] != "#" and following.number < 2
        short = len(words_of(text)) < 7 and ":" not in text and not text.endswith(".")
        if line.kind == "plain" and (text.endswith(":") or (over_list and short)):
            line.kind = "label"
        line.spaced = following.after_gap and not following.node.marked


def _mark_holders(lines: list[_Line]) -> None:
    """What stands between "1." and "2." belongs to "1.", and the last of a list is like the one before."""
    open_lists: dict[int, int] = {}
    for at, line in enumerate(lines):
        if line.kind[0] == "#":
            open_lists.clear()
        if line.kind != "number":
            continue
        earlier, before = open_lists.get(line.indent // 2), lines[at - 1]
        if earlier is not None and lines[earlier].number + 1 == line.number and at > earlier + 1:
            headed = before.kind in ("label", "bold") and not before.node.text.endswith(".")
            if not headed and any(other.indent <= line.indent + 1 for other in lines[earlier + 1 : at]):
                lines[earlier].holds = line.holds = True
        open_lists[line.indent // 2] = at


def _belongs(line: _Line, stack: list[_Line], task: Task) -> bool:
    """Whether `line` stands under the last line of `stack`."""
    top = stack[-1]
    if top.kind[0] == "#":
        return line.kind[0] != "#" or len(line.kind) > len(top.kind)
    if line.kind[0] == "#" or line.indent < top.indent - 1:
        return False
    if line.indent > top.indent + 1:
        return True
    level = [other for other in stack if abs(other.indent - line.indent) < 2]
    holder = next((other for other in level if other.holds), None)
    if holder and line.kind == "number" and line.number == holder.number + 1:
        return False
    if holder and line.kind != "number" and _opens_section(line, task):
        return False
    if top.kind == line.kind and not (line.kind == "label" and _only_announces(top)):
        return False
    if top.holds:
        return line.kind != "number"
    if top.kind in ("label", "bold"):
        if line.kind in ("label", "bold"):
            return not top.node.children and all(other.kind != line.kind for other in level[:-1])
        return not (line.after_gap and line.kind == "plain" and top.node.children) or top.spaced
    if top.kind in ("plain", "row") or line.kind in ("label", "bold", "row"):
        return False
    if line.kind == "plain":
        return not line.after_gap
    return all(other.kind != line.kind for other in level) and (top.kind != "bullet" or line.kind == "letter")


def _only_announces(label: _Line) -> bool:
    return not label.node.children and is_sentence(label.node.text)


def _opens_section(line: _Line, task: Task) -> bool:
    label = line.node.text.rstrip(":")
    return line.kind in ("label", "bold") and line.after_gap and role_of(label, task) == "heading"
