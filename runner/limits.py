"""How large and how deep a user's file may be. docs/data.md states each limit."""

from runner.errors import InputError

SETTINGS_BYTES = 1 << 20
LINE_BYTES = 32 << 20
CASE_CHARACTERS = 32_000_000
TABLE_BYTES = 512 << 20
"""Of a table that is held in memory, once unpacked."""
STREAM_BYTES = 4 << 30
"""Of JSON Lines in gzip, once unpacked, and of a pipe."""
DEPTH = 100
TOO_DEEP = f"nesting too deep: the limit is {DEPTH} levels"


def in_units(size: int) -> str:
    """
    >>> in_units(4 << 30)
    '4 GB'
    """
    return f"{size >> 30} GB" if size >> 30 else f"{size / (1 << 20):g} MB"


def check_unpacked(size: int, limit: int, source: object) -> None:
    if size > limit:
        raise InputError(
            f"{source} holds more than {in_units(limit)} once unpacked, which is the limit. "
            f"Split it, or save it as plain JSON Lines: any number of lines of up to {in_units(LINE_BYTES)}."
        )


def check_line(size: int, source: object, line: int) -> None:
    if size > LINE_BYTES:
        raise InputError(f"{source}, line {line}: longer than {in_units(LINE_BYTES)}, which is the limit.")


def is_too_deep(value: object) -> bool:
    """Whether lists and dictionaries lie more than `DEPTH` deep in one another."""
    level = [value]
    for _ in range(DEPTH):
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
        if not level:
            return False
    return True
