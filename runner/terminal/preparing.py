"""Progress before a run's first request. A small run shows none before its quote."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.text import Text

from runner.terminal.console import make_console
from runner.text import printable

_MANY_BYTES, _MANY_PACKED_BYTES, _MANY_ANSWERS = 5_000_000, 1_000_000, 2_000
_PACKED = (".gz", ".parquet", ".feather", ".xlsx")
_FRAME_S, _FIRST_GAP_S, _LONGEST_GAP_S = 0.2, 1, 30


def announce_reading(data: str | Path, *, with_training: bool = False) -> None:
    """Say so if the cases are many. A folder's are in its splits."""
    path, splits = Path(data).expanduser(), ["test.*", *["train.*"] * with_training]
    try:
        files = [file for split in splits for file in path.glob(split)] if path.is_dir() else [path]
        size = sum(file.stat().st_size for file in files)
    except (OSError, ValueError):  # A dataset's name, or a fault that the reader will explain.
        return
    if size >= (_MANY_PACKED_BYTES if any(file.suffix in _PACKED for file in files) else _MANY_BYTES):
        line = Text(printable(f"Reading {data} ({size / 1e6:,.0f} MB)..."), "dim")
        make_console(stderr=True).print(line, soft_wrap=True)


@contextmanager
def quote_progress() -> Iterator[Callable[[int, int], None]]:
    """One line that a terminal redraws and then clears; elsewhere, a plain line now and then."""
    console = make_console(stderr=True)
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    due, gap_s = -math.inf, _FIRST_GAP_S

    def show(done: int, total: int) -> None:
        nonlocal due, gap_s
        if done == total:
            shown.close()
        elif total >= _MANY_ANSWERS and (now := time.monotonic()) >= due:
            line = Text(f"Quoting {total:,} answers: {100 * done // total}%", "dim")
            if console.is_terminal and not console.is_dumb_terminal:
                if not live.is_started:
                    shown.enter_context(live)
                live.update(line, refresh=True)
                due = now + _FRAME_S
            else:
                console.print(line, soft_wrap=True)
                due, gap_s = now + gap_s, min(2 * gap_s, _LONGEST_GAP_S)

    with ExitStack() as shown:
        yield show


def starting(console: Console) -> AbstractContextManager[object]:
    """A line that a terminal shows during the block, and then clears."""
    if not console.is_terminal or console.is_dumb_terminal:
        return nullcontext()
    line = Text("Starting...", "dim")
    return Live(line, console=console, auto_refresh=False, transient=True, redirect_stdout=False)
