"""Real processes, signals and disks."""

import json
import os
import pty
import random
import resource
import signal
import subprocess
import sys
import time

import pytest

from tests.rigs.loopback import Fault
from tests.rigs.workbench import MODEL, finish, invented_cases, levels, wait_until


def test_kills_at_random_moments_cost_only_what_was_in_flight(bench):
    bench.write(invented_cases(120))
    clean = bench.evaluate(cache="clean")
    billed_before, chance, kills = bench.server.bill_usd, random.Random(5), 4
    bench.server.latency_s = 0.03
    for _ in range(kills):
        enough = len(bench.server.seen) + chance.randint(1, 25)
        process = bench.start_run("--concurrency", 4, "--budget", 1)
        wait_until(lambda enough=enough: len(bench.server.seen) >= enough, process)
        process.kill()
        process.communicate()
    output = bench.evaluate(budget=1)
    assert output["complete"] and levels(output) == levels(clean)
    assert len(bench.billed) - 2 * 120 <= 4 * kills
    assert output["cost_usd"] == pytest.approx(clean["cost_usd"])
    assert bench.server.bill_usd - billed_before <= output["cost_usd"] + output["possibly_spent_usd"] + 1e-9


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_the_same_run_started_twice_pays_once(bench, journal):
    bench.write(invented_cases(60))
    bench.server.latency_s = 0.2
    processes = [bench.start_run("--concurrency", 3, env={"CLIBENCH_JOURNAL": journal}) for _ in range(2)]
    first, second = (json.loads(finish(process)[1]) for process in processes)
    assert first["complete"] and levels(first) == levels(second)
    assert len(bench.server.seen) == 60
    assert bench.query("pragma journal_mode") == [(journal,)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_first_signal_waits_for_paid_replies(bench, number):
    bench.write(invented_cases(50))
    bench.server.latency_s = 1
    process = bench.start_run("--concurrency", 4)
    wait_until(lambda: len(bench.server.seen) >= 4, process)
    process.send_signal(number)
    status, out, err = finish(process)
    output = json.loads(out)
    assert (status, output["complete"], output["possibly_spent_usd"]) == (130, False, 0)
    assert output["results"][0]["scored"] == len(bench.server.seen) < 50
    assert "Stopping" in err and "partial" in err and f"python -m runner --data {bench.data}" in err


def test_replies_that_came_while_the_process_was_suspended_are_kept(bench):
    bench.server.latency_s = 0.7
    process = bench.start_run("--timeout", 2, "--budget", 1)
    wait_until(lambda: len(bench.server.seen) >= 6, process)
    process.send_signal(signal.SIGSTOP)
    time.sleep(3.5)
    process.send_signal(signal.SIGCONT)
    output = json.loads(finish(process)[1])
    assert (output["complete"], output["possibly_spent_usd"], len(bench.server.seen)) == (True, 0, 6)


def test_the_second_signal_leaves_now_and_restores_the_terminal(bench):
    bench.server.answer = lambda seen: Fault("hang")
    ours, theirs = pty.openpty()
    process = bench.start(
        "--data", bench.data, "--models", MODEL, stdout=theirs, stderr=theirs, env={"CI": "", "TERM": "xterm"}
    )
    os.close(theirs)
    screen = b""
    while len(bench.server.seen) < 6 or b"so far" not in screen:
        screen += os.read(ours, 65536)
    process.send_signal(signal.SIGINT)
    while b"Stopping" not in screen:
        screen += os.read(ours, 65536)
    process.send_signal(signal.SIGINT)
    with pytest.raises(OSError, match="Input/output"):  # The other end has closed.
        while True:
            screen += os.read(ours, 65536)
    os.close(ours)
    assert process.wait() == 130
    assert screen.rfind(b"\x1b[?25h") > screen.rfind(b"\x1b[?25l") >= 0
    assert not any(seen.ended and seen.status for seen in bench.server.seen)


def test_a_full_disk_stops_the_sending(bench):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000))

    bench.write(invented_cases(200, words=2000))
    bench.evaluate(limit=1)
    status, _, err = finish(bench.start_run("--concurrency", 4, preexec_fn=small_disk))
    assert status == 3 and "disk is full" in err and len(bench.server.seen) < 100
    assert bench.evaluate()["complete"]
    assert len(bench.billed) <= 204


def test_a_cached_rerun_loads_neither_litellm_nor_torch_and_needs_no_key(bench):
    bench.write(invented_cases(40))  # With 30 patients or fewer, an interval takes Student's t from scipy.
    bench.server.answer = lambda seen: "- Hypertension\n- N17.9"
    first = bench.evaluate()
    bench.query("delete from answers")
    environment = {name: value for name, value in os.environ.items() if name != "OPENAI_API_KEY"}
    done = subprocess.run(
        [sys.executable, "-Ximporttime", "-m", "runner", "--data", bench.data, "--models", MODEL, "--json"],
        capture_output=True, text=True, env=environment, check=True,
    )  # fmt: skip
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlite_utils.db" in imported and not imported & {
        "litellm",
        "torch",
        "scipy",
        "duckdb",
        "pandas.core",
    }
    assert levels(json.loads(done.stdout)) == levels(first) and "\x1b" not in done.stderr


def test_a_wrong_key_is_named_by_its_variable_and_never_shown_or_stored(bench):
    secret, bench.server.key = "sk-wrong-0123456789abcdefghij", "right"
    base = bench.server.url.replace("//", "//user:hunter2pass@") + "/v1"
    status, out, err = finish(
        bench.start_run("--api-base", base, env={"OPENAI_API_KEY": secret, "PYTHONIOENCODING": "cp1252"})
    )
    stored = b"".join(path.read_bytes() for path in (bench.folder / "cache").glob("clibench.db*")).decode(
        "latin-1"
    )
    assert status == 3 and "OPENAI_API_KEY" in err
    assert not any(word in text for word in (secret, "hunter2pass") for text in (out, err, stored))


def test_without_a_terminal_a_costly_run_needs_yes_and_a_dry_run_sends_nothing(bench):
    status, _, err = finish(bench.start_run("--price", "900,900"))
    assert status == 2 and "--yes" in err and "--budget" in err
    status, out, _ = finish(bench.start_run("--price", "900,900", "--dry-run"))
    assert status == 0 and json.loads(out)["quote"]["expected_usd"] > 1
    assert not bench.server.seen


@pytest.mark.parametrize(("typed", "status", "sent"), [(b"\n", 2, 0), (b"y\n", 0, 6)])
def test_on_a_terminal_a_costly_run_asks(bench, typed, status, sent):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    process = bench.start_run("--price", "900,900", stdin=theirs, stderr=theirs, env={"CI": "1"})
    assert (finish(process)[0], len(bench.server.seen)) == (status, sent)
    assert b"Go on?" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
