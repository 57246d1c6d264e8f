"""The command line's side of a run: what it prints, the question that it asks, and Ctrl-C."""

import asyncio
import json
import os
import shlex
import signal
import sys
import threading
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import NoReturn

from rich.console import Console

from runner.build.named import open_data
from runner.cases import Dataset
from runner.cli.messages import confirm
from runner.engine.execution import Execution
from runner.engine.loop import run_and_close
from runner.engine.quote import Quote
from runner.engine.run import Ending, quoted, run
from runner.engine.settings import Settings
from runner.store.python_calls import without_credentials
from runner.store.records import Invocation
from runner.terminal.console import make_console
from runner.terminal.ending import print_ending
from runner.terminal.leaderboard import print_leaderboard
from runner.terminal.live import CountDisplay, Display
from runner.terminal.preparing import quote_progress, starting
from runner.terminal.quote import print_quote

_LAST_MOMENT_S = 1.5
_FIRST = "Stopping: waiting up to {} s for replies on their way. Press Ctrl-C again to leave now."
_SECOND = "Leaving now. The results are partial."


def evaluate(settings: Settings, *, dry_run: bool, yes: bool, as_json: bool) -> int:
    """Do the `run` command, and return its exit status."""
    console = make_console(stderr=as_json)
    dataset = open_data(settings.data, vocab=settings.vocab, layout=settings.layout)
    if dry_run:
        with quote_progress() as progress, quoted(settings, dataset, progress) as (quote, _):
            print_quote(console, quote, by_task=True)
        if as_json:
            head = {"run": quote.plan.run.id, "new": quote.plan.is_new, "complete": False, "dry_run": True}
            print(json.dumps({**head, "cost_usd": quote.spend.billed_usd, "quote": quote.as_json()}))
        return 0
    with quote_progress() as progress:
        ending = run(settings, dataset, _CommandLine(console, yes=yes), progress)
    if as_json:
        print(json.dumps(ending.summary.as_json() | ending.extras))
    elif ending.interrupts < 2:
        print_leaderboard(console, ending.summary)
    print_ending(console, ending)
    if ending.interrupts:
        leave(ending.exit_status)
    return ending.exit_status


def ask_for_review(settings: Settings, phrases: Dataset, *, dry_run: bool, yes: bool) -> Ending | None:
    """Do the asking of `review --with`. A dry run has no ending."""
    console = make_console(stderr=True)
    if not dry_run:
        return run(settings, phrases, _CommandLine(console, yes=yes, display=CountDisplay))
    with quoted(settings, phrases) as (quote, _):
        print_quote(console, quote, by_task=True)
    return None


class _CommandLine:
    def __init__(self, console: Console, *, yes: bool, display: type[Display] = Display) -> None:
        self._console, self._yes, self._display = console, yes, display
        self.command = _command_line()

    def show(self, quote: Quote) -> None:
        print_quote(self._console, quote, by_task=False)

    def confirm(self, quote: Quote) -> None:
        if not self._yes:
            confirm(
                f"This run will cost {quote.in_words}. Go on?",
                no_terminal=f"This run would cost {quote.in_words}, and there is no terminal to ask on. "
                "Add --yes to accept, or --budget USD to cap it. Nothing was sent.",
                declined="The quote was declined. Nothing was sent.",
            )

    def starting(self) -> AbstractContextManager[object]:
        return starting(self._console)

    def execute(self, execution: Execution) -> Invocation:
        display = self._display(self._console, execution.progress)
        signals = 0

        def leave_now() -> None:
            display.close()
            leave(130)

        async def main() -> Invocation:
            loop = asyncio.get_running_loop()

            def on_signal(*_: object) -> None:
                nonlocal signals
                signals += 1
                execution.progress.announce(_FIRST.format(execution.grace_s) if signals == 1 else _SECOND)
                if signals == 2:  # Whatever is holding things up, every reply that has come is stored.
                    watchdog = threading.Timer(_LAST_MOMENT_S, leave_now)
                    watchdog.daemon = True
                    watchdog.start()
                if not loop.is_closed():
                    loop.call_soon_threadsafe(execution.interrupt)

            for name in ("SIGINT", "SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)
                if number and not (name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN):  # nohup
                    signal.signal(number, on_signal)
            return await execution.run()

        with display:
            return run_and_close(asyncio.new_event_loop(), main())


def leave(status: int) -> NoReturn:
    """Exit without waiting for threads that are still loading or running a model."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _command_line() -> str:
    """What was typed, less any credentials in the base URL, and --resubmit, which is for this once."""
    words = []
    for before, word in pairwise(sys.argv):
        if word.startswith("--api-base="):
            words.append("--api-base=" + without_credentials(word.removeprefix("--api-base=")))
        elif word != "--resubmit":
            words.append(without_credentials(word) if before == "--api-base" else word)
    return shlex.join(["python", "-m", "runner", *words])
