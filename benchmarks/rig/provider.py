"""The stand-in provider as a process of its own."""

import http.client
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from benchmarks.rig.process import ROOT
from tests.rigs.loopback.server import variables


@dataclass(frozen=True)
class Provider:
    url: str

    @property
    def env(self) -> dict[str, str]:
        return self.env_of("openai")

    def env_of(self, *providers: str) -> dict[str, str]:
        return dict(variables(self.url, providers))

    def stats(self) -> dict[str, Any]:
        return self._call("GET", "/stats")

    def reset(self, *, latency_s: float, rpm: int | None = None, fault_rate: float = 0.0) -> None:
        """Clear the counts, once the last client's requests have ended."""
        while self.stats()["in_flight"]:
            time.sleep(0.05)
        self._call(
            "POST", "/reset", json.dumps({"latency_s": latency_s, "rpm": rpm, "fault_rate": fault_rate})
        )

    def _call(self, method: str, path: str, body: str | None = None) -> dict[str, Any]:
        with closing(http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=30)) as connection:
            connection.request(method, path, body)
            return dict(json.load(connection.getresponse()))


@contextmanager
def provider(*options: str) -> Iterator[Provider]:
    command = [sys.executable, "-m", "tests.rigs.loopback", "--port", "0", *options]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (server.stdout and (url := server.stdout.readline().strip())):
                raise SystemExit("The stand-in provider did not start.")
            yield Provider(url)
        finally:
            server.terminate()
