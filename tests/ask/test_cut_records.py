"""A record is cut only because it does not fit the model's window."""

import re

import pytest
from typer.testing import CliRunner

import runner
from runner.cli.app import make_app
from runner.store import Store, rejections
from runner.store.merge import merge_into
from tests.rigs.format_1 import as_format_1, store_as_the_first_release
from tests.rigs.loopback import Answer, Fault, default_answer
from tests.rigs.workbench import MODEL, case_number, invented_cases, levels

GROQ, DEEPSEEK, LOCAL = "groq/openai/gpt-oss-20b", "deepseek/deepseek-v4-flash", "hosted_vllm/small"


@pytest.fixture(autouse=True)
def further_providers(bench, monkeypatch):
    for name, value in bench.server.env("groq", "deepseek", "vllm").items():
        monkeypatch.setenv(name, value)


def was_cut(requests):
    return ["[...]" in seen.prompt for seen in requests]


def replayed(bench, **options):
    sent = len(bench.server.seen)
    lines = runner.quote(bench.data, **{"models": MODEL} | options)["lines"]
    assert all(line["requests"] == line["cached"] for line in lines)
    output = bench.evaluate(**options)
    assert output["complete"] and len(bench.server.seen) == sent
    return output


@pytest.mark.parametrize(("model", "status"), [(MODEL, 429), (GROQ, 413)])
def test_a_token_quota_stops_the_model_and_names_a_cap_that_fits_every_record(bench, model, status):
    cases = invented_cases(4)
    cases[2]["note"] += " cough" * 1500
    bench.write(cases)
    bench.server.tpm, bench.server.tpm_counts_cap = 8000, True
    output = bench.evaluate(models=model, concurrency=1)
    [problem], [seen] = output["problems"], bench.server.seen
    assert seen.status == status and "8,000 tokens a minute" in problem and not output["complete"]
    assert bench.query("select count(*) from rejections") == [(0,)]

    cap = int(re.search(r"--max-tokens (\d+) would fit", problem)[1])
    bench.server.tpm = None
    assert bench.evaluate(models=model, max_tokens=cap)["truncated"] == 0
    assert 7000 < max(it.input_tokens + it.max_tokens for it in bench.billed) <= 8000


def test_a_record_above_the_quota_is_left_unanswered_and_is_whole_once_the_quota_rises(bench):
    cases = invented_cases(3)
    cases[1]["note"] += " cough" * 9000
    bench.write(cases)
    bench.server.answer = lambda seen: (
        Fault("above_quota") if case_number(seen) == 1 else default_answer(seen)
    )
    bench.server.tpm_counts_cap = False
    output = bench.evaluate(max_tokens=100)
    assert output["results"][0]["scored"] == 2 and "leaves no room" in output["problems"][0]
    bench.server.answer = default_answer
    assert bench.evaluate(max_tokens=100)["complete"] and not any(was_cut(bench.server.seen))


def test_a_full_server_is_sent_fewer_at_once(bench):
    bench.write(invented_cases(10, words=600))
    bench.server.shared_window, bench.server.latency_s = 2500, 0.3
    output = bench.evaluate(models=LOCAL)
    assert any(seen.fault == "cache_full" for seen in bench.server.seen)
    assert output["complete"] and output["truncated"] == 0 and not any(was_cut(bench.server.seen))
    assert bench.query("select count(*) from rejections") == [(0,)]


def test_a_server_that_is_full_with_one_request_is_asked_for_its_window(bench, monkeypatch):
    monkeypatch.setattr("runner.ask.retry.ATTEMPTS", 2)
    bench.server.shared_window = 10
    [problem] = bench.evaluate(models=LOCAL, limit=1)["problems"]
    assert "--window" in problem and was_cut(bench.server.seen) == [False, False]


def test_a_reply_that_the_window_ends_is_an_overflow_and_is_paid_for_once(bench):
    bench.write(invented_cases(1, words=2000))
    bench.evaluate(cache="probe")
    bench.server.window, bench.server.window_ends_reply = bench.server.seen[0].input_tokens + 2, True
    bench.server.reset()
    output = bench.evaluate()
    assert was_cut(bench.billed) == [False, True] and bench.billed[0].output_tokens == 2
    assert (output["truncated"], output["cut_off"], output["possibly_spent_usd"]) == (1, 0, 0)
    assert output["cost_usd"] == pytest.approx(bench.server.bill_usd)
    bench.query("delete from answers")
    assert levels(replayed(bench)) == levels(output)

    bench.server.window = None
    assert bench.evaluate(window=64_000)["truncated"] == 0


