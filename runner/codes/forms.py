"""The shape of a code in each system. Whether a code exists is the vocabulary's business."""

import re

from runner.tasks import Task

SYSTEMS: dict[Task, str] = {
    "diagnoses": "ICD-10-CM",
    "procedures": "ICD-10-PCS",
    "labs": "LOINC",
    "prescriptions": "ATC",
}

_SHAPES: dict[Task, re.Pattern[str]] = {
    "diagnoses": re.compile(r"(?:[A-Z][0-9][0-9A-Z]|QA[0-9])[0-9A-Z]{0,4}"),
    "procedures": re.compile(r"[0-9BCDFGHX][0-9A-HJ-NP-Z]{2,6}"),
    "labs": re.compile(r"[0-9]{1,7}-[0-9]"),
    "prescriptions": re.compile(r"[ABCDGHJLMNPRSV](?:[0-9]{2}(?:[A-Z](?:[A-Z](?:[0-9]{2})?)?)?)?"),
}
_PLACEHOLDERS: dict[Task, str] = {"diagnoses": "X", "procedures": "Z"}


def normalise(task: Task, written: str) -> str | None:
    """The code in upper case, ICD-10-CM with its dot, or None if it has the wrong shape.

    >>> normalise("diagnoses", "i5023")
    'I50.23'
    """
    code = written.strip().upper()
    if task != "labs":
        code = code.replace(".", "")
    if not _SHAPES[task].fullmatch(code):
        return None
    return f"{code[:3]}.{code[3:]}" if task == "diagnoses" and len(code) > 3 else code


def as_written(task: Task, written: str) -> str | None:
    """As `normalise`, but a code with placeholders to spare is kept whole, for the vocabulary to repair.

    >>> as_written("diagnoses", "w19xxxxa"), as_written("procedures", "BW03ZZZZ")
    ('W19.XXXXA', 'BW03ZZZZ')
    """
    if (code := normalise(task, written)) or task not in _PLACEHOLDERS:
        return code
    code = written.strip().upper().replace(".", "")
    if not normalise(task, code[:3] + code[3:].replace(_PLACEHOLDERS[task], "")) or len(code) > 12:
        return None
    return f"{code[:3]}.{code[3:]}" if task == "diagnoses" else code


def has_loinc_check_digit(code: str) -> bool:
    """Whether a well-formed LOINC code ends in the mod 10 check digit of its number."""
    digits = [int(digit) for digit in reversed(code.replace("-", ""))]
    return sum(digits[0::2] + [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]) % 10 == 0
