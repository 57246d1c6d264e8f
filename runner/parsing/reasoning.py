"""Tell a model's reasoning from its answer, where tags mark it."""

import re

_NAMES = r"(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis|seed:think)"
_MARK = re.compile(
    rf"(?P<open><{_NAMES}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<unused94>"
    r"|<\|channel\|?>\s?(?:analysis|commentary|thought))"
    rf"|</{_NAMES}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<unused95>|<channel\|>"
    r"|(?P<final><\|channel\|>\s?final(?:<\|message\|>)?|assistantfinal)",
    re.IGNORECASE,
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
