"""An earlier and a later state of one store merge into the later state, whichever is merged into which."""

import shutil
from dataclasses import replace

import pytest

import runner
from runner.store import Store, ledger
from runner.store.bundle import write_bundle
from runner.store.jobs import end_unsent_jobs, load_job, new_job, save_job
from runner.store.merge import merge_into
from runner.store.purge import carry_out, plan_purge
from runner.store.runs import all_runs
from tests.rigs.format_1 import store_as_the_first_release
from tests.rigs.loopback import Fault
from tests.rigs.stores import DRUGS, always, drug_cases, listing, record
from tests.rigs.workbench import MODEL, case_number, invented_cases, levels

_STATE = (
    "select run, scorer, label, case_id, turns, text from answers where scorer not like run || '-%'",
    "select key, raw from replies",
    "select key, kind, run, taken from decisions",
    "select * from doubtful",
    "select id, job, state, nano_usd from calls",
)


def state(folder):
    with Store(folder) as store:
        return [sorted(store.rows(query)) for query in _STATE]


def merge(source, target):
    with Store(target) as store, Store(source, read_only=True) as other:
        return merge_into(store, other)


def bundle(source, target):
    with Store(source) as store:
        write_bundle(store, all_runs(store), store.folder.with_name(target), ())


def purge(model=None):
    with Store("cache") as store:
        carry_out(store, plan_purge(store, [] if model else [all_runs(store)[0].id], data=None, model=model))


def assert_merges_to_the_later_state(*cited):
    """Of `before` and `cache`, and of their bundles. Each output in `cited` keeps its result."""
    later = state("cache")
    bundle("before", "before-bundle")
    bundle("cache", "cache-bundle")
    pairs = ("before", "cache"), ("cache", "before"), ("before-bundle", "cache"), ("cache-bundle", "before")
    for source, target in pairs:
        merged = shutil.copytree(target, f"{source}-into-{target}")
        added = merge(source, merged)
        assert state(merged) == later, merged
        assert added == len(set(later[1]) - set(state(target)[1])), merged
        assert (merge(source, merged), merge(target, merged), state(merged)) == (0, 0, later), merged
        for output in cited:
            assert levels(runner.load_results(output["result"], cache=merged).as_json()) == levels(output)


def test_a_whole_record_replaces_a_cut_one_under_every_scorer(bench):
    bench.write(invented_cases(2, words=4000))
    bench.server.window = 3000
    cut = [bench.evaluate(max_tokens=200, labels=labels) for labels in (["I10"], None)]
    shutil.copytree("cache", "before")
    bench.server.window = None
    whole = bench.evaluate(max_tokens=200, ask_again=True)
    assert (cut[0]["truncated"], whole["truncated"]) == (2, 0)
    assert_merges_to_the_later_state(*cut, whole)


@pytest.mark.parametrize("overflows", [False, True])
def test_a_reply_that_broke_off_stays_replaced(bench, monkeypatch, overflows):
    store_as_the_first_release(bench, monkeypatch)
    broken = bench.evaluate(reprompts=0, labels=["I10"])
    shutil.copytree("cache", "before")
    if overflows:
        bench.server.answer = lambda seen: "- I10" if "[...]" in seen.prompt else Fault("overflow")
    assert_merges_to_the_later_state(broken, bench.evaluate(reprompts=0, ask_again=True))


def test_a_run_that_took_up_the_new_replies_later_is_brought_up_to_date(bench, monkeypatch):
    store_as_the_first_release(bench, monkeypatch)
    two = {"models": [MODEL, "baseline/frequent"], "reprompts": 0}
    bench.evaluate(**two)
    bench.evaluate(reprompts=0, ask_again=True)
    shutil.copytree("cache", "before")
    assert_merges_to_the_later_state(bench.evaluate(**two, ask_again=True))


def test_a_reprompt_that_was_taken_later_stays_taken(bench, monkeypatch):
    bench.server.answer = lambda seen: "- I10" if case_number(seen) or len(seen.messages) > 2 else "Hmm, no."
    with monkeypatch.context() as patch:
        patch.setattr("runner.parsing.VERSION", "older")
        patch.setattr(
            "runner.strategy.conversation._parse", lambda *_, **__: runner.parsing.Parsed("list", ())
        )
        accepted = bench.evaluate()
    shutil.copytree("cache", "before")
    reprompted = bench.evaluate(reprompt_again=True)
    assert reprompted["results"][0]["reprompt_rate"] > 0
    assert_merges_to_the_later_state(accepted, reprompted)


