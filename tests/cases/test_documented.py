"""Run the examples of users' own tables in docs/data.md and docs/results.md."""

import re
import shlex
from pathlib import Path

from tests.conftest import ROOT
from tests.rigs.stores import cli, store

__all__ = ["cli", "store"]


def section(page, heading):
    return (ROOT / "docs" / page).read_text(encoding="utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]


def test_each_example_runs(store, cli):
    text = section("data.md", "Your own cases") + section("results.md", "Answers made elsewhere")
    ran = []
    for before, kind, body in re.findall(r"(.*?)```(\w*)\n(.*?)```", text, re.DOTALL):
        if kind == "python":
            exec(body, {})
        elif kind:
            Path(re.findall(rf"`(\w+\.{kind}l?)`", before)[-1]).write_text(body)
        elif body.startswith("python -m runner") and "codiesp" not in body:
            for command in body.replace("\\\n", "").splitlines():
                ran.append(cli(*shlex.split(command)[3:], "--json"))
                assert ran[-1].status == 0, ran[-1].err
    assert len(ran) >= 8
    assert [each.json["results"][0]["micro_f1"] for each in ran if "results" in each.json] == [1]
