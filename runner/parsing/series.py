"""Part a series of names at its commas and its "and", but not a name that holds either."""

import re

from runner.parsing.cues import any_of, looks_like
from runner.parsing.labels import is_bare_heading
from runner.parsing.phrases import QUALIFIER, core_phrase, outside_brackets, phrase_head
from runner.parsing.stance import is_advice, is_explanation, is_withdrawn
from runner.tasks import Task

_COMMA = re.compile(r",(?!\d) ?(?:and |& |as well as |plus )?|(?<!\d),|、")
_INCLUDING = re.compile(r",? (?:including|which includes) ")
_ALONGSIDE = re.compile(r", (?:(?:on|against) a background of|(?:complicated|accompanied) by) ")
_AND = re.compile(r" (?:and|&|\+|plus|as well as|along with) ")
_DIRECTION = re.compile(
    any_of(r"""(?:and_)?then_ or_ otherwise alternatively including max goal target titrat q\d daily twice
        once prn\b po\b stat$ etc\b x_?\d [\d.,]+_?(?:mg|mcg|g|ml|units?|meq|%)?(?:_|$|/)""")
)
_PAIR = re.compile(
    any_of("""type_(?:and|&|[+])_(?:screen|cross) group_and_(?:save|screen) culture_(?:and|&)_s ova_and_para
        nausea_and_vom incision_and_dr irrigation_and_deb dilat\\w+_and_cur reduction_and_int head_and_neck
        abdomen_and_pelvis heart_and_(?:chronic_)?kidney anxiety_and_dep signs_and_sym urea_and_elec
        (?:and|&|[+]|plus)_(?:clavul|tazo|sulbac|trimeth|sulfameth|cilast|levodopa|differential|microscopy)"""),
    re.IGNORECASE,
)


def split_names(text: str, task: Task, *, listing: bool) -> list[str]:
    """The names in an enumeration. Qualifiers stay with their name, and set pairs stay whole."""
    if not listing and task in ("diagnoses", "procedures"):
        return [text]
    if task == "prescriptions":
        text = re.sub(r", with (?!\w+ to )", ", ", text)
    elif task == "diagnoses":
        text = _ALONGSIDE.sub(", ", text)
    whole, *members = split_outside(text, _INCLUDING)
    if members and looks_like(task, whole):
        text = whole
    names: list[str] = []
    parts = split_outside(text, _COMMA)
    if not listing and task == "labs" and _has_remark(parts[0], task):
        parts = [text]  # The commas belong to a remark: "CBC to check platelets, hemoglobin".
    for part in parts:
        if not names:
            names.append(part)
        elif QUALIFIER.match(part.lower()) or QUALIFIER.match(phrase_head(part, task).lower()):
            names[-1] += f", {part}"
        elif names[-1].lower().endswith(" prn") and " " not in part and not looks_like(task, part):
            names[-1] += f", {part}"  # What it is needed for.
        elif stands_alone(part, task) or (listing and (_could_be_name(part) or _withdraws_another(part))):
            names.append(part)
        else:
            names[-1] += f", {part}"
    ends_a_series = listing and len(names) > 1 and not re.search(r", (?:and|&) ", text)
    return [
        piece
        for index, name in enumerate(names)
        for piece in _split_pair(name, task, surely=ends_a_series and index == len(names) - 1)
    ]


def _has_remark(name: str, task: Task) -> bool:
    first = re.sub(r" ?\([^()]*\)", "", name)
    return phrase_head(first, task) != first


def _split_pair(name: str, task: Task, *, surely: bool) -> list[str]:
    pieces = split_outside(name, _AND)
    if len(pieces) == 1 or _PAIR.search(name):
        return [name]
    first = pieces[0]
    if task == "labs" and not surely and _has_remark(first, task):
        return [name]
    if task != "prescriptions" and re.search(r" (?:with|for|to) |(?<!istory) of ", first) and not surely:
        return [name]
    typical = [looks_like(task, phrase_head(piece, task)) for piece in pieces]
    single_words = all(" " not in (core_phrase(piece, task) or " ") for piece in pieces)
    if all(typical) or (task == "prescriptions" and any(typical) and single_words and " " not in first):
        return pieces
    whole = phrase_head(first, task) == first and not is_bare_heading(first)
    shares_a_noun = first.lower() in ("blood", "urine", "sputum", "total", "left", "right")
    return pieces if surely and whole and not shares_a_noun and _could_be_name(pieces[-1]) else [name]


def _could_be_name(text: str) -> bool:
    if _DIRECTION.match(text.lower()):
        return False
    return not (is_explanation(text.split(" (")[0]) or is_advice(text) or is_withdrawn(text.split(" ")[0]))


def _withdraws_another(text: str) -> bool:
    """Whether `text` is like "hold lisinopril", and not like "on hold", which is about the name before it."""
    return is_withdrawn(text) and not is_withdrawn(f"x, {text}")


def stands_alone(text: str, task: Task) -> bool:
    """Whether `text` plainly names a decision of its own."""
    return _could_be_name(text) and looks_like(task, phrase_head(text, task))


def split_outside(text: str, separator: re.Pattern[str]) -> list[str]:
    """The parts of `text` between separators that stand outside brackets."""
    parts, start = [], 0
    for found in separator.finditer(outside_brackets(text)):
        parts.append(text[start : found.start()].strip())
        start = found.end()
    return [part for part in (*parts, text[start:].strip()) if part] or [text]
