"""Run a command as a user would, on a terminal, and measure the whole process. POSIX only."""

import contextlib
import math
import os
import pty
import re
import signal
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Nothing else is passed on, so no real key, proxy or endpoint can reach a measured process.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME", "CLIBENCH_HOME")
_SCREEN = (40, 120)
_KEPT_BYTES = 1_000_000
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True)
class Finished:
    status: int
    timed_out: bool
    wall_s: float
    cpu_s: float
    peak_mb: float
    first_output_s: float
    """When the terminal was first sent anything. Infinite if it never was."""
    stdout: str
    screen: str
    """The end of what the terminal was sent, without escape codes."""


def run(
    command: Sequence[object],
    folder: Path,
    env: Mapping[str, str],
    *,
    timeout_s: float,
    stdout_on_screen: bool = False,
    kill_when: Callable[[], bool] = lambda: False,
) -> Finished:
    """Run `command` in `folder`. Its process group gets SIGKILL at the time-out, or once `kill_when()`."""
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, _SCREEN)
    screen, ended, timed_out = bytearray(), threading.Event(), threading.Event()
    first_output: list[float] = []
    with (folder / "stdout.txt").open("w+", encoding="utf-8") as out:
        began = time.monotonic()
        child = subprocess.Popen(
            list(map(str, command)), cwd=folder, env={**inherited, "TERM": "xterm-256color", **env},
            stdin=terminal, stdout=terminal if stdout_on_screen else out, stderr=terminal,
            start_new_session=True,
        )  # fmt: skip
        os.close(terminal)

        def watch() -> None:
            while not ended.wait(0.02):
                if time.monotonic() - began > timeout_s:
                    timed_out.set()
                if timed_out.is_set() or kill_when():
                    _kill(child.pid)

        threads = [
            threading.Thread(target=watch),
            threading.Thread(target=_drain, args=(reader, screen, first_output)),
        ]
        for thread in threads:
            thread.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
            wall_s = time.monotonic() - began
        finally:
            ended.set()
            _kill(child.pid)
            for thread in threads:
                thread.join()
            os.close(reader)
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        return Finished(
            status=child.returncode,
            timed_out=timed_out.is_set(),
            wall_s=wall_s,
            cpu_s=usage.ru_utime + usage.ru_stime,
            peak_mb=usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
            first_output_s=min(first_output, default=math.inf) - began,
            stdout=out.read(),
            screen=_ESCAPE.sub("", screen.decode(errors="replace")),
        )


def _kill(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _drain(reader: int, screen: bytearray, first_output: list[float]) -> None:
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
        while chunk := os.read(reader, 65536):
            if not first_output:
                first_output.append(time.monotonic())
            screen += chunk
            del screen[:-_KEPT_BYTES]
