"""One tool's runs against the provider, each seen from both sides."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.peers.tools import Job, Tool
from benchmarks.rig.process import Finished, run
from benchmarks.rig.provider import Provider
from benchmarks.rig.workload import long_cases, write_cases


@dataclass(frozen=True)
class Trial:
    process: Finished
    server: dict[str, Any]
    """The provider's counts since it was last reset."""
    score: object
    """None unless the run completed."""

    @property
    def failure(self) -> str | None:
        if not self.process.status:
            return None
        ending = "timed out" if self.process.timed_out else "aborts"
        return f"{ending} after {self.process.wall_s:.0f} s and {self.server['answered']:,} replies"


@dataclass(frozen=True)
class InstalledTool:
    tool: Tool
    python: Path
    provider: Provider
    folder: Path
    timeout_s: float

    def run(
        self,
        name: str,
        calls: int,
        concurrency: int | None,
        *,
        tolerant: bool = False,
        kill_at: int | None = None,
        env: dict[str, str] | None = None,
    ) -> Trial:
        """Runs of one name share a cache. `kill_at` is the number of replies at which it gets SIGKILL."""
        folder = self.folder / name
        data = folder / "cases.jsonl"
        if not data.exists():
            folder.mkdir(parents=True)
            write_cases(data, long_cases(calls))
        # Whatever else a peer keeps for its user stays in the folder too.
        private = {"XDG_CACHE_HOME": str(folder / "xdg"), "XDG_DATA_HOME": str(folder / "xdg")}
        finished = run(
            self.tool.command(Job(self.python, data, self.provider.url, concurrency, tolerant)),
            folder,
            self.provider.env | self.tool.env | (private if self.tool.requirements else {}) | (env or {}),
            timeout_s=self.timeout_s,
            stdout_on_screen=self.tool.draws_on_stdout,
            kill_when=lambda: kill_at is not None and self.provider.stats()["answered"] >= kill_at,
        )
        (folder / "screen.txt").write_text(finished.screen, encoding="utf-8")
        print(
            f"{self.tool.title}, {name}: status {finished.status}, {finished.wall_s:.1f} s, "
            f"{finished.cpu_s:.1f} s of CPU, {finished.peak_mb:.0f} MB",
            file=sys.stderr,
        )
        score = None if finished.status else self.tool.score(folder, finished)
        return Trial(finished, self.provider.stats(), score)
