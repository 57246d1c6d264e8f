"""Turn Markdown, as models write it, into a tree of headings, list items and lines."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_LINES = 2_000
MAX_LINE_CHARS = 8_000
_MAX_DEPTH = 12


@dataclass(slots=True)
class Node:
    """A line's plain text, with what stands under it. A table's row or a record has `fields` instead."""

    text: str
    kind: Literal["heading", "bullet", "line", "row"] = "bullet"
    children: list["Node"] = field(default_factory=list)
    fields: list[tuple[str, str]] = field(default_factory=list)
    after_gap: bool = False
    numbered: bool = False


STRUCK = "omitted"
"""The label put before a line that is struck out or marked with a cross."""
_CROSS = re.compile("[❌✗✘🚫⛔🛑✖❎]\ufe0f? ?")
_PICTURE = re.compile(
    "[\U0001f000-\U0001faff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\u2139\ufe0f\u20e3\ue000-\uf8ff]"
)
_SIGN = r"[•·‣⁃∙・»→⇒\u25a0-\u27bf\U0001f300-\U0001faff\uf0b7]\ufe0f? *|[-*+–—−o] +|-(?=[A-Za-z*])"
_NUMBER = (
    r"\(\d{1,3}\) *|\[\d{1,3}\] +|#\d{1,3}[.:)]? +|[①-⑳] *|\d{1,2}(?:\.\d){1,2}\.? +(?=[A-Z][a-z])"
    r"|\d{1,3}(?:[)、]|\.\)?(?!\d)|\ufe0f?\u20e3|: | [-–] (?=\D)) *"
)
_BULLET = re.compile(
    rf"( *)(?:{_SIGN}|(?P<number>{_NUMBER})|(?P<letter>\(?(?:[a-z]|[ivx]{{2,4}})[.)] +)"
    r"|(?P<capital>(?:[A-NVX]|[IVX]{2,4})[.)] +(?=[A-Z*])))(?:\[[ xX✓]\] +)?"
)
_INITIAL = re.compile(r" *(?:e\. coli|c\. diff|h\. pylori|s\. aureus|[av]\. fib\b)", re.IGNORECASE)
_CALLOUT = re.compile("^[*_]{0,2}[⚠ℹ💡📝📌]\ufe0f? *")
_BARE_NUMBER = re.compile(r"(\d{1,2}) (?=[A-Z][a-z]{2})")
_GLUED_NUMBER = re.compile(r"( *)(\d{1,3})\.(?=\d)")
_INLINE_NUMBER = re.compile(r"(?:^|(?<=[ :;,]))\(?(\d{1,3})[.)] (?=\S)")
_LABEL = re.compile(r"\**[A-Z][\w /-]{1,30}\**:\** ")
_NEXT_LABEL = re.compile(rf"(?<=[\w)]{{2}}[.;]) (?={_LABEL.pattern})")
_LEADING_NUMBER = re.compile(r"(?:\d{1,3}|[IVX]{1,4}|[A-H])[.)] +(?![a-z])|\d{1,3}[.)] +|#\d{1,2}:? +")
_RULE = re.compile(r" *(?:(?:```|~~~)[\w -]*|[-=_*─━═+ ]{3,})$")
_DELIMITER_ROW = re.compile(r"[-:| +]*-[-:| +]*$")
_DANGLING = re.compile(r"(?:,|\b(?:and|or|of|with|without|to|the|an?|for|in|on|by|due|from))$")
_INLINE_MARKUP = re.compile(r"[*_`~\\&]|\]\(")


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Indented text is a nested item, "[I10]: x" is no link, and a rule under a line does not make it a title.
    return (
        MarkdownIt("commonmark", {"html": False, "maxNesting": 2 * _MAX_DEPTH})
        .enable(["table", "strikethrough"])
        .disable(["code", "fence", "reference", "lheading"])
    )


def outline(text: str) -> list[Node]:
    """The top-level nodes of `text`."""
    source, gaps = _as_markdown(text.split("\n", MAX_LINES)[:MAX_LINES])
    parser = _markdown()
    tokens: list[Token] = []
    parser.block.parse(source, parser, {}, tokens)
    builder = _Builder()
    header: list[str] = []
    row: list[str] = []
    for index, token in enumerate(tokens):
        if token.type == "inline":
            opener = tokens[index - 1]
            words, bold = plain_text(token.content)
            if opener.tag in ("th", "td"):
                row.append(words)
            elif opener.type == "heading_open":
                builder.heading(words, int(opener.tag[1]))
            else:
                builder.paragraph(words, bold=bold, after_gap=bool(token.map and token.map[0] in gaps))
        elif token.type == "tr_close":
            if tokens[index + 1].type == "thead_close":
                header = row
                builder.add(
                    Node("", "row", fields=[("", cell) for cell in row])
                )  # It may be the first row of data.
            else:
                builder.add(Node("", "row", fields=list(zip(header, row, strict=False))))
            row = []
        elif token.type == "list_item_open":
            builder.open_item(token.markup)
        elif token.type == "list_item_close":
            builder.close_item()
    return builder.root.children


def plain_text(markdown: str) -> tuple[str, bool]:
    """A line without its inline markup, and whether it was all bold. Struck-out words are dropped."""
    words, bold = markdown, False
    if _INLINE_MARKUP.search(markdown):
        parser = _markdown()
        parts: list[str] = []
        struck, strong, bold = 0, 0, True
        for token in parser.inline.parse(markdown, parser, {}, []):
            struck += token.nesting if token.tag == "s" else 0
            strong += token.nesting if token.tag == "strong" else 0
            if token.content and not struck:
                after_lead = bold and not strong and parts and re.match(r" [A-Z][a-z]+ [a-z]", token.content)
                parts.append(f" —{token.content}" if after_lead and len(parts[-1]) > 11 else token.content)
                bold = bold and (strong > 0 or not any(map(str.isalpha, token.content)))
        words = "".join(parts).replace("**", "").strip()
        if markdown.lstrip("*").startswith("~~"):
            replacement = words.lstrip(" →->")
            is_remark = not replacement[:1].isalnum() or (replacement[0].islower() and replacement == words)
            words = f"{STRUCK}: {words}" if is_remark or words.startswith("- ") else replacement
    if not words.isascii():
        if _CROSS.search(words):
            words = f"{STRUCK}: {_CROSS.sub('', words)}"
        words = _PICTURE.sub("", words)
    words = " ".join(words.split())
    number = _LEADING_NUMBER.match(words)
    return words[number.end() if number else 0 :], bold


def _as_markdown(lines: list[str]) -> tuple[str, set[int]]:
    """Strict Markdown with a block for each line, and the numbers of its lines that followed a blank one."""
    blocks: list[str] = []
    gaps: set[int] = set()
    gap, in_table, number, previous = False, False, 0, ""
    for line in (part for whole in lines for part in _unfolded(whole[:MAX_LINE_CHARS].rstrip())):
        line = re.sub(r"^(?: {0,3}> ?){1,4}", "", line)
        line = _CALLOUT.sub("Note: ", line)
        if "|" in line and _DELIMITER_ROW.match(line):
            continue
        if not line or _RULE.match(line):
            gap, in_table, previous = True, in_table and "+" in line, ""
            continue
        cells = line.replace("│", "|").replace("\t", " | " if "\t" in line.strip()[3:] else "    ").strip()
        line = line.expandtabs(4)
        if "|" in cells and (cells[0] == "|" or not _BULLET.match(line)) and ": " not in cells.split("|")[0]:
            row = f"|{cells.strip('|')}|"
            width = len(re.findall(r"(?<!\\)\|", row)) - 1
            blocks += [row] if in_table else ["", row, "|-" * width + "|"]
            in_table, previous = True, ""
            continue
        in_table = False
        if (glued := _GLUED_NUMBER.match(line)) and number and int(glued[2]) == number + 1:
            line = f"{glued[0]} {line[glued.end() :]}"
        elif (bare := _BARE_NUMBER.match(line)) and int(bare[1]) == number + 1:
            line = f"{bare[1]}. {line[bare.end() :]}"
        marker = None if _CROSS.match(line.lstrip()) or _INITIAL.match(line) else _BULLET.match(line)
        if marker:
            digits = re.match(r"\d+", marker["number"] or "")
            number = int(digits[0]) if digits else number
            sign = (
                "1." if marker["number"] else "1)" if marker["capital"] else "+" if marker["letter"] else "-"
            )
            line = f"{marker[1]}{sign} {line[marker.end() :]}"
        elif previous and _continues(previous, line):
            blocks[-1] = previous = f"{previous} {line.strip()}"
            continue
        blocks += ["", line]
        if gap:
            gaps.add(len(blocks) - 1)
        gap, previous = False, line
    return "\n".join(blocks), gaps


def _continues(previous: str, line: str) -> bool:
    """Whether `line` is the rest of a line that was wrapped."""
    words = line.lstrip()
    if len(previous) > MAX_LINE_CHARS or previous.endswith(":") or re.match(r"[\w -]{1,25}:", words):
        return False
    if previous.count("(") > previous.count(")") and words.count(")") > words.count("("):
        return True
    if not (words[0].islower() or words[0] == "("):
        dangles = _DANGLING.search(previous[-9:]) and previous[-1] != "," and previous[-2:-1] != " "
        return bool(dangles) and words.split()[0].strip(",.").isalpha()
    indented = line[0] == " " and previous.lstrip()[:2] in ("- ", "1.")
    return (
        indented or (len(previous) > 55 and not previous.islower()) or bool(_DANGLING.search(previous[-9:]))
    )


def _unfolded(line: str) -> list[str]:
    """A list that was written on one line, as a line for each item."""
    if line.count(" • ") > (0 if line.startswith("•") else 1):
        first, *others = line.split(" • ")
        return [
            first if first.endswith(":") or first.startswith("•") else f"• {first}",
            *(f"• {x}" for x in others),
        ]
    if _LABEL.match(line) and len(labelled := _NEXT_LABEL.split(line)) > 1:
        return labelled
    starts: list[int] = []
    for found in _INLINE_NUMBER.finditer(line):
        if int(found[1]) == len(starts) + 1:
            starts.append(found.start())
    if len(starts) < 2:
        return [line]
    parts = [line[start:end] for start, end in zip([0, *starts], [*starts, len(line)], strict=True)]
    return [re.sub(r"[,;](?: and)?$| and$", "", part.rstrip()) for part in parts if part.strip()]


class _Builder:
    """Nests blocks the way their writer meant, which is looser than Markdown's rules."""

    def __init__(self) -> None:
        self.root = Node("")
        self._sections: list[tuple[int, Node]] = [(0, self.root)]
        self._items: list[Node] = []
        self._marker = ""
        self._last_numbered: Node | None = None
        self._lead: Node | None = None
        self._unnamed = False

    def heading(self, text: str, level: int) -> None:
        if self._items:
            self.paragraph(text, bold=False, after_gap=False)
            return
        while self._sections[-1][0] >= level:
            self._sections.pop()
        node = Node(text, "heading")
        self._sections[-1][1].children.append(node)
        self._sections.append((level, node))
        self._lead = self._last_numbered = None

    def paragraph(self, text: str, *, bold: bool, after_gap: bool) -> None:
        if self._items and self._unnamed:
            self._items[-1].text, self._items[-1].after_gap, self._unnamed = text, after_gap, False
            if after_gap and len(self._items) == 1:
                self._leave_ended_line()
        elif self._items:
            self._items[-1].children.append(Node(text, "line"))
        elif bold and not text.endswith("."):
            self.heading(text, 7)
        elif text.endswith(":"):
            self.heading(text, 8)
        else:
            level, section = self._sections[-1]
            if after_gap and level == 8 and section.children:
                self._sections.pop()
            self._lead, self._last_numbered = Node(text, "line", after_gap=after_gap), None
            self._sections[-1][1].children.append(self._lead)

    def add(self, node: Node) -> None:
        (self._items[-1] if self._items else self._sections[-1][1]).children.append(node)

    def open_item(self, marker: str) -> None:
        node = Node("", numbered=marker != "-")
        if self._items:
            parent = self._items[-1]
        elif self._last_numbered and marker != self._marker:
            parent = self._last_numbered  # Sub-items that were not indented far enough.
        else:
            parent = self._lead or self._sections[-1][1]
            self._marker, self._last_numbered = marker, node if marker in ".)" else None
        parent.children.append(node)
        self._items.append(node)
        self._unnamed = True

    def close_item(self) -> None:
        self._items.pop()
        self._unnamed = False

    def _leave_ended_line(self) -> None:
        """A blank line parts a list from the plain line above it."""
        if self._lead and self._lead.children == [self._items[0]]:
            self._sections[-1][1].children.append(self._lead.children.pop())
            self._lead = None
