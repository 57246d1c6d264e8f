"""The stand-in provider's own counting, on which other tests and the benchmarks rely."""

import subprocess
import sys

import httpx
import pytest

from tests.rigs.loopback import Fault, Loopback, Options
from tests.rigs.loopback.meters import Meter


def post(url, text="abcd" * 100, **fields):
    body = {"model": "m", "messages": [{"role": "user", "content": text}], **fields}
    return httpx.post(f"{url}/v1/chat/completions", json=body, trust_env=False)


@pytest.mark.parametrize(("sliding", "wait_s"), [(True, 0.75), (False, 0.25)])
def test_a_minutes_quota_is_enforced_each_second(sliding, wait_s):
    meter, options = Meter(), Options(sliding=sliding)
    for _ in range(2):
        assert meter.wait_s(1, 120, 10.5, options) == 0
        meter.admit(1, 120, 10.5, options)
    assert meter.wait_s(1, 120, 10.75, options) == wait_s
    assert meter.wait_s(1, 120, 10.75 + wait_s, options) == 0


def test_the_till_bills_a_broken_reply_but_not_a_refusal():
    outcomes = ["word" * 50, Fault("503"), Fault("cut")]
    with Loopback(answer=lambda seen: outcomes[seen.number], price=(1, 10)) as server:
        statuses = [post(server.url, max_tokens=5).status_code for _ in outcomes]
    assert statuses == [200, 503, 200]
    assert server.bills == {"m": pytest.approx(2 * (100 * 1 + 5 * 10) / 1e6)}


def test_as_a_process():
    command = [sys.executable, "-m", "tests.rigs.loopback", "--port", "0", "--rpm", "1", "--no-announce"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            statuses = [post(url).status_code for _ in range(2)]
            stats = httpx.get(f"{url}/stats", trust_env=False).json()
            cleared = httpx.post(f"{url}/reset", json={"rpm": None}, trust_env=False).json()
            statuses += [post(url).status_code for _ in range(2)]
        finally:
            process.terminate()
    assert statuses == [200, 429, 200, 200]
    assert (stats["answered"], stats["refused"], cleared["requests"], process.returncode) == (1, 1, 0, 0)
