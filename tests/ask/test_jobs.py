"""Batch jobs in doubt, and full queues."""

import pytest

import runner
from tests.rigs.loopback import Fault
from tests.rigs.workbench import AZURE, CLAUDE, GEMINI, MODEL, invented_cases

EACH = pytest.mark.parametrize("model", [MODEL, AZURE, CLAUDE, GEMINI])
EACH_API = pytest.mark.parametrize("model", [MODEL, CLAUDE, GEMINI])


@pytest.fixture(autouse=True)
def azure(bench, monkeypatch):
    for name, value in bench.server.env("azure").items():
        monkeypatch.setenv(name, value)


def open_calls(bench):
    return bench.query("select count(*) from calls where state = 'sent'")[0][0]


@EACH
def test_a_lost_job_that_is_listed_late_is_waited_for(bench, model):
    bench.server.on_create, bench.server.batch_listing_delay_s = lambda job: Fault("drop"), 1
    output = bench.evaluate(models=model, batch=True, budget=1)
    assert (output["complete"], output["possibly_spent_usd"], len(bench.server.jobs)) == (True, 0, 1)
    assert output["cost_usd"] == pytest.approx(bench.server.bill_usd, rel=1e-3)
    assert (bench.server.files, output["notes"]) == ({}, [])


@EACH_API
def test_a_job_in_doubt_keeps_its_money_over_resumes_until_it_is_found(bench, model):
    bench.server.on_create, bench.server.batch_listing_delay_s = lambda job: Fault("drop"), 3600
    for batch in (True, False):
        output = bench.evaluate(models=model, batch=batch, patience=0.3)
        assert not output["complete"] and "--resubmit" in output["problems"][0]
        assert (open_calls(bench), len(bench.server.seen)) == (6, 6)
        assert "job of 6 requests" in output["notes"][0]
    bench.server.batch_listing_delay_s = 0
    output = bench.evaluate(models=model, batch=True, resubmit=True)
    assert (output["complete"], output["possibly_spent_usd"], len(bench.server.seen)) == (True, 0, 6)


def test_the_quote_of_a_resume_names_the_requests_that_are_in_jobs(bench):
    bench.server.on_create, bench.server.batch_listing_delay_s = lambda job: Fault("drop"), 3600
    bench.evaluate(batch=True, patience=0.3)
    assert "already hold 6 requests" in runner.quote(bench.data, models=MODEL)["notes"][0]
    bench.server.batch_listing_delay_s = 0
    bench.evaluate()
    assert runner.quote(bench.data, models=MODEL)["notes"] == []


@EACH_API
def test_the_users_word_resubmits_and_the_first_job_stays_on_the_books(bench, model):
    server = bench.server
    server.on_create, server.batch_listing_delay_s = lambda job: Fault("drop"), 3600
    # The word is about jobs that the user could have checked, and so never about this command's.
    assert not bench.evaluate(models=model, batch=True, patience=1.5, resubmit=True)["complete"]
    assert len(server.jobs) == 1
    server.on_create = None
    output = bench.evaluate(models=model, batch=True, resubmit=True)
    assert output["complete"] and len(server.jobs) == 2 and "may still hold" in output["notes"][0]
    assert server.bill_usd <= output["cost_usd"] + output["possibly_spent_usd"]
    server.batch_listing_delay_s = 0
    output = bench.evaluate(models=model)
    assert output["possibly_spent_usd"] > 0 and output["notes"] == []
    assert server.files == {} and all(job.deleted for job in server.jobs if job.api == "anthropic")


def test_an_abandoned_job_that_is_still_unlisted_a_day_later_cost_nothing(bench):
    bench.server.refuse_create = lambda: Fault("503")
    assert not bench.evaluate(batch=True, patience=0.1)["complete"]
    assert bench.evaluate(resubmit=True)["possibly_spent_usd"] > 0
    bench.query("update jobs set created_at = created_at - 90000")
    output = bench.evaluate()
    assert (output["possibly_spent_usd"], output["notes"], bench.server.files) == (0, [], {})


@pytest.mark.parametrize(
    ("model", "part"),
    [
        (MODEL, "/batch_2"),
        (MODEL, "/content"),
        (CLAUDE, "_1"),
        (CLAUDE, "/results"),
        (GEMINI, "002"),
        (GEMINI, ":download"),
    ],
)
def test_a_404_proves_nothing(bench, model, part):
    def missing(method, path):
        return Fault("unknown_model") if path.endswith(part) and next(times, None) is not None else None

    bench.server.refuse_batch_call, times = missing, iter(range(99))
    output = bench.evaluate(models=model, batch=True, patience=0.3)
    assert "--resubmit" in output["problems"][0] and open_calls(bench) == 6
    times = iter(range(2))
    output = bench.evaluate(models=model, batch=True)
    assert (output["complete"], output["possibly_spent_usd"], len(bench.server.jobs)) == (True, 0, 1)


@pytest.mark.parametrize("model", [MODEL, AZURE, GEMINI])
def test_jobs_shrink_until_they_fit_the_queue(bench, model):
    bench.write(invented_cases(32))
    # Four halvings: more than a request's submissions.
    bench.server.batch_queue_rows = 2

    def make_room(job):
        bench.server.batch_queue_rows = 2 if job.failure else None

    bench.server.on_create = make_room
    output = bench.evaluate(models=model, batch=True)
    assert (output["complete"], len(bench.billed), bench.server.files) == (True, 32, {})
    assert [len(job.results) for job in bench.server.jobs if job.results] == [2, 4, 8, 16, 2]


def test_a_queue_that_others_fill_is_waited_for_and_then_named(bench):
    bench.write(invented_cases(2))
    bench.server.batch_queue_rows = 0
    output = bench.evaluate(models=AZURE, batch=True, patience=1)
    assert "batch queue has no room" in output["problems"][0] and len(bench.server.expiries) == 4
    assert (bench.query("select count(*) from calls"), bench.server.files) == ([(0,)], {})
