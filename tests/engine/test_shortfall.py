"""What is said when a budget is too small is tested by doing as it says."""

import json
import re
import shlex

import pytest

import runner
from tests.rigs.loopback import Answer
from tests.rigs.workbench import MODEL, invented_cases

PRICE = "10,50"


@pytest.fixture
def command(bench, monkeypatch):
    bench.write(invented_cases(20))
    bench.server.price, bench.server.answer = (10, 50), lambda seen: Answer("- I10", reasoning_tokens=200)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # The command runs in the tests' process.
    return ["--data", bench.data, "--models", MODEL, "--price", PRICE, "--yes"]


def resume(cli):
    return json.loads(cli("runs", "--json").out)["runs"][0]["resume"]


def follow(cli, commands):
    return [cli(*shlex.split(command)[3:]).status for command in commands]


def test_a_budget_that_cannot_start_names_the_amount_and_the_cap_that_finish(bench, command):
    options = {"models": MODEL, "price": PRICE}
    [warning] = runner.quote(bench.data, budget=0.4, **options)["notes"]
    assert "cannot start" in warning and "worst case: up to $0.42" in warning
    bench.evaluate(limit=5, seed=1, **options, reprompts=1)  # Now the replies' length is known.
    [problem] = bench.evaluate(budget=0.4, **options)["problems"]
    assert len(bench.server.seen) == 5 and "buys the stored replies again" in problem
    [budget], [cap] = re.findall(r"--budget ([\d.]+\d)", problem), re.findall(r"--max-tokens (\d+)", problem)
    assert bench.evaluate(budget=0.4, max_tokens=int(cap), **options)["complete"]
    assert bench.evaluate(budget=float(budget), **options)["complete"] and float(budget) < 0.7


def test_a_budget_that_no_cap_would_stretch_says_so(bench, command):
    [warning] = runner.quote(bench.data, models=MODEL, price=PRICE, budget=0.05)["notes"]
    assert "would start it, and none would finish it" in warning
    [warning] = runner.quote(bench.data, models=MODEL, price=PRICE, budget=0.001)["notes"]
    assert "No lower --max-tokens" in warning
    assert runner.quote(bench.data, models=MODEL, price=PRICE, budget=5)["notes"] == []


@pytest.mark.parametrize("flags", [["--budget", "0.5"], ["--budget=0.9", "--shard", "0/2"]])
def test_the_resume_command_of_a_stopped_run_finishes_it(bench, cli, command, flags):
    stopped = cli(*command, *flags)
    [resuming] = resume(cli)
    assert stopped.status == 3 and 0 < len(bench.server.seen) < 10 and "unlikely to finish" in stopped.out
    assert resuming in stopped.out and resuming in cli("runs").out and resuming.count("--budget") == 1
    assert follow(cli, [resuming]) == [0]


def test_the_resume_commands_follow_the_stores_budget_as_it_now_stands(bench, cli, command):
    cli("budget", "0.5")
    stopped = cli(*command)
    raising, resuming = resume(cli)
    assert "The store's budget of $0.50 has no room" in stopped.out and f"\n  {raising}\n" in stopped.out
    assert follow(cli, [raising]) == [0] and resume(cli) == [resuming]
    assert follow(cli, [resuming]) == [0] and resume(cli) == []


def test_a_run_that_the_budget_stopped_in_format_1_is_given_no_futile_command(bench, cli, command):
    cli(*command, "--budget", 0.1)
    problem = (
        "The budget has no room for the next request''s worst case. A larger --budget continues the run."
    )
    bench.query(
        f"update invocations set problems = json_array('{problem}'), "
        "settings = json_remove(settings, '$.needs_usd')"
    )
    assert "--budget" in resume(cli)[0] and resume(cli)[1].endswith("--dry-run")


def test_a_cap_that_cannot_be_promised_is_said_before_and_its_overrun_after(bench, monkeypatch):
    for name, value in bench.server.env("xai").items():
        monkeypatch.setenv(name, value)
    assert runner.quote(bench.data, providers="xai")["notes"] == []
    assert "cannot be promised" in runner.quote(bench.data, providers="xai", budget=5)["notes"][0]
    bench.server.answer = lambda seen: Answer("- I10", reasoning_tokens=90_000)
    output = bench.evaluate(providers="xai", budget=0.15)
    assert len(bench.server.seen) == 1 and "over the budget" in output["notes"][0]
