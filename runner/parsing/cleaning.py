"""Set aside what is no part of an answer: reasoning, drafts, special tokens, tags and control codes."""

import re

from runner.parsing.wording import listed

_NAMES = r"(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis|seed:think)"
_MARK = re.compile(
    rf"(?P<open><{_NAMES}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<unused94>"
    r"|<\|channel\|?>\s?(?:analysis|commentary|thought))"
    rf"|</{_NAMES}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<unused95>|<channel\|>"
    r"|(?P<final><\|channel\|>\s?final(?:<\|message\|>)?|assistantfinal)",
    re.IGNORECASE,
)
_FOLDED = {
    **{point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)},  # Full-width ASCII.
    **dict.fromkeys([*range(9), *range(14, 32), *range(0x7F, 0xA0), 0xAD, 0x2060, 0xFEFF, 0xFFFD]),
    **dict.fromkeys([*range(0x200B, 0x2010), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]),
    **dict.fromkeys(range(0xD800, 0xE000)),
    **dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000], " "),
    **dict.fromkeys([0x0B, 0x0C, 0x0D, 0x85, 0x2028, 0x2029], "\n"),
    **dict.fromkeys([0x2010, 0x2011], "-"),
    **{ord("，"): ", ", ord("："): ": ", ord("；"): "; ", ord("。"): ". ", ord("【"): "[", ord("】"): "]"},
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TAG = re.compile(
    r"<\|(?:start_header_id|im_start|start)\|>\w*|<start_of_turn>\w*|<\|[^<>\n]{1,40}\|>"
    r"|\[/?(?:INST|PAD|UNK|[BE]OS|CLS|SEP|MASK|[A-Z]+_[A-Z_]+)\]|<0x\w\w>"
    r"""|<(/?[A-Za-z][\w:▁-]*+)(?: +[\w-]+=["'][^<>"']*["'])* ?/?>"""
)
_ATTRIBUTE = re.compile(r"""\b(?:code|name)=["']([^"']*)""")
_TAGS = {
    "li": "\n- ",
    "br": "\n",
    "tr": "\n|",
    "/td": "|",
    "/th": "|",
    "b": "**",
    "/b": "**",
    "strong": "**",
    "/strong": "**",
}
_INLINE_TAGS = frozenset({"td", "th", "/tr", "i", "em", "u", "sub", "sup", "span", "code", "name", "main"})
_LATEX = re.compile(r"\${0,2}\\(?:boxed|text)\{((?:[^{}]|\{[^{}]*\}){0,2000}+)\}\${0,2}")
_FINAL = re.compile(
    r"(?:^[#* ]*|(?<=[.,] ))(?:(?:the|my|so|here is|here's) ){0,3}"
    r"(?:final answer|(?:final|revised|corrected|updated) "
    r"(?:list|diagnoses|procedures|labs|prescriptions|codes))"
    r"(?: is| are)?[* ]*(?::[* ]*|$)|^[#* ]*answer[* ]*:[* ]*",
    re.IGNORECASE | re.MULTILINE,
)


def split_reasoning(text: str) -> tuple[str, str]:
    """The text outside reasoning tags, and the reasoning that was still open when the text ended.

    A closing tag with no opening one ends reasoning that the chat template began.
    """
    if "<" not in text and "[" not in text and "◁" not in text and "assistantfinal" not in text:
        return text, ""
    outside: list[str] = []
    position, opened = 0, ""
    for mark in _MARK.finditer(text):
        name = mark[0].strip("<>[]/").lower()
        if mark["open"]:
            if opened:
                continue
            outside.append(text[position : mark.start()])
            opened = name
        elif not opened:
            if text[position : mark.start()].strip():
                outside.clear()
        elif opened.isalpha() and name.isalpha() and name[:4] != opened[:4] and not mark["final"]:
            continue  # A <reflection> inside a <think> does not end it.
        else:
            opened = ""
        position = mark.end()
    if opened:
        return "".join(outside), text[position:]
    return "".join(outside) + text[position:], ""


def without_reasoning(text: str) -> str:
    """The text outside think tags, stripped. Empty if the reply was all reasoning."""
    return split_reasoning(text)[0].strip()


def cleaned(text: str) -> str:
    """`text` with plain spaces and line ends, and Markdown or nothing in place of tags and special tokens.

    >>> cleaned("<li>Gout</li><|eot_id|>").strip()
    '- Gout'
    """
    if "\n" not in text.strip() and text.count("\\n") > 1:
        text = text.replace("\\n", "\n")
    text = _COLOUR.sub("", text).replace("\r\n", "\n").translate(_FOLDED)
    if "\\" in text:
        text = _LATEX.sub(r"\1", _LATEX.sub(r"\1", text))
    return "\n".join(
        _TAG.sub(_in_row if line.startswith("|") else _untagged, line) for line in text.split("\n")
    )


def _untagged(tag: re.Match[str]) -> str:
    name = (tag[1] or "").lower()
    if values := _ATTRIBUTE.findall(tag[0]):
        return f"\n- {' '.join(values)} "
    if name in listed("aside"):
        return f"\n{name}: "
    return _TAGS.get(
        name, " " * (name in ("/code", "/name")) if {name, name.lstrip("/")} & _INLINE_TAGS else "\n"
    )


def _in_row(tag: re.Match[str]) -> str:
    return "; " if tag[1] == "br" else ""


def final_part(text: str) -> str:
    """What follows the last "Final answer:", which replaces any draft. Empty if nothing is so marked."""
    marks = list(_FINAL.finditer(text))
    return text[marks[-1].end() :].strip() if marks else ""
