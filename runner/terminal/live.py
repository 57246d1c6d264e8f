"""Keep the user posted during a run: a live display on a terminal, a plain line now and then elsewhere."""

import threading
import time
from contextlib import suppress
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from runner.engine.progress import Progress
from runner.terminal.live_view import frame, plain_line
from runner.text import printable

_TICK_S = 0.1
_TICKS_PER_FRAME = 3
_FIRST_LINE_S, _LONGEST_GAP_S = 5, 60


class Display:
    """It has a thread of its own, so that it stays alive while the engine is busy."""

    def __init__(self, console: Console, progress: Progress) -> None:
        self._console, self._progress = console, progress
        self._live = None
        if console.is_terminal and not console.is_dumb_terminal:
            self._live = Live(console=console, auto_refresh=False, redirect_stdout=False)
        self._notes_shown = 0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, name="display", daemon=True)

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Draw the last frame, and give the terminal back as it was."""
        self._done.set()
        self._thread.join()

    def _run(self) -> None:
        gap_s, ticks = _FIRST_LINE_S, 0
        next_line = time.monotonic() + gap_s
        with suppress(OSError):  # A terminal that has gone away must not end the run.
            try:
                while not self._done.wait(_TICK_S):
                    self._show_notes()
                    if self._live and ticks % _TICKS_PER_FRAME == 0:
                        self._draw(self._live)
                    elif not self._live and time.monotonic() >= next_line:
                        self._console.print(self._line(), soft_wrap=True)
                        gap_s = min(2 * gap_s, _LONGEST_GAP_S)
                        next_line = time.monotonic() + gap_s
                    ticks += 1
                self._show_notes()
            finally:
                if self._live:
                    self._draw(self._live)
                    self._live.stop()

    def _line(self) -> str | Text:
        return plain_line(self._progress)

    def _show_notes(self) -> None:
        for note in self._progress.notes[self._notes_shown :]:
            self._notes_shown += 1
            self._console.print(Text(printable(note), "yellow"), soft_wrap=not self._live)

    def _draw(self, live: Live) -> None:
        width, height = self._console.size
        live.update(
            frame(self._progress, width, height, ascii_only=self._console.options.ascii_only), refresh=True
        )


class CountDisplay(Display):
    """For requests whose replies have no score."""

    def _line(self) -> str:
        whole = self._progress.whole
        jobs = self._progress.job_statuses
        waiting = f" Waiting for {printable(jobs[0])}. It is safe to leave." if jobs else ""
        return f"Answered {whole.done:,} of {whole.total:,}.{waiting}"

    def _draw(self, live: Live) -> None:
        live.update(self._line(), refresh=True)
