"""Say where a user's strategy went wrong, with no text of a record or a reply."""

import linecache
import sysconfig
import traceback
from pathlib import Path

from runner.ask.asker import Unanswered

_PACKAGE = str(Path(__file__).parent.parent / "_")[:-1]
_LIBRARIES = (_PACKAGE, "<frozen", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
_LINE_CHARS = 200


class Misuse(Exception):
    """A strategy broke a rule of the interface. The message is ours, and so is safe to show."""


class StrategyFailed(Unanswered):
    """A user's strategy raised an exception."""


def is_library(file: str) -> bool:
    """Whether a source file is Python's, an installed package's or ours."""
    return file.startswith(_LIBRARIES) or "site-packages" in file


def explain(error: BaseException, *, with_message: bool = False) -> str:
    """The exception's type, and the last line of the user's own code that it passed through.

    Its message may quote the record, so that is shown only where the source spells it out.
    """
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not is_library(frame.filename)]
    own = own or [frame for frame in frames if not frame.filename.startswith(_PACKAGE)][:1]
    source = "".join(linecache.getlines(own[-1].filename)) if own else ""
    what = str(error) if isinstance(error, Misuse) else type(error).__name__
    if not isinstance(error, Misuse):
        name = getattr(error, "name", None) if isinstance(error, NameError | AttributeError) else None
        detail = str(error) if with_message else str(name or error).strip("'")
        if detail and (with_message or detail in source):
            what += f" ({detail[:_LINE_CHARS]})"
    if not own:
        return what
    frame = own[-1]
    line = f": {frame.line[:_LINE_CHARS]}" if frame.line else ""
    return f"{what}, at {Path(frame.filename).name}, line {frame.lineno}, in {frame.name}{line}"
