"""Turn the typed values of Excel, Arrow, pandas and numpy into those that JSON has."""

import math
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from runner import limits
from runner.errors import InputError
from runner.text import decode


def plain(value: Any, source: object, depth: int = 0) -> Any:
    """A date is ISO text, an array is a list without its nulls, and any missing value is None.

    >>> plain([datetime(2345, 7, 1), Decimal("12.0"), float("nan")], "a table")
    ['2345-07-01', '12']
    """
    if value is None or isinstance(value, str | int):
        return value
    if depth >= limits.DEPTH:
        raise InputError(f"{source}: {limits.TOO_DEEP}.")
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__name__ == "float32":  # Through its shortest digits, so that 36.6 stays 36.6.
        value = float(str(value))
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if isinstance(value, Mapping):
        return {str(name): plain(inner, source, depth + 1) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [item for inner in value if (item := plain(inner, source, depth + 1)) is not None]
    if isinstance(value, bytes):
        return decode(value, f"A cell of {source}", bare_utf16=False)
    if isinstance(value, Decimal):
        return format(value.normalize(), "f")
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, date | time | timedelta | UUID):
        return str(value)
    return plain(value.tolist(), source, depth + 1) if hasattr(value, "tolist") else value
