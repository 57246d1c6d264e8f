"""Codes for what a patient had or underwent, for what runs in the family, and for a stated measure."""

import re
from functools import cache, lru_cache

from runner.codes.tables import alternatives, read_table
from runner.matching.diagnoses.wording import TABLES, listed, terms
from runner.phrases.words import words

_LASTING = "-"
_BMI = re.compile(r"(?:bmi|body mass index)\b[^0-9<>≤≥]{0,25}[>≥]?=? ?(\d\d)(?!\d)", re.IGNORECASE)
_BMI_BANDS = ((70, "Z68.45"), (60, "Z68.44"), (50, "Z68.43"), (45, "Z68.42"), (40, "Z68.41"))
_EARLIEST_BIRTH, _LATEST_WEEK = 20, 45
"""Weeks outside these are an age, and not a gestation."""
_WEEKS = re.compile(r"\b(\d\d?)(?: \d/7|\+\d)?[- ]?(?:completed )?(?:week|wk)s?\b(?:,? (?:and )?\d days?)?")


def in_setting(code: str, setting: str) -> str:
    """A condition's code in a `personal` or `family` history, or in `pregnancy`. Some keep their own."""
    by_prefix = _history(setting)
    found = next((by_prefix[code[:end]] for end in range(8, -1, -1) if code[:end] in by_prefix), _LASTING)
    return code if found == _LASTING else found


@lru_cache(maxsize=1 << 14)
def after_operation(noun: str) -> str | None:
    """The status code, if a phrase's noun is an operation rather than a condition."""
    return next((code for ending, code in _operations().items() if noun.endswith(ending)), None)


def body_mass_code(phrase: str) -> str | None:
    """The adult's code for a phrase that begins with a body mass index, such as "BMI 32.4"."""
    if not (found := _BMI.match(phrase)):
        return None
    index = int(found[1])
    return next(
        (code for least, code in _BMI_BANDS if index >= least), f"Z68.{index}" if index >= 20 else "Z68.1"
    )


def gestation_code(phrase: str) -> str | None:
    """The code for a phrase that gives only the weeks of a birth or of a pregnancy.

    >>> gestation_code("Infant born at 30 weeks"), gestation_code("Pregnancy at 30 weeks")
    ('P07.33', 'Z3A.30')
    """
    if "w" not in (lower := phrase.lower()) or not (found := _WEEKS.search(lower)):
        return None
    weeks, said = int(found[1]), set(words(lower.replace(found[0], " "))) - listed("dated")
    if said and said <= listed("pregnant") and weeks <= _LATEST_WEEK:
        return "Z3A.01" if weeks < 8 else "Z3A.49" if weeks > 42 else f"Z3A.{weeks:02}"
    if not said or not said <= listed("born") or not _EARLIEST_BIRTH <= weeks <= _LATEST_WEEK:
        return None
    if weeks < 37:
        return f"P07.2{max(weeks - 21, 1)}" if weeks < 28 else f"P07.3{weeks - 27}"
    return "Z38.00" if weeks <= 40 else "P08.21" if weeks <= 42 else "P08.22"


@cache
def _history(kind: str) -> dict[str, str]:
    return {
        prefix.strip("*"): code
        for code, label, prefixes in read_table(TABLES / "history.tsv")
        if label == kind
        for prefix in alternatives(prefixes)
    }


@cache
def _operations() -> dict[str, str]:
    rows = read_table(TABLES / "operations.tsv")
    return {terms(word)[0]: code for code, row in rows for word in alternatives(row)}
