"""The engine beside a bare litellm loop, Inspect AI and lm-eval, against the stand-in provider.

    python -m benchmarks.engine_speed [--tools ours,bare] [--rows speed,cached] [--scale 0.1] [--work DIR]

Each tool is a real process on a terminal, with its cache on, and the provider is another. Peers are installed
with pip, each in an environment under --work. The last screen of every run stays in its `runs` folder.
"""

import argparse
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.peers.tools import TOOLS, install
from benchmarks.peers.trial import InstalledTool, Trial
from benchmarks.rig.arguments import some_of
from benchmarks.rig.markdown import machine, table
from benchmarks.rig.provider import provider
from runner.folders import home

_AT_ONCE, _LATENCY_S = 64, 0.05
_RPM, _QUOTA_LATENCY_S = 1200, 1.0
_FAULT_RATE = 0.2
_CLOSE_ROUNDS = 3  # Ours and the bare loop differ by about as much as one run does from the next.
_KILL_AT_ONCE, _KILL_LATENCY_S = 32, 0.2
_HEAVY_IMPORT = re.compile(r"^import time:.*\| +(litellm|torch)\b", re.MULTILINE)
_TITLES = {
    "speed": "{many:,} calls of 50 ms, 64 at once, whole process",
    "cached": "The same again, all cached",
    "quota": "{few:,} calls of 1 s, quota 1,200 a minute, first request to last reply",
    "faults": "{few:,} calls, 20% of replies broken in six ways",
    "kill": "{few:,} calls of 200 ms, 32 at once, kill -9 half way, run again",
}
_NOTES = (
    "In the first row, clibench-eval and the bare loop are the medians of three alternating runs. "
    "Under the quota clibench-eval and Inspect AI have no speed options; the other two cannot adapt, and run "
    "64 at once. The ideal is the calls divided by the quota. Scores are compared with the same tool's clean "
    "run. Only clibench-eval matches codes, scores each level and computes intervals."
)


@dataclass(frozen=True)
class Cell:
    text: str
    seconds: float | None = None
    """The time to compare with other tools', if the row is a race and the tool finished."""


