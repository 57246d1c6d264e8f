"""Run the product against the stand-in provider, in this process or as a real one."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import runner

MODEL = "openai/gpt-6-luna"
AZURE = "azure/gpt-6-luna"
CLAUDE = "anthropic/claude-haiku-5-5"
GEMINI = "gemini/gemini-3.5-flash-lite"
_GOLD = {
    "diagnoses": "I10 E11.9 I50.23 N17.9 J18.9 E78.5 I48.91 K21.9 D64.9 N39.0",
    "procedures": "02HV33Z 0BH17EZ 5A1945Z 30233N1 0DJ08ZZ",
    "labs": "2160-0 2951-2 2823-3 718-7 777-3 6690-2",
    "prescriptions": "C03CA B01AB N02BE A02BC C07AB",
}


def invented_cases(count, tasks=("diagnoses",), *, words=12, **fields):
    """Case N has `case-N.` in its note."""
    chance = random.Random(count)
    return [
        {
            "id": f"c{number}",
            "patient": f"p{number}",
            "profile": {"age": 20 + number % 70, "sex": "FM"[number % 2]},
            "note": f"case-{number}. " + " ".join(["cough", "fever", "ankle", "pain"] * (words // 4)),
            "gold": {task: chance.sample(_GOLD[task].split(), 3) for task in tasks},
            **fields,
        }
        for number in range(count)
    ]


def case_number(seen):
    return int(seen.prompt.rpartition("case-")[2].partition(".")[0])


def levels(output):
    """All the counts of a run, to compare with another's."""
    return {
        (result["label"], result["task"]): [(it["tp"], it["fp"], it["fn"]) for it in result["levels"]]
        for result in output["results"]
    }


def scored(output):
    return {(it["model"], it["task"]): it["scored"] for it in output["results"]}


def wait_until(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Workbench:
    """A folder, a server and keys for it."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.data = folder / "cases.jsonl"
        self.write(invented_cases(6))

    def write(self, cases, path=None):
        (path or self.data).write_text("".join(json.dumps(case) + "\n" for case in cases), encoding="utf-8")

    def evaluate(self, **options):
        if "providers" not in options and "config" not in options:
            options.setdefault("models", MODEL)
        return runner.evaluate(
            options.pop("data", self.data), **{"quiet": True, "yes": True} | options
        ).as_json()

    def start(self, *arguments, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [sys.executable, "-m", "runner", *map(str, arguments)],
            env=os.environ | (env or {}), cwd=self.folder, encoding="utf-8", errors="replace",
            **pipes | options,
        )  # fmt: skip

    def start_run(self, *arguments, **options):
        return self.start("--data", self.data, "--models", MODEL, "--json", *arguments, **options)

    def cli(self, *arguments, **options):
        """(exit status, stdout, stderr)"""
        return finish(self.start(*arguments, **options))

    def query(self, sql, cache="cache"):
        with closing(sqlite3.connect(self.folder / cache / "clibench.db")) as db, db:
            return db.execute(sql).fetchall()

    @property
    def billed(self):
        return [seen for seen in self.server.seen if seen.billed]


def finish(process):
    try:
        out, err = process.communicate(timeout=240)
    finally:
        process.kill()
    assert "Traceback" not in (err or ""), err
    return process.returncode, out, err
