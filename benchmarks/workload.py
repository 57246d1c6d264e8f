"""The users' workload: five models on four tasks, answering in words.

    python -m benchmarks.workload [--parts quote,words] [--no-peers] [--scale 0.1] [--work DIR]

Each figure is a ratio within this run. The product is a real process on a terminal, with the code pools and
the matcher's indexes already built, as after a user's first run. lm-eval is installed under --work.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from benchmarks.peers.tools import TOOLS, Job, install
from benchmarks.rig import product
from benchmarks.rig.answers import ITEMS, answerer, known_items
from benchmarks.rig.arguments import some_of
from benchmarks.rig.markdown import machine, table
from benchmarks.rig.process import Finished, run
from benchmarks.rig.workload import four_task_cases, long_cases, write_cases
from runner.codes import SYSTEMS, load_vocabulary
from runner.folders import home
from runner.matching import Matcher
from runner.matching.cache import FILE_NAME
from runner.matching.embedder import Embedder
from runner.tasks import TASKS
from tests.rigs.loopback import Loopback

_PROVIDERS = ("openai", "anthropic", "gemini", "deepseek", "mistral")
_PARTS = ("quote", "large", "run", "words", "busy")
_AT_ONCE, _LATENCY_S, _TIMEOUT_S = 64, 0.05, 600
_ROUNDS, _BUSY_ROUNDS = 3, 6
_BUSY_PHRASES = {"clinical": 200, "nearest": 10}
_EMBEDDING_WIDTH = 384
_OFFLINE_LITELLM = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}

Row = list[str]


class Workload:
    """Each of `_PARTS` is a method, which gives rows of the table."""

    def __init__(self, folder: Path, server: Loopback, scale: float, lm_eval: Path | None) -> None:
        self._folder, self._server, self._scale, self._lm_eval = folder, server, scale, lm_eval
        self._runs = 0
        server.answer = answerer(words=True)
        self._evaluate(self._cases(2), self._new_folder(), "--providers", _PROVIDERS[0])

    def quote(self) -> Iterator[Row]:
        data = self._cases(count := self._scaled(1000))
        imports, quotes = [], []
        for _ in range(_ROUNDS):
            command = [sys.executable, "-c", "import litellm"]
            imports.append(_checked(run(command, self._folder, _OFFLINE_LITELLM, timeout_s=_TIMEOUT_S)).cpu_s)
            quotes.append(self._dry_run(data).cpu_s)
        ours, theirs = median(quotes), median(imports)
        yield [
            f"`--dry-run` of {count:,} cases, whole process, against `import litellm`",
            f"{ours:.1f} s against {theirs:.1f} s of CPU",
            f"{ours / theirs:.2f}",
            "0.6",
        ]

    def large(self) -> Iterator[Row]:
        count = self._scaled(1000)
        small, large = self._dry_run(self._cases(count)), self._dry_run(self._cases(10 * count))
        yield [
            f"`--dry-run` of {10 * count:,} cases, against {count:,}",
            f"{large.cpu_s:.1f} s against {small.cpu_s:.1f} s of CPU",
            f"{large.cpu_s / small.cpu_s:.1f}",
            "10",
        ]
        memory = f"{large.peak_mb:.0f} MB against {small.peak_mb:.0f} MB"
        yield ["Its peak memory", memory, f"{large.peak_mb / small.peak_mb:.2f}", "about 1"]
        yield ["Its first line of progress", f"after {large.first_output_s:.2f} s", "", "1 s"]

    def run(self) -> Iterator[Row]:
        data, folder = self._cases(count := self._scaled(100)), self._new_folder()
        self._server.answer = answerer(words=True)
        _empty_match_cache()
        first, again = (self._evaluate(data, folder, "--providers", ",".join(_PROVIDERS)) for _ in range(2))
        if self._server.seen:
            raise SystemExit("The cached rerun sent requests.")
        title = f"{count * len(TASKS) * len(_PROVIDERS):,} answers in words, from empty caches"
        measured = f"{first.wall_s:.1f} s, {first.cpu_s:.1f} s of CPU, {first.peak_mb:.0f} MB"
        yield [title, measured, "", ""]
        yield [
            "The same again, all cached",
            f"{again.cpu_s:.1f} s of CPU",
            f"{again.cpu_s / first.cpu_s:.2f}",
            "",
        ]
        if self._lm_eval:
            peers = [self._peer(self._lm_eval, count) for _ in _PROVIDERS]
            wall_s, cpu_s = sum(it.wall_s for it in peers), sum(it.cpu_s for it in peers)
            yield [
                f"The first run against {TOOLS['lm-eval'].title}, which takes one model at a time",
                f"{wall_s:.1f} s, {cpu_s:.1f} s of CPU for lm-eval",
                f"{first.cpu_s / cpu_s:.2f}",
                "",
            ]

    def words(self) -> Iterator[Row]:
        data = self._cases(count := self._scaled(1000))

        def cpu_s(*, words: bool, distinct: bool = False) -> tuple[float, int]:
            answer, items = answerer(words=words, distinct=distinct), set()

            def noting(seen: Any) -> str:
                items.update((text := answer(seen)).splitlines())
                return text

            self._server.answer = noting
            _empty_match_cache()
            flags = ("--providers", _PROVIDERS[0], "--tasks", "diagnoses")
            return self._evaluate(data, self._new_folder(), *flags).cpu_s, len(items)

        codes_s, _ = cpu_s(words=False)
        title = f"{count:,} answers of {ITEMS['diagnoses']} diagnoses in words, against codes"
        for work, distinct, aim in ((title, False, "2.2"), ("The same with no phrase twice", True, "")):
            words_s, phrases = cpu_s(words=True, distinct=distinct)
            measured = f"{words_s:.1f} s against {codes_s:.1f} s of CPU, {phrases:,} distinct phrases"
            yield [work, measured, f"{words_s / codes_s:.2f}", aim]

    def busy(self) -> Iterator[Row]:
        """In this process, with the libraries' own numbers of threads, as a Python caller has them."""
        _empty_match_cache()
        phrases = iter(known_items("diagnoses", words=True))
        for name, count in _BUSY_PHRASES.items():
            matcher = Matcher(load_vocabulary("diagnoses"), name=name)
            with patch.object(Embedder, "embed_in_bulk", _random_vectors):
                matcher.match([next(phrases) for _ in range(count)])
            seconds = {False: 0.0, True: 0.0}
            with _busy_cores():
                for one_thread in (False, True, True, False) * (_BUSY_ROUNDS // 2):
                    with _one_thread() if one_thread else ExitStack():
                        began = time.perf_counter()
                        matcher.match([next(phrases) for _ in range(count)])
                        seconds[one_thread] += time.perf_counter() - began
            yield [
                f"`--matcher {name}`, {_BUSY_ROUNDS * count:,} phrases on busy cores, against one thread",
                f"{seconds[False]:.1f} s against {seconds[True]:.1f} s",
                f"{seconds[False] / seconds[True]:.2f}",
                "about 1",
            ]

    def _scaled(self, count: int) -> int:
        return max(round(count * self._scale), 2)

    def _cases(self, count: int) -> Path:
        path = self._folder / f"cases-{count}.jsonl"
        return path if path.exists() else write_cases(path, four_task_cases(count))

    def _new_folder(self) -> Path:
        self._runs += 1
        (folder := self._folder / f"run-{self._runs}").mkdir()
        return folder

    def _dry_run(self, data: Path) -> Finished:
        return self._evaluate(data, self._new_folder(), "--providers", ",".join(_PROVIDERS), "--dry-run")

    def _evaluate(self, data: Path, folder: Path, *flags: str) -> Finished:
        command = [
            sys.executable,
            "-m",
            "runner",
            "--data",
            data,
            "--concurrency",
            _AT_ONCE,
            "--yes",
            "--json",
        ]
        return self._against_server([*command, *flags], folder, product.ENV)

    def _peer(self, python: Path, count: int) -> Finished:
        """One model's requests, with each case and task as a document."""
        tool, folder = TOOLS["lm-eval"], self._new_folder()
        documents = (
            {**case, "wanted": f"{task} ({SYSTEMS[task]})"} for case in long_cases(count) for task in TASKS
        )
        data = write_cases(folder / "cases.jsonl", documents)
        private = dict.fromkeys(("XDG_CACHE_HOME", "XDG_DATA_HOME"), str(folder / "xdg"))
        command = tool.command(Job(python, data, self._server.url, _AT_ONCE))
        finished = self._against_server(command, folder, tool.env | private)
        if len(self._server.seen) != count * len(TASKS):
            raise SystemExit(f"{tool.title} sent {len(self._server.seen)} requests.")
        return finished

    def _against_server(self, command: list[object], folder: Path, env: Mapping[str, str]) -> Finished:
        self._server.reset()
        return _checked(run(command, folder, {**self._server.env(*_PROVIDERS), **env}, timeout_s=_TIMEOUT_S))


def _checked(finished: Finished) -> Finished:
    if finished.status:
        raise SystemExit(f"{finished.screen[-2000:]}\nA process ended with status {finished.status}.")
    return finished


def _empty_match_cache() -> None:
    for path in home().glob(f"{FILE_NAME}*"):
        path.unlink()


def _random_vectors(_: Embedder, texts: list[str]) -> Any:
    """The real index takes minutes to build, and a scan costs the same whatever its vectors hold."""
    import numpy as np

    return np.random.default_rng(0).random((len(texts), _EMBEDDING_WIDTH), np.float32)


@contextmanager
def _one_thread() -> Iterator[None]:
    import torch
    from threadpoolctl import threadpool_limits

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _busy_cores() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(os.cpu_count() or 1):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"])).kill
            )
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", type=some_of(_PARTS), default=_PARTS, help=",".join(_PARTS))
    parser.add_argument("--no-peers", action="store_true", help="leave out lm-eval")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the numbers of cases, up to 2")
    parser.add_argument("--work", type=Path, default=home() / "benchmarks", help="default: %(default)s")
    given = parser.parse_args()
    if not 0 < given.scale <= 2:
        parser.error("--scale must be above 0 and at most 2")
    work, described, began = given.work.expanduser().resolve(), machine(), time.monotonic()
    lm_eval = install("lm-eval", work) if "run" in given.parts and not given.no_peers else None
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its processes end with it.
    # A home of its own, so that the user's keeps its matches and never gets the index of random vectors.
    os.environ["CLIBENCH_HOME"] = str(work / "workload" / "home")
    shutil.rmtree(folder := work / "workload" / "runs", ignore_errors=True)
    folder.mkdir(parents=True)
    rows = []
    with Loopback(latency_s=_LATENCY_S, keep_bodies=False) as server:
        workload = Workload(folder, server, given.scale, lm_eval)
        for part in given.parts:
            for row in getattr(workload, part)():
                print(*row, sep="; ", file=sys.stderr)
                rows.append(row)
    print(described, table(["Work", "Measured", "Ratio", "Aim, at most"], rows), sep="\n\n")
    print(f"\nThis took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
