"""Codes for what a patient had or underwent, for what runs in the family, and for a body mass index."""

import re
from functools import cache, lru_cache

from runner.codes.tables import alternatives, read_table
from runner.matching.diagnoses.wording import TABLES, terms

_LASTING = "-"
_BMI = re.compile(r"(?:bmi|body mass index)\b[^0-9<>≤≥]{0,25}[>≥]?=? ?(\d\d)(?!\d)", re.IGNORECASE)
_BMI_BANDS = ((70, "Z68.45"), (60, "Z68.44"), (50, "Z68.43"), (45, "Z68.42"), (40, "Z68.41"))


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