def test_an_old_copy_restores_a_purged_model_but_adds_nothing_to_its_new_answers(bench):
    models = [MODEL, "openai/gpt-6.2-astra"]
    bench.evaluate(models=models, limit=2, labels=["I10"])
    shutil.copytree("cache", "before")
    purge(MODEL)
    merge("before", restored := shutil.copytree("cache", "restored"))
    assert state(restored) == state("before")

    bench.server.answer = lambda _: "- R42"
    bench.evaluate(models=models, limit=2)
    later = state("cache")
    assert (merge("before", "cache"), state("cache")) == (0, later)


def test_shards_that_two_versions_scored_are_not_called_missing(bench, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("runner.parsing.VERSION", "older")
        bench.evaluate(shard="0/2", cache="first")
    assert "missing" in cli("merge", "first", "--json").err
    bench.evaluate(shard="1/2", cache="second")
    merged = cli("merge", "first", "second", "--json")
    assert merged.status == 3 and "scored differently" in " ".join(merged.err.split())
    assert bench.evaluate()["complete"] and len(bench.billed) == 6


@pytest.fixture
def job(store):
    """A batch job with one open call, whose process was killed. `before` is a copy of its store."""
    run = record(store, drug_cases(1), {"m": always(listing(DRUGS[0]))})
    job = replace(new_job(store, "m", None), state="submitted", file_id="file", provider_id="batch_7")
    save_job(store, job)
    ledger.begin_call(store, run.id, "", "key", "m", 0.5, job.id)
    with store.writing() as db:
        db.execute("insert into requests values ('key', 'm', null, '[\"hash\"]', '{}', 0)")
        db.execute("update invocations set state = 'running'")
    store.owners.leave()
    merge("cache", "before")
    return job


def test_an_open_job_is_not_lost_to_a_purged_copy(store, job):
    purge()
    merge("cache", "before")
    with Store("before") as merged:
        assert ledger.open_call(merged, "key").job == job.id


def test_an_open_job_is_taken_up_after_its_bundle(store, job):
    bundle("cache", "bundle")
    merge("bundle", "before")
    merge("cache", "bundle")
    assert state("bundle") == state("before") == state("cache")


def test_a_row_that_failed_in_a_job_is_free_to_be_sent_again(store, job):
    ledger.end_call(store, ledger.open_call(store, "key"), maybe_billed=False)
    save_job(store, replace(job, state="ended"))
    merge("cache", "before")
    merge("before", "cache")
    assert state("before")[-1] == state("cache")[-1] == []


@pytest.mark.parametrize(("source", "target"), [("copy", "cache"), ("cache", "copy")])
def test_a_job_outlives_a_copy_that_took_it_for_unsent(store, source, target):
    run = record(store, drug_cases(1), {"m": always(listing(DRUGS[0]))})
    job = save_job(store, new_job(store, "m", None))
    ledger.begin_call(store, run.id, "", "key", "m", 0.5, job.id)
    with store.writing() as db:
        db.execute("update invocations set state = 'running'")
    merge("cache", "copy")
    with Store("copy") as copy:
        end_unsent_jobs(copy)
        assert ledger.open_call(copy, "key") is None
    submitted = save_job(store, replace(job, state="submitted", file_id="file", provider_id="batch"))
    merge(source, target)
    with Store(target) as merged:
        assert (load_job(merged, job.id), ledger.open_call(merged, "key").job) == (submitted, job.id)


def test_calls_in_flight_at_one_merge_are_settled_by_the_next(store):
    run = record(store, drug_cases(1), {"m": always(listing(DRUGS[0]))})
    billed, refused = (ledger.begin_call(store, run.id, "", key, "m", 0.5, None) for key in "ab")
    merge("cache", "merged")
    with Store("merged") as merged:
        ledger.write_off_dead_calls(merged)
    ledger.bill_call(store, billed, 0.01)
    ledger.end_call(store, refused, maybe_billed=False)
    later = state("cache")
    merge("merged", copy := shutil.copytree("cache", "copy"))
    merge("cache", "merged")
    assert state("merged") == state(copy) == later
