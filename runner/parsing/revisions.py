"""Follow an answer that changes its mind: a final version after a draft, or a later correction."""

import re

from runner.parsing.cues import any_of
from runner.parsing.items import Item
from runner.parsing.lines import read_line
from runner.parsing.phrases import SENTENCE_END
from runner.parsing.stance import is_withdrawn
from runner.parsing.written import find_codes
from runner.tasks import Task

_LIST = any_of(
    "answers? list diagnoses codes procedures orders labs tests medications prescriptions set version"
)
_FINAL = re.compile(
    rf"\b(?:final|revised|corrected|updated|consolidated) (?:[\w-]+ ){{0,2}}{_LIST}\b[^\n:.]{{0,40}}(?::|$)"
    r"|^[#* ]{0,8}(?:final|answer|so,? (?:the|my) (?:answer|list) is)[* ]{0,3}(?::|$)"
    r"|\blet me (?:revise|redo|correct|start over)[^\n:]{0,40}:",
    re.IGNORECASE | re.MULTILINE,
)
_CORRECTION = re.compile(
    r"\W*(?:wait|actually|correction|on (?:second thought|reflection)|edit|sorry|oops|scratch)\b", re.I
)
_REMOVE = re.compile(
    r"\b(?:remove|drop|scratch|disregard|ignore|delete|omit|hold|stop|avoid|skip|instead of|rather than|not) "
)
_REPLACE = re.compile(
    r"\b(?:replace|change|swap) (.{1,60}?) (?:with|to|for) (.*)|(.{1,60}?) should be (?!held|stop|remov)(.*)",
    re.I,
)
_ADD = re.compile(r"\b(?:add|use|give|start|order) (.*)", re.IGNORECASE)


def revises(line: str) -> bool:
    """Whether `line` marks a final version or opens a correction."""
    return bool(_FINAL.search(line) or _CORRECTION.match(line))


def final_versions(text: str) -> list[str]:
    """The text after each of the last few marks such as "Final answer:", the latest first."""
    return [text[found.end() :].lstrip("* ") for found in list(_FINAL.finditer(text))[:-3:-1]]


def corrected(items: list[Item], text: str, task: Task) -> list[Item]:
    """`items` after the corrections that follow the list in `text`: "Wait, remove the heparin"."""
    lines = text.split("\n")[1:][-20:]
    for line in (line[:600] for line in lines if _CORRECTION.match(line)):
        for clause in re.split(r"; | and (?=add|use|give|start)|, so ", "; ".join(SENTENCE_END.split(line))):
            clause = clause[found.end() :].strip(" ,:*-—") if (found := _CORRECTION.match(clause)) else clause
            wrong = right = ""
            if swap := _REPLACE.search(clause):
                wrong, right = swap[1] or swap[3], swap[2] or swap[4]
            else:
                removal, addition = _REMOVE.search(clause.lower()), _ADD.search(clause)
                wrong = clause[removal.end() :] if removal else ""
                wrong = clause if is_withdrawn(clause) else wrong
                right = (
                    addition[1] if addition and not (removal and removal.start() < addition.start()) else ""
                )
            codes = {found.code for found in find_codes(wrong, task)}
            kept = [
                item
                for item in items
                if item.code not in codes and not (item.phrase and _names(wrong, item.phrase))
            ]
            if right and (len(kept) < len(items) or not swap):
                kept += read_line(re.sub(r" instead\b.*|, not .*", "", right), task)
            items = kept
    return items


def _names(text: str, phrase: str) -> bool:
    words = " ".join(re.findall(r"\w+", phrase.lower()))
    return f" {words} " in " {} ".format(" ".join(re.findall(r"\w+", text.lower())))
