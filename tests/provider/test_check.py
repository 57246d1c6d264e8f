import json

from typer.testing import CliRunner

from runner.ask.budget import worst_case_usd
from runner.cli.app import make_app
from runner.provider.catalog import Catalog
from runner.provider.check import check_request
from runner.store import Store
from runner.store.caps import set_store_cap
from tests.rigs.loopback import Answer, Fault


def check(*flags):
    return CliRunner().invoke(make_app(), ["providers", "--check", *flags])


def test_each_ready_provider_gets_one_tiny_request_and_nothing_is_stored(bench, monkeypatch):
    for name, value in bench.server.env("fireworks").items():
        monkeypatch.setenv(name, value)
    bench.server.answer = lambda seen: Answer("OK", reasoning_tokens=100 * (seen.api == "gemini"))
    outcome = check("--json")
    assert outcome.exit_code == 0
    assert [(it["works"], it["cost_usd"] < 0.001) for it in json.loads(outcome.stdout)["checks"]] == [
        (True, True)
    ] * 4
    assert [(seen.prompt, seen.max_tokens) for seen in bench.server.seen] == [
        ("Reply with the word OK.", 32)
    ] * 4
    assert [seen.path for seen in bench.server.seen if seen.streamed] == ["/fireworks/v1/chat/completions"]
    assert list(bench.folder.iterdir()) == [bench.data]


def test_it_says_what_is_wrong_with_each(bench, monkeypatch):
    for name, value in bench.server.env("groq", "xai").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("XAI_API_KEY", "“pasted”")
    faults = {"anthropic": Fault("bad_key"), "gemini": Fault("503")}
    bench.server.answer, bench.server.tpm = lambda seen: faults.get(seen.api, "OK"), 8000
    outcome = check()
    assert (outcome.exit_code, len(bench.server.seen)) == (3, 4)
    expected = (
        "2 of 5 answered",
        "Fix ANTHROPIC_API_KEY",
        "HTTP 503",
        "XAI_API_KEY holds",
        "Lower --max-tokens",
    )
    assert [words for words in expected if words not in outcome.stdout] == []
    assert "sk-loopback" not in outcome.stdout


def test_it_says_that_the_stores_budget_neither_stops_nor_counts_it(bench):
    with Store("cache") as store:
        set_store_cap(store, 0)
    outcome = check()
    assert (outcome.exit_code, len(bench.billed), bench.query("select * from calls")) == (0, 3, [])
    assert "no budget counts or caps them" in outcome.stdout


def test_it_costs_at_most_what_the_manual_says():
    catalog = Catalog({})
    models = [catalog.model(id) for provider in catalog.providers for id in catalog.default_models(provider)]
    worst = {it.provider.name: worst_case_usd(it, check_request(it), batch=False) for it in models}
    assert worst.pop("xai") < 0.09 and sum(worst.values()) < 0.001


def test_with_no_provider_ready_it_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "No provider is ready" in str(check().exception)
