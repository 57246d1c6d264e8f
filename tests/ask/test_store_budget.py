import json
import time

import pytest

import runner
from tests.rigs.loopback import Fault
from tests.rigs.workbench import CLAUDE, MODEL, finish, invented_cases

UNPRICED = "openai/own-deployment"


def spending(cli, *arguments):
    return json.loads(cli("budget", *arguments, "--json").out)


def test_three_runs_at_once_share_the_stores_budget(bench, cli):
    bench.write(invented_cases(200))
    server = bench.server
    server.price, server.latency_s = (100, 500), 2

    def answer(seen):
        if len({it.max_tokens for it in server.seen}) == 3:  # Slow until all three compete.
            server.latency_s = 0.05
        return "- I10"

    server.answer = answer
    cli("budget", 2)
    options = ("--price", "100,500", "--yes", "--budget", 5)
    processes = [bench.start_run("--max-tokens", cap, "--concurrency", 2, *options) for cap in (60, 61, 62)]
    outputs = [finish(process) for process in processes]
    assert [status for status, _, _ in outputs] == [3, 3, 3]
    assert all("The store's budget of $2.00" in json.loads(out)["problems"][-1] for _, out, _ in outputs)
    assert 1.8 < server.bill_usd <= 2  # One worst case is $0.13.
    shown = spending(cli)
    assert (shown["cost_usd"], shown["left_usd"]) == pytest.approx((server.bill_usd, 2 - server.bill_usd))
    assert len(shown["runs"]) == 3


def test_a_budget_that_is_set_during_a_run_holds_and_can_be_lifted(bench, cli):
    bench.write(invented_cases(30))

    def answer(seen):
        if seen.number == 5:
            bench.query("insert into budget values (0)")
        return "- I10"

    bench.server.answer = answer
    assert not bench.evaluate(concurrency=1)["complete"] and len(bench.server.seen) == 6
    assert spending(cli, "none")["budget_usd"] is None
    assert bench.evaluate()["complete"]


def test_a_job_that_another_run_left_holds_its_share(bench, cli):
    bench.server.on_create, bench.server.batch_listing_delay_s = lambda job: Fault("drop"), 3600
    bench.evaluate(batch=True, patience=0.1)
    pending = spending(cli)["pending_usd"]
    assert spending(cli, f"${pending + 0.001}")["left_usd"] == pytest.approx(0.001)
    assert "The store's budget" in bench.evaluate(models=CLAUDE)["problems"][0]
    assert len(bench.server.seen) == 6


def test_an_unknown_price_is_refused_unless_nothing_would_be_bought(bench, cli):
    bench.evaluate(models=UNPRICED, limit=3)
    bench.evaluate()
    assert f"No price is known for {UNPRICED}" in cli("budget", 1).out
    shown = spending(cli)
    assert (shown["cost_usd"], shown["unpriced_requests"]) == (None, 3) and shown["priced_usd"] > 0
    assert bench.evaluate(models=UNPRICED, limit=3)["complete"]
    with pytest.raises(runner.InputError, match="The store's budget needs a price"):
        bench.evaluate(models=UNPRICED)
    bench.evaluate(models=UNPRICED, price="0.10,0.50")
    assert spending(cli)["cost_usd"] == pytest.approx(bench.server.bill_usd)


def test_spend_is_shown_by_model_run_and_month_from_the_ledger_alone(bench, cli):
    first = bench.evaluate()
    bench.query("update calls set sent_at = 1700000000")
    second = bench.evaluate(models=[MODEL, CLAUDE])
    for table in ("replies", "answers", f"runs where id = '{first['run']}'"):
        bench.query(f"delete from {table}")
    shown = spending(cli)
    costs = [pytest.approx(each["cost_usd"]) for each in (first, second)]
    months = ["2023-11", time.strftime("%Y-%m", time.gmtime())]
    for kind, names in (
        ("model", [MODEL, CLAUDE]),
        ("run", [first["run"], second["run"]]),
        ("month", months),
    ):
        assert [(it[kind], it["cost_usd"]) for it in shown[f"{kind}s"]] == list(
            zip(names, costs, strict=True)
        )
    assert f"{first['run']} (purged)" in cli("budget").out and shown["left_usd"] is None


def test_a_merge_brings_spend_and_no_budget(bench, cli):
    cli("budget", 9, "--cache", "other")
    cli("budget", 1)
    cost = bench.evaluate(cache="other")["cost_usd"]
    cli("merge", "other")
    assert spending(cli)["left_usd"] == pytest.approx(1 - cost)


@pytest.mark.parametrize("amount", ["ten", "nan", "inf", "1,5", "", "$-1"])
def test_a_bad_amount_changes_nothing(bench, cli, amount):
    cli("budget", 3)
    outcome = cli("budget", amount)
    assert outcome.status == 2 and "not a budget" in outcome.err and spending(cli)["budget_usd"] == 3


def test_showing_makes_no_store(bench, cli):
    assert spending(cli)["requests"] == 0 and not (bench.folder / "cache").exists()
