"""Fill a store through the real parser and scorer, and run commands on it."""

import json
import sys
import time
from dataclasses import dataclass

import pytest

from runner.cases import Case
from runner.cli import main
from runner.codes import load_vocabulary
from runner.matching import Matcher
from runner.parsing import parse
from runner.provider.call import ProviderReply, Request
from runner.scoring.answers import ScoredAnswer
from runner.scoring.scorer import Scorer
from runner.store import Store, replies, runs
from runner.store.records import ZERO_SHOT, LeaderboardRow, Run
from runner.tasks import TASKS

DRUGS = ["A02BC", "B01AB", "C03CA", "J01DD", "N02BE", "R03AC"]
"""Each in a level-1 group of its own, so that all four levels have the same counts."""


@dataclass
class Said:
    text: str
    reprompts: int = 0
    cost_usd: float | None = 0.01
    truncated: bool = False
    cut_off: bool = False


def drug_cases(count, gold=DRUGS[:2], **fields):
    return [Case(f"case-{n}", f"patient-{n}", {"prescriptions": tuple(gold)}, **fields) for n in range(count)]


def listing(*codes):
    return "\n".join(f"- {code}" for code in codes)


def record(
    store, cases, models, *, sizes=None, matcher="clinical", state="complete", run=None, own=None, **identity
):
    """`models` maps each to a function of (case, task, repeat) that gives text, a `Said`, or None.

    `own` is each model's part of the run's identity.
    """
    tasks = [task for task in TASKS if any(task in case.gold for case in cases)]
    identity = {
        "data": "d" * 64, "prompts": "p" * 64, "tasks": tasks, "reprompts": 2, "repeats": 1,
        "models": {name: own or {} for name in models}, **identity,
    }  # fmt: skip
    rows = tuple(
        LeaderboardRow(name, ZERO_SHOT, ("diagnoses",) if "history" in name else tuple(tasks))
        for name in models
    )
    details = {"data_name": "invented", "data_path": "", **(run or {})}
    made = Run(runs.run_id(identity), time.time(), identity, rows, **details)
    scorers = {
        task: Scorer(load_vocabulary(task), Matcher(load_vocabulary(task), name=matcher)) for task in tasks
    }
    runs.save_run(store, made)
    invocation = runs.begin_invocation(
        store, made.id, {task: [case.id for case in cases if task in case.gold] for task in tasks},
        command="python -m runner --data /home/ann/ward-9.jsonl", settings={"seed": 0}, prices={},
        scorers={task: scorer.description for task, scorer in scorers.items()}, sizes=sizes,
    )  # fmt: skip
    answers = [
        (scorers[task].id, case, _answer(store, row, case, repeat, said, scorers[task]))
        for row in rows
        for task in row.tasks
        for case in cases
        for repeat in range(identity["repeats"])
        if task in case.gold and (said := models[row.model](case, task, repeat)) is not None
    ]
    runs.save_answers(store, made, answers)
    runs.end_invocation(store, invocation, state)
    return made


def _answer(store, row, case, repeat, said, scorer):
    said, task = said if isinstance(said, Said) else Said(said), scorer.vocabulary.task
    parsed = parse(said.text, task, cut_off=said.cut_off)
    items, counts = scorer.score(parsed.items, case.gold[task])
    turns = []
    if not row.is_baseline:
        request = Request(
            row.model, None, ({"role": "user", "content": f"{case.id} {case.note}"},), {}, repeat
        )
        raw = {"choices": [{"message": {"content": said.text}}]}
        reply = ProviderReply(said.text, model_version="version-2026-01")
        replies.save_request(store, request)
        replies.save_reply(
            store, request.key, row.model, raw, reply, cost_usd=said.cost_usd, price=None, batch=False
        )
        turns = [request.key]
    first_counts = scorer.score((), case.gold[task]).counts if said.reprompts else counts
    return ScoredAnswer(
        row.label, task, case.id, repeat, parsed.outcome, said.text, items, counts, first_counts, turns,
        said.reprompts, said.truncated, said.cut_off,
    )  # fmt: skip


def always(text):
    return lambda *_: text


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def store(tmp_path, monkeypatch):
    """The default store of an empty current folder."""
    monkeypatch.chdir(tmp_path)
    with Store("cache") as opened:
        yield opened


@pytest.fixture
def cli(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["clibench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
