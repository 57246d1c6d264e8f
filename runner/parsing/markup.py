"""Rewrite HTML, XML and LaTeX as the Markdown that means the same."""

import html
import re

_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]{0,40})((?: [^<>\n]{0,300})?)/?>|<[?!][^<>]{0,300}>")
_ATTRIBUTE = re.compile(r"""\b([\w-]{1,30})=["']([^"']*)["']""")
_ENTITY = re.compile(r"&#?\w{1,10};")  # html.unescape raises on a number of thousands of digits.
_ANSWER = re.compile(
    r"<(answer|final_answer|final|output|solution)>|<\|begin_of_(?:box|solution)\|>", re.IGNORECASE
)
_END_OF_TURN = re.compile(r"<\|(?:im_end|eot_id|endoftext|return)\|>|<end_of_turn>|<｜end▁of▁sentence｜>")
_SPECIAL_TOKEN = re.compile(r"<\|start\|>assistant|<\|[\w ]{1,30}\|>|\[/?INST\]")
_INLINE = {"b": "**", "strong": "**", "s": "~~", "del": "~~", "strike": "~~"}
_SILENT = {"i", "em", "u", "span", "a", "sub", "sup", "small", "mark", "font", "code", "thead", "tbody"}
_BLOCK = {"p", "div", "br", "hr", "table", "html", "body", "pre", "details", "summary", "blockquote", "dt"}
_LATEX_TEXT = re.compile(r"\\(?:text(?:bf|it|tt|rm)?|math(?:rm|bf)|emph|mbox)\{([^{}]*)\}")
_LATEX_NOISE = re.compile(
    r"\\(?:begin|end)\{\w+\*?\}(?:\{[lcr| ]*\})?|\\(?:hline|[\[\]()]|quad|left|right)|\$"
)


def as_markdown(text: str) -> str:
    """`text` with its tags and LaTeX commands replaced. Text without them is returned as it is."""
    if "<" in text:
        turns = [turn for turn in _END_OF_TURN.split(text) if turn.strip()]
        text = turns[0] if turns else ""
        if answers := list(_ANSWER.finditer(text)):
            last = answers[-1]
            text = text[last.end() :].split(f"</{last[1]}>")[0] if len(answers) == 1 else text
        text = _from_tags(_SPECIAL_TOKEN.sub("\n", text))
    if re.search(r"\\(?:boxed|begin|item|text\w*\{)", text):
        text = _from_latex(text)
    return text


def _from_tags(text: str) -> str:
    tags = list(_TAG.finditer(text))
    names = {tag[2].lower() for tag in tags if tag[2]}
    closed = {tag[2].lower() for tag in tags if tag[1] or tag[0].endswith("/>")}
    is_html = not names.isdisjoint(("li", "td", "p")) or names <= {*_INLINE, *_SILENT, *_BLOCK}
    parts: list[str] = []
    position = depth = 0
    for tag in tags:
        between = text[position : tag.start()]
        parts.append(between if between.strip() or "\n" not in between else "")
        position = tag.end()
        name, closing = (tag[2] or "").lower(), bool(tag[1])
        indent = "  " * min(depth, 10)
        if name in ("td", "th"):
            parts.append("" if closing else " | ")
        elif name in _INLINE:
            parts.append(_INLINE[name])
        elif name in ("ul", "ol"):
            depth = max(0, depth + (-1 if closing else 1))
            parts.append("\n")
        elif name in ("li", "tr"):
            parts.append("" if closing else f"\n{indent[2:]}- " if name == "li" else "\n")
        elif re.fullmatch(r"h[1-6]", name):
            parts.append("\n" if closing else f"\n{'#' * int(name[1])} ")
        elif name in _BLOCK:
            in_row = name == "br" and "|" in text[max(0, position - 300) : position].rpartition("\n")[2]
            parts.append("; " if in_row else "\n")
        elif not name or (is_html and name in _SILENT):
            continue
        elif closing:
            depth = max(0, depth - 1)
        elif name in closed or tag is tags[0] or depth:
            label = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", tag[2])
            attributes = "".join(f"{key}: {value} | " for key, value in _ATTRIBUTE.findall(tag[3]))
            parts.append(f"\n{indent}- {attributes}{label}: ")
            depth += not tag[0].endswith("/>")
        else:
            parts.append(tag[2] + tag[3])  # A placeholder's brackets: <Sepsis>.
    return _ENTITY.sub(lambda found: html.unescape(found[0]), "".join(parts) + text[position:])


def _from_latex(text: str) -> str:
    text = _LATEX_TEXT.sub(r"\1", _LATEX_TEXT.sub(r"\1", text))
    text = _LATEX_NOISE.sub("", text).replace("\\item", "\n- ").replace("\\\\", "\n")
    text = re.sub(r"\\[ ,;]", " ", text.replace("\\{", "").replace("\\}", ""))
    text = re.sub(r"(?<!\\)&", " | ", text)
    boxes = [box for box in re.findall(r"\\boxed\{([^{}]*)", text) if box.strip()]
    return "\n".join(boxes) if boxes else text
