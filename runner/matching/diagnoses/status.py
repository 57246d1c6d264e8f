"""Codes for what a patient had, or what runs in the family, and for a stated body mass index."""

import re
from functools import cache

from runner.codes.tables import alternatives, read_table
from runner.matching.diagnoses.query import Query
from runner.matching.diagnoses.terms import TABLES, terms

[HISTORY] = terms("history")
_BMI = re.compile(r"(?:bmi|body mass index)\b[^0-9<>≤≥]{0,25}[>≥]?=? ?(\d\d)(?!\d)", re.IGNORECASE)
_BMI_BANDS = ((70, "Z68.45"), (60, "Z68.44"), (50, "Z68.43"), (45, "Z68.42"), (40, "Z68.41"))


def whose_history(query: Query) -> str | None:
    """`family` or `personal` if the phrase is a history, else None."""
    said = {term.text for term in query.terms if term.in_head}
    if HISTORY not in said:
        return None
    return "family" if said.issuperset(terms("family")) else "personal"


def as_history(code: str, whose: str) -> str:
    """The history code for a condition that has `code`. A lasting condition keeps its own."""
    by_prefix = _history(whose)
    return next((by_prefix[code[:end]] for end in range(8, -1, -1) if code[:end] in by_prefix), code)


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