class Rows:
    """The rows of the table for one tool, each a method named in `_TITLES`."""

    def __init__(self, installed: InstalledTool, many: int, few: int) -> None:
        self._tool, self._run, self._reset = installed.tool, installed.run, installed.provider.reset
        self._many, self._few = many, few
        self._timed: list[Trial] = []
        # This also warms the tool's bytecode and indexes, and shows that a later abort is no fault of set-up.
        self._reset(latency_s=_LATENCY_S)
        self.clean = self._run("clean", few, _AT_ONCE)
        if self.clean.failure or self.clean.server["billed"] != few or not self.clean.score:
            raise SystemExit(f"{self.clean.process.screen[-3000:]}\n{self._tool.title} failed a clean run.")

    def speed(self) -> Cell:
        """Time one more run from an empty cache, and give the median of those so far."""
        self._reset(latency_s=_LATENCY_S)
        self._timed.append(self._run(f"speed-{len(self._timed) + 1}", self._many, _AT_ONCE))
        if failure := next((trial.failure for trial in self._timed if trial.failure), None):
            return Cell(failure)
        times = [trial.process.wall_s for trial in self._timed]
        spread = f" ({min(times):.1f} to {max(times):.1f})" if len(times) > 1 else ""
        return Cell(f"{median(times):.1f} s{spread}, {self._timed[-1].process.peak_mb:.0f} MB", median(times))

    def cached(self) -> Cell:
        if not self._tool.caches:
            return Cell("no cache")
        if not self._timed:
            self.speed()
        folder = f"speed-{len(self._timed)}"
        if (first := self._timed[-1]).failure:
            return Cell("no first run")
        self._reset(latency_s=_LATENCY_S)
        trial = self._run(folder, self._many, _AT_ONCE)
        if trial.failure:
            return Cell(trial.failure)
        text = f"{trial.process.wall_s:.2f} s, {trial.server['requests']} sent, {_scores(trial, first)}"
        if self._tool is TOOLS["ours"]:
            traced = self._run(folder, self._many, _AT_ONCE, env={"PYTHONPROFILEIMPORTTIME": "1"})
            heavy = " and ".join(sorted(set(_HEAVY_IMPORT.findall(traced.process.screen))))
            text += f", imports {traced.failure or heavy or 'neither litellm nor torch'}"
        return Cell(text, trial.process.wall_s)

    def quota(self) -> Cell:
        self._reset(latency_s=_QUOTA_LATENCY_S, rpm=_RPM)
        trial = self._run("quota", self._few, None)
        span_s, refused = trial.server["span_s"], trial.server["refused"]
        if trial.failure:
            return Cell(f"{trial.failure}, {refused:,} refused")
        over = span_s / (self._few * 60 / _RPM) - 1
        return Cell(
            f"{span_s:.1f} s (ideal {over:+.1%}), {refused:,} refused ({refused / self._few:.1%}), "
            f"{_scores(trial, self.clean)}",
            span_s,
        )

    def faults(self) -> Cell:
        text = self._with_faults(tolerant=False)
        if self._tool.tolerance and not text.endswith("scores equal"):
            text += f"; with {self._tool.tolerance}: {self._with_faults(tolerant=True)}"
        return Cell(text)

    def _with_faults(self, *, tolerant: bool) -> str:
        self._reset(latency_s=_LATENCY_S, fault_rate=_FAULT_RATE)
        trial = self._run("faults-tolerant" if tolerant else "faults", self._few, _AT_ONCE, tolerant=tolerant)
        return trial.failure or f"completes in {trial.process.wall_s:.0f} s, {_scores(trial, self.clean)}"

    def kill(self) -> Cell:
        self._reset(latency_s=_KILL_LATENCY_S)
        killed = self._run("kill", self._few, _KILL_AT_ONCE, kill_at=self._few // 2)
        if killed.server["answered"] < self._few // 2 or not killed.failure:
            return Cell(killed.failure or "ended before the kill")
        trial = self._run("kill", self._few, _KILL_AT_ONCE)
        twice = trial.server["billed"] - self._few
        return Cell(trial.failure or f"{twice} paid twice, {_scores(trial, self.clean)}")


def _scores(trial: Trial, reference: Trial) -> str:
    return "scores equal" if trial.score == reference.score else "**scores differ**"


def _with_ratios(cells: dict[str, Cell]) -> list[str]:
    """Times as multiples of the bare loop's, or of ours where that has none."""
    base = next((name for name in ("bare", "ours") if name in cells and cells[name].seconds), None)
    base_s = base and cells[base].seconds
    return [
        f"{cell.text}; **{cell.seconds / base_s:.2f}×** {base}"
        if base_s and cell.seconds and name != base
        else cell.text
        for name, cell in cells.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tools", type=some_of(TOOLS), default=list(TOOLS), help=",".join(TOOLS))
    parser.add_argument("--rows", type=some_of(_TITLES), default=list(_TITLES), help=",".join(_TITLES))
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the numbers of calls")
    parser.add_argument("--work", type=Path, default=home() / "benchmarks", help="default: %(default)s")
    parser.add_argument("--timeout", type=float, default=150, help="seconds for any one process")
    given = parser.parse_args()
    many, few = round(2000 * given.scale), round(600 * given.scale)
    if few < 2:
        parser.error("--scale leaves too few calls")
    work, described = given.work.expanduser().resolve(), machine()
    pythons = {name: install(name, work) for name in given.tools}
    with provider() as server:
        tools = {}
        for name, python in pythons.items():
            folder = work / name / "runs"
            shutil.rmtree(folder, ignore_errors=True)
            tools[name] = Rows(InstalledTool(TOOLS[name], python, server, folder, given.timeout), many, few)
        for _ in range(_CLOSE_ROUNDS - 1 if "speed" in given.rows else 0):
            for name in filter(tools.__contains__, ("ours", "bare")):
                tools[name].speed()
        # Row by row, so that the times in a ratio are taken close together.
        cells = {row: {name: getattr(own, row)() for name, own in tools.items()} for row in given.rows}
    lines = [[_TITLES[row].format(many=many, few=few), *_with_ratios(cells[row])] for row in given.rows]
    sizes = (4 * own.clean.server["input_tokens"] / few / 1000 for own in tools.values())
    lines.append(["Mean prompt", *(f"{size:.1f} KB" for size in sizes)])
    print(described, table(["Work", *(TOOLS[name].title for name in tools)], lines), _NOTES, sep="\n\n")


if __name__ == "__main__":
    main()
