import json

import pytest

import runner
from tests.rigs.loopback import Fault, Loopback
from tests.rigs.workbench import CLAUDE, GEMINI, MODEL, invented_cases, wait_until


def refuse_deletions(kind):
    return lambda method, path: Fault(kind) if method == "DELETE" else None


@pytest.mark.parametrize("kind", ["bad_request", "no_credit"])
@pytest.mark.parametrize("model", [MODEL, GEMINI])
def test_the_file_of_a_refused_job_is_deleted(bench, kind, model):
    bench.server.refuse_create = lambda: Fault(kind)
    output = bench.evaluate(models=model, batch=True)
    assert not output["complete"] and bench.server.expiries
    assert (bench.server.files, output["notes"]) == ({}, [])


@pytest.mark.parametrize("model", [MODEL, GEMINI])
def test_a_file_whose_id_was_lost_is_found_by_its_name(bench, model):
    bench.server.on_upload = lambda file: Fault("drop") if file.endswith("1") else None
    output = bench.evaluate(models=model, batch=True)
    assert (output["complete"], bench.server.files, output["notes"]) == (True, {}, [])


def test_what_a_kill_left_is_named_and_then_deleted_by_any_run(bench, cli):
    bench.write(invented_cases(6, restricted=True))
    bench.server.on_upload = lambda file: Fault("hang")
    process = bench.start_run("--batch", "--allow-restricted", "openai:batch")
    wait_until(lambda: bench.server.files, process)
    process.kill()
    process.communicate()
    [upload] = json.loads(cli("runs", "--json").out)["uploads"]
    assert "restricted records" in upload and "clibench-" in upload and upload in cli("runs").out
    bench.write(invented_cases(1))
    assert bench.evaluate(models=GEMINI)["notes"] == []
    assert bench.server.files == {} and bench.query("select * from calls where state = 'sent'") == []


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (MODEL, "file file-1, job batch_2"),
        (CLAUDE, "job msgbatch_1"),
        (GEMINI, "file files/f1, job batches/"),
    ],
)
def test_what_cannot_be_deleted_is_named_until_it_is(bench, model, name):
    bench.server.refuse_batch_call = refuse_deletions("500")
    output = bench.evaluate(models=model, batch=True)
    assert output["complete"] and name in output["notes"][0] and "expire by" in output["notes"][0]
    bench.server.refuse_batch_call = None
    assert bench.evaluate(models="baseline/frequent")["notes"] == []
    assert bench.server.files == {} and bench.server.jobs[0].deleted == (model != MODEL)


def test_gemini_results_that_outlive_their_job_are_named_until_they_are_gone(bench, monkeypatch):
    monkeypatch.setattr("runner.ask.uploads._DELETION_WAITS_S", (0, 0))
    bench.server.batch_results_outlive_job = True
    output = bench.evaluate(models=GEMINI, batch=True)
    assert output["complete"] and bench.server.jobs[0].deleted and "job batches/" in output["notes"][0]
    bench.server.files.clear()
    assert bench.evaluate(models=GEMINI)["notes"] == []


def test_restricted_records_go_to_geminis_batches_only_with_their_own_consent(bench):
    bench.write(invented_cases(2, restricted=True))
    options = {"models": GEMINI, "batch": True, "allow_restricted": "gemini"}
    assert "--allow-restricted gemini:batch" in runner.quote(bench.data, **options)["notes"][0]
    assert bench.evaluate(**options, cache="live")["complete"]
    assert not (bench.server.expiries or bench.server.jobs)
    assert bench.evaluate(**options | {"allow_restricted": "gemini:batch"})["complete"] and bench.server.jobs


def test_another_key_or_address_never_passes_for_a_deletion(bench, monkeypatch):
    monkeypatch.setattr("runner.ask.uploads._DELETION_WAITS_S", (0, 0))
    bench.server.refuse_batch_call = refuse_deletions("500")
    bench.evaluate(batch=True)
    bench.server.refuse_batch_call = refuse_deletions("unknown_model")
    with monkeypatch.context() as changed:
        changed.setenv("OPENAI_API_KEY", "sk-another-project")
        assert bench.evaluate()["notes"]
    calls = []
    bench.server.refuse_batch_call = lambda method, path: calls.append(path)
    with monkeypatch.context() as changed, Loopback() as other:
        changed.setenv("OPENAI_BASE_URL", other.url + "/v1")
        assert bench.evaluate(models="baseline/frequent")["notes"] and calls == []
    bench.server.files.clear()  # The user deleted them.
    assert bench.evaluate()["notes"] == []


def test_a_lost_job_with_a_twin_is_not_deleted_from_under_another_store(bench):
    bench.server.on_create, bench.server.batch_listing_delay_s = lambda job: Fault("drop"), 3600
    for cache in ("cache", "other"):
        bench.evaluate(models=CLAUDE, batch=True, patience=0.1, cache=cache)
    bench.server.batch_listing_delay_s = 0
    output = bench.evaluate(models=CLAUDE, cache="other")
    assert output["complete"] and "delete it yourself" in output["notes"][0]
    assert bench.evaluate(models=CLAUDE)["complete"] and len(bench.server.seen) == 12


def test_a_merge_carries_uploads_and_their_deletion(bench, cli):
    bench.server.refuse_batch_call = refuse_deletions("500")
    for remaining in (1, 0):
        bench.evaluate(batch=True, cache="shard")
        cli("merge", "shard")
        assert len(json.loads(cli("runs", "--json").out).get("uploads", ())) == remaining
        bench.server.refuse_batch_call = None
