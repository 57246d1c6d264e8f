"""The commands that take a run further, as the budgets now stand."""

import shlex
from itertools import pairwise
from pathlib import Path

from runner.store import Store
from runner.store.caps import caps_on
from runner.store.ledger import spend_of
from runner.store.python_calls import is_python_call, with_arguments
from runner.store.records import Invocation

_FORMAT_1_STOP = "The budget has no room for the next request's worst case."


def resume_commands(store: Store, invocation: Invocation) -> list[str]:
    """The invocation's own command, unless a budget would let it send nothing: then they raise that."""
    if not (command := invocation.command):
        return []
    settings, spend = invocation.settings, spend_of(store, invocation.run)
    if spend.pending_usd:  # It has replies to collect.
        return [command]
    if not (needs := settings.get("needs_usd")):
        if any(problem.startswith(_FORMAT_1_STOP) for problem in invocation.problems):
            return ["# It needs a larger --budget. Its command with --dry-run says how large:", _dry(command)]
        return [command]
    caps = caps_on(store, invocation.run, settings.get("budget_usd"), settings.get("shard"))
    if all(cap.left_usd >= needs["request"] for cap in caps):
        return [command]
    more_usd = max(needs["run"] - spend.priced_usd, needs["request"])
    short = [cap for cap in caps if cap.left_usd < more_usd]
    if own := [cap.budget_for(more_usd) for cap in short if cap.scope != "store"]:
        command = _with_budget(command, max(own))
    raising = [
        store_budget_command(store.folder, it.budget_for(more_usd)) for it in short if it.scope == "store"
    ]
    return [*raising, command]


def store_budget_command(cache: Path, usd: float) -> str:
    return f"python -m runner budget {usd:.12g}{cache_option(cache)}"


def cache_option(cache: Path) -> str:
    """What a command needs at its end to find this store."""
    return "" if cache == Path("cache") else f" --cache {shlex.quote(str(cache))}"


def _dry(command: str) -> str:
    return command if is_python_call(command) else f"{command} --dry-run"


def _with_budget(command: str, usd: float) -> str:
    """
    >>> _with_budget("python -m runner --budget '$1' --limit 9 --budget=2", 2.5)
    'python -m runner --limit 9 --budget 2.5'
    """
    if is_python_call(command):
        return with_arguments(command, budget=float(f"{usd:.12g}"))
    words = [
        word
        for before, word in pairwise(["", *shlex.split(command)])
        if "--budget" not in (before, word.partition("=")[0])
    ]
    return shlex.join([*words, "--budget", f"{usd:.12g}"])
