"""What commands tell and ask the user, on stderr."""

import sys

from runner.errors import InputError

INCOMPLETE = "The run is incomplete: the figures cover only the cases scored so far."
RESTRICTED = "Warning: this holds restricted data. Keep it as you keep the dataset."


def announce(text: str, style: str = "dim") -> None:
    from runner.terminal.console import make_console
    from runner.terminal.tables import note

    note(make_console(stderr=True), text, style)


def warn(text: str) -> None:
    announce(text, "yellow")


def confirm(question: str, *, no_terminal: str, declined: str) -> None:
    """Raises InputError, with one of the two messages, unless the user answers yes."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise InputError(no_terminal)
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError(declined)
