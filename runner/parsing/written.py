"""Find the codes written in a line, and tell them from look-alikes by where they stand."""

import re
from dataclasses import dataclass

from runner.codes import normalise
from runner.codes.forms import has_loinc_check_digit
from runner.parsing.cues import SYSTEM_LABEL, any_of
from runner.tasks import Task


@dataclass(frozen=True, slots=True)
class Written:
    """A code and its span, which takes in a label such as "ICD-10:" and brackets that hold nothing else."""

    code: str
    start: int
    end: int


_ICD = r"(?:[A-Z]\d[\dA-Z]|QA\d)"
_AFTER_CATEGORY = r"\.[\dA-Z]{1,4}|\.[-*]| \.\d{1,3}|\. \d{1,3}(?= ?(?:$|[-–—:)]))|,\d\d?(?= |$)|[\dA-Z]{0,4}"
_SHAPES: dict[Task, str] = {
    "diagnoses": rf"{_ICD}(?:{_AFTER_CATEGORY})|^[A-Z] \d\d\.\d{{1,3}}",
    "procedures": r"(?:[\dA-Z][ -]){6}[\dA-Z]|[\dA-Z]{3}\.[\dA-Z]{4}|[\dA-Z]{3,7}",
    "labs": r"(?<!\d-)\d{1,7}[-‐‑–]\d(?!-\d)",
    "prescriptions": r"[A-Z]\d\d(?: ?[A-Z]{2} ?\d\d|[A-Z]{0,2})",
}
_CANDIDATES = {
    task: re.compile(rf"(?<![^\W_])(?<!\d\.)(?:{shape})(?![^\W_]|\.\d|%)", re.IGNORECASE)
    for task, shape in _SHAPES.items()
}
_LABELLED = re.compile(rf"\b(?:{SYSTEM_LABEL}) ?[:#=]? ?$", re.IGNORECASE)
_OPENS = re.compile(r"(?:^|[(\[:;,|=→—–/+&]|\s-|->|\band|\bor) ?$")
_CLOSES = re.compile(r" ?(?:$|[(\[)\]:;,|=→—–/+&]|-(?!\d)|\.(?: |$)|and\b|or\b)")
_RANGE = re.compile(rf"[-–]{_ICD}(?:\.\w+)?\b| (?:[-–]|to) {_ICD}(?:\.\w+)?(?=$|\))")
_PLACEHOLDER = re.compile(r"(?<=\.)(?:X+|[-*])$|(?<=\.\d)XX+$")
_UNDOTTED_ICD = re.compile(
    r"[A-Z]\d\d(?:[\dX][\dX]{0,2}[\dA-S]?|[AB]\d{0,2})?|[CDIJMOZ]\d[AB]\d{0,3}[\dX]?|QA\d+"
)
# Vertebrae, vitamins, drips, strains and dosing intervals that have the shape of a code.
_LOOKALIKE = re.compile(r"T1[0-2]|B12|D(?:10|25|50)W?|D\d\dW|U[1-5]00|Q10|Q\d+H|O157|P450|S100|[CT]\dA")
_NAMING_WORD = any_of("vitamin vit parvovirus hla coli factor coenzyme at of level room bed ca type day")
_NOT_BEFORE = re.compile(rf"\b{_NAMING_WORD}[-. ]*$", re.IGNORECASE)
_NOT_AFTER = re.compile(r" ?(?:mutation|variant|allele|homozyg|heterozyg|positive)", re.IGNORECASE)
_LOOKALIKE_TOPIC = re.compile(
    r"vitamin|cobalamin|deficien|level|vertebr|fracture|spin[ae]|thoracic|dextrose|insulin"
)
# A number and its unit, perhaps run into a route or a device. Only section 0 has codes of that shape.
_QUANTITY = re.compile(r"[1-9]\d*(?:M[GCLME]|C[MC]|[FGLHDX]|ST|ND|RD|TH|UNIT)[A-Z]*")
_UNIT = re.compile(r" ?(?:mg|g|ml|hours?|h|days?|times|weeks?|sets?|mmol|x)\b", re.IGNORECASE)


def find_codes(text: str, task: Task, *, expected: bool = False) -> list[Written]:
    """The codes in `text`. `expected` says that the text is a field or column meant for codes."""
    found: list[Written] = []
    resume = 0
    for match in _CANDIDATES[task].finditer(text):
        start, end = match.span()
        if start < resume or (match[0].isalpha() and not (len(match[0]) == 7 and match[0].endswith("ZZ"))):
            continue
        before, after = text[max(0, start - 24) : start], text[end : end + 24]
        label = _LABELLED.search(before)
        token = (
            re.sub(r"(?<=\.\d)x$|(?<=\.\d\d)x$", "", match[0]).upper().replace(",", ".")
        )  # As in "I50.2x".
        if task == "diagnoses" and (span := _RANGE.match(after)):
            resume = end + span.end()  # A range is a block or some vertebrae, and names no one code.
            if "." not in token:
                continue
            end = resume
        code = _code(token, task, before, after, sure=expected or label is not None)
        if code and _LOOKALIKE.fullmatch(token) and not (expected or label):
            nearby = text[max(0, start - 60) : end + 60].lower()
            apart = _OPENS.search(before) and _CLOSES.match(after)
            anemia = token == "D50" and re.search(r"iron|anemia", nearby)
            if task != "diagnoses" or not (anemia or (apart and not _LOOKALIKE_TOPIC.search(nearby))):
                code = None
        unfinished = before.endswith(("(", "[")) and not after and len(token) < (6 if "." in token else 7)
        if code and not unfinished:
            start -= len(label[0]) if label else 0
            if text[start - 1 : start] + text[end : end + 1] in ("()", "[]"):
                start, end = start - 1, end + 1
            found.append(Written(code, start, end))
    return found


def _code(token: str, task: Task, before: str, after: str, *, sure: bool) -> str | None:
    opens, closes = _OPENS.search(before) is not None, _CLOSES.match(after) is not None
    apart = sure or (opens and closes)
    if task == "diagnoses":
        if "." in token:
            word = token[4:].isalpha() and len(token) > 5 and "X" not in token  # As in "I10.Then".
            return normalise(task, token[:3] if word else _PLACEHOLDER.sub("", token.replace(" ", "")))
        believed = _UNDOTTED_ICD.fullmatch(token) and (
            sure or ((opens or closes) and not _NOT_BEFORE.search(before) and not _NOT_AFTER.match(after))
        )
    elif task == "procedures":
        token = re.sub(r"[ .-]", "", token)
        if len(token) == 7 and not _QUANTITY.fullmatch(token):
            token = "0" + token[1:] if token[0] == "O" else token  # The system has no letter O.
            believed = token[0] == "0" or not token.isdigit() or opens
        else:
            prefix = token[0] == "0" and not (token.isdigit() and len(token) > 4)
            shaped = re.fullmatch(r"\d[A-Z]\d\w*|B[\dA-Z]\d\w+|302\w?", token)
            believed = (prefix and (opens or sure)) or (apart and shaped and not _QUANTITY.fullmatch(token))
    elif task == "labs":
        token = f"{token[:-2]}-{token[-1]}"
        checked = token.isascii() and has_loinc_check_digit(token)
        placed = not before or (not _UNIT.match(after) and (opens or closes or checked))
        believed = (
            sure or (len(token) > 4 and placed) or (len(token) == 4 and checked and apart and not before)
        )
    else:
        token = token.replace(" ", "")
        believed = len(token) > 4 or (not _NOT_BEFORE.search(before) and (apart or not before))
    return normalise(task, token) if believed else None
