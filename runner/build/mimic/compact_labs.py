"""Write a stay's lab results with one line for each test, which takes far fewer tokens than sentences."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

LabsForm = Literal["sentences", "compact"]
LEGEND = "Each test's values by day (d1 is the day of admission), oldest first. * marks an abnormal value."
_PUNCTUATION = re.compile(r'[,;:*"()\[\]\n]')


class LabResult(NamedTuple):
    item: int
    label: str
    day: int
    value: str
    unit: str | None
    range: str | None
    flag: str | None


def compact_labs(results: Iterable[LabResult]) -> str:
    """`results` come oldest first. Tests are listed in the order of their first results."""
    tests: dict[int, list[LabResult]] = {}
    for result in results:
        tests.setdefault(result.item, []).append(result)
    return "\n".join([LEGEND, *map(_line, tests.values())]) if tests else ""


def _line(results: Sequence[LabResult]) -> str:
    """A unit and range hold until another is given."""
    last = results[0]
    line = f"{last.label} {_scale(last)}: " if last.unit or last.range else f"{last.label}: "
    for number, result in enumerate(results):
        if number and result.day == last.day:
            line += ", "
        else:
            line += f"{'; ' if number else ''}d{result.day}: "
        if (result.unit, result.range) != (last.unit, last.range):
            line += f"{_scale(result)} "
        line += _flagged(result)
        last = result
    return line


def _scale(result: LabResult) -> str:
    parts = filter(None, (result.unit, result.range and f"range {result.range}"))
    return f"[{', '.join(parts) or 'no unit or range'}]"


def _flagged(result: LabResult) -> str:
    value = result.value
    if _PUNCTUATION.search(value):
        value = json.dumps(value, ensure_ascii=False)
    if result.flag == "abnormal":
        return f"{value}*"
    return f"{value} ({result.flag})" if result.flag else value
