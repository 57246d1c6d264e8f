import json
import stat

import pytest

import runner
from runner.engine.guard import NOTICE
from tests.rigs.workbench import CLAUDE, MODEL, invented_cases


@pytest.fixture
def bench(bench):
    bench.write([*invented_cases(2), {**invented_cases(3)[2], "restricted": True}])
    return bench


def test_a_named_provider_is_refused_with_the_reason_and_the_link(bench):
    status, out, err = bench.cli("--data", bench.data, "--providers", "openai", "--yes")
    assert (status, out) == (2, "")
    assert NOTICE in err and "--allow-restricted openai" in err and "proxy" in err
    assert not bench.server.seen


def test_under_all_only_the_allowed_are_kept_and_the_run_records_it(bench):
    status, out, err = bench.cli(
        "--data", bench.data, "--providers", "all", "--allow-restricted", "anthropic", "--json"
    )
    assert status == 0 and "left out: gemini, openai" in " ".join(err.split())
    assert {it["model"] for it in json.loads(out)["results"]} == {
        CLAUDE,
        "baseline/frequent",
        "baseline/history",
    }
    assert {seen.api for seen in bench.server.seen} == {"anthropic"}
    assert bench.query("select settings ->> 'allow_restricted' from invocations") == [('["anthropic"]',)]


def test_a_local_server_on_loopback_needs_no_consent(bench):
    assert bench.evaluate(models="hosted_vllm/own", api_base=bench.server.url + "/v1")["complete"]


def test_a_local_server_elsewhere_is_refused(bench):
    with pytest.raises(runner.InputError, match="loopback"):
        runner.quote(bench.data, models="hosted_vllm/own", api_base="http://gpu.invalid:8000/v1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow_restricted": "all"}, "by name"),
        ({"allow_restricted": "anthropic"}, "--allow-restricted openai"),
        ({"allow_restricted": "openai", "batch": True}, "--allow-restricted openai:batch"),
        ({"limit": 1, "strategy": "agent"}, "restricted"),
    ],
)
def test_consent_is_by_name_and_batch_needs_its_own(bench, options, message):
    with pytest.raises(runner.InputError, match=message):
        bench.evaluate(**options)
    assert not bench.server.seen and not bench.server.jobs


def test_batch_with_its_own_consent(bench):
    assert bench.evaluate(batch=True, allow_restricted="openai:batch")["complete"]


def test_restricted_examples_are_guarded_too(bench):
    (folder := bench.folder / "set").mkdir()
    bench.write(invented_cases(1), folder / "test.jsonl")
    bench.write(invented_cases(5, restricted=True)[1:], folder / "train.jsonl")
    assert bench.evaluate(data=folder)["complete"]
    with pytest.raises(runner.InputError, match="restricted"):
        bench.evaluate(data=folder, shots=1, models=MODEL)


def test_the_store_is_private_and_ignored_by_git(bench):
    bench.evaluate(models="baseline/frequent")
    cache = bench.folder / "cache"
    assert all(not stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [cache, *cache.glob("clibench.db*")])
    assert "/clibench.db*" in (cache / ".gitignore").read_text()


def test_a_store_is_ignored_by_git_in_a_folder_that_has_its_own_rules(bench):
    (bench.folder / ".gitignore").write_text("*.pyc")
    bench.evaluate(models="baseline/frequent", cache=".")
    assert (bench.folder / ".gitignore").read_text().split() == ["*.pyc", "/clibench.db*", "/owners/"]