@pytest.mark.parametrize("batch", [False, True])
def test_an_interrupted_reply_is_billed_and_asked_for_again(bench, batch):
    broken = Answer("- Hyperten", finish="insufficient_system_resource")
    bench.server.answer = lambda seen: broken if seen.number == 0 else "- I10"
    output = bench.evaluate(models=MODEL if batch else DEEPSEEK, limit=1, batch=batch, price="0.1,0.5")
    assert bench.query("select text from answers") == [("- I10",)]
    assert bench.query("select count(*) from replies") == [(1,)] and len(bench.billed) == 2
    assert output["cost_usd"] > output["results"][0]["cost_usd"] and output["possibly_spent_usd"] == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [({}, {"window": 32_000}), ({"window": 16_000}, {"window": 32_000}), ({}, {"ask_again": True})],
)
def test_a_server_with_a_larger_window_is_asked_with_the_whole_record(bench, first, second):
    options = {"models": LOCAL, "max_tokens": 200}
    bench.write(invented_cases(2, words=4000))
    bench.server.window = 3000
    assert bench.evaluate(**options, **first)["truncated"] == 2
    bench.server.window = 32_000
    assert replayed(bench, **options, **first)["would_ask_again"] == 0
    assert bench.evaluate(**options, **second)["truncated"] == 0
    assert was_cut(bench.billed) == [True, True, False, False]
    replayed(bench, **options, **second)


@pytest.mark.parametrize("first", [LOCAL, [LOCAL, "baseline/frequent"]])
def test_no_other_scorer_or_run_brings_back_an_answer_that_was_asked_again(bench, first):
    def cut_in_table():
        bench.evaluate(models="baseline/frequent", labels=["I10"])
        return runner.load_results(all=True, models=LOCAL).as_json()["truncated"]

    options = {"models": LOCAL, "max_tokens": 200}
    bench.write(invented_cases(2, words=4000))
    bench.server.window = 3000
    cited = bench.evaluate(**options | {"models": first}, labels=["I10"])
    assert cut_in_table() == 2
    bench.server.window = 32_000
    bench.evaluate(**options, ask_again=True)
    assert cut_in_table() == 0
    assert replayed(bench, **options, labels=["I10"])["truncated"] == 0
    assert runner.load_results(cited["result"]).as_json()["results"] == cited["results"]


def test_what_the_first_release_cut_replays_until_it_is_asked_for_again(bench, monkeypatch):
    store_as_the_first_release(bench, monkeypatch)
    for _ in range(2):
        output = replayed(bench, reprompts=0)
        assert (output["truncated"], output["would_ask_again"]) == (2, 4)
        assert "4 answers" in output["notes"][0] and "--ask-again" in output["notes"][0]

    assert bench.evaluate(reprompts=0, ask_again=True, budget=0)["results"] == output["results"]
    bench.evaluate(reprompts=0, ask_again=True)
    assert sorted(map(case_number, bench.billed)) == [0, 2, 3] and not any(was_cut(bench.server.seen))
    output = replayed(bench, reprompts=0)
    assert (output["truncated"], output["cut_off"], output["notes"]) == (1, 0, [])
    assert bench.query("select distinct text from case_answers") == [("- I10",)]


@pytest.mark.parametrize(("model", "doubts"), [(MODEL, 1), ("embedded/tiny", 0)])
def test_the_embedded_models_loop_in_format_1_is_no_reply_that_broke_off(bench, model, doubts):
    bench.server.answer = lambda _: Answer("- I10\n- I10\n- I10", finish="length")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("runner.ask.session.unfinished", lambda *_: None)
        bench.evaluate(limit=1)
    as_format_1(bench)
    for table in ("requests", "replies"):
        bench.query(f"update {table} set model = '{model}'")
    with Store("cache") as store:
        assert len(rejections.doubtful(store, model)) == doubts


def test_merge_carries_doubts_and_brings_back_none_that_was_cleared(bench, monkeypatch):
    def merge():
        with Store("cache") as store, Store("part") as part:
            merge_into(store, part)

    store_as_the_first_release(bench, monkeypatch, "part")
    merge()
    assert replayed(bench, reprompts=0)["would_ask_again"] == 4
    bench.evaluate(reprompts=0, ask_again=True)
    merge()
    assert replayed(bench, reprompts=0)["would_ask_again"] == 0


def test_the_leaderboard_and_the_last_lines_count_what_was_cut(bench, monkeypatch):
    cases = invented_cases(3)
    cases[0]["note"] += " cough" * 3000
    bench.write(cases)
    bench.server.answer = lambda seen: "- I10\n" * (99 if case_number(seen) else 1)
    options = ("--data", bench.data, "--models", MODEL, "--max-tokens", 100, "--window", 2000)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    screen = CliRunner().invoke(make_app(), ["run", *map(str, options)]).output
    assert "Records cut to fit a window: 1. Answers cut off: 2." in screen
    assert re.search(r"Record +Cut\s.*\bcut +off\b.*luna.* 1 +2 ", screen, re.DOTALL)
    output = replayed(bench, max_tokens=100, window=2000)
    for figures in (output, *output["overall"], *output["results"]):
        assert (figures["truncated"], figures["cut_off"]) == (1, 2)
