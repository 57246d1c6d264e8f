"""Read a run file or a provider file, within the limits on size and nesting."""

import re
import tomllib
from pathlib import Path
from typing import Any

from runner import limits
from runner.errors import InputError
from runner.text import decode, with_line_feeds

# tomllib's time and memory grow with the square of a dotted key's length, so it never sees a long one.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:\.{_KEY_PART}){{{limits.DEPTH}}}")


def read_toml(path: Path) -> dict[str, Any]:
    """Raises InputError."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.SETTINGS_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limits.SETTINGS_BYTES:
        raise InputError(f"{path} is over {limits.in_units(limits.SETTINGS_BYTES)}, the limit for TOML.")
    text = with_line_feeds(decode(data, path))
    too_deep = InputError(f"{path}: {limits.TOO_DEEP}.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        values = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    if limits.is_too_deep(values):
        raise too_deep
    return values
