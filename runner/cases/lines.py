"""Write a case as a line of JSON."""

import json
import re
from typing import Any

from runner.cases.case import Case

LINE_HEAD = re.compile(rb'\{"id":"[^"\\]*","patient":"[^"\\]*","gold":\{[^{}]*\}(?=,")')
"""The start of a line that `case_line` wrote, up to the end of its gold."""


def case_fields(case: Case) -> dict[str, Any]:
    """The case as JSON values, with the short fields first."""
    return {
        "id": case.id,
        "patient": case.patient,
        "gold": dict(case.gold),
        "restricted": case.restricted,
        "profile": dict(case.profile),
        "groups": dict(case.groups),
        "history": case.history,
        "note": case.note,
        "labs": case.labs,
        "radiology": case.radiology,
    }


def case_line(case: Case) -> bytes:
    """The case as one line of a dataset's JSON Lines file, with its line feed."""
    # ASCII, so that no tool splits the line at a Unicode line separator.
    return json.dumps(case_fields(case), separators=(",", ":")).encode() + b"\n"
