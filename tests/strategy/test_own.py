import asyncio
import gc
import json
import sys
import types
from functools import partial
from pathlib import Path

import pytest

import runner
from runner.results.rescore import rescore
from runner.store import Store
from runner.store.bundle import write_bundle
from runner.store.runs import find_run
from tests.rigs.loopback import Answer, Fault
from tests.rigs.workbench import MODEL, case_number, invented_cases, levels

EXAMPLES = Path(__file__).parents[2] / "examples"
CASE = {"id": "a", "note": "NOTE-TEXT", "labs": "LAB-TEXT", "gold": {"diagnoses": ["Q21.3", "I10"]}}
UNREADABLE = "Hmm, that is an interesting question."
PLAIN = "async def answer(question, ask):\n    return (await ask(question.messages)).text\n"


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


async def plain(question, ask):
    return (await ask(question.messages)).text


async def three_then_one(question, ask):
    drafts = await asyncio.gather(*(ask(question.messages, sample=n) for n in range(3)))
    return await ask("Merge these:\n" + "\n".join(draft.text for draft in drafts))


def leaf(output):
    return next(iter(levels(output).values()))[-1]


def requests(quote):
    return sum(line["requests"] - line["cached"] for line in quote["lines"])


def test_the_retrieval_example_searches_and_then_chooses(bench):
    bench.server.answer = lambda seen: "Q21.3" if "Q21.3 Tetralogy" in seen.prompt else "- Fallot tetralogy"
    options = {"models": MODEL, "strategy": f"{EXAMPLES / 'retrieval.py'}:answer"}
    assert requests(runner.quote([CASE], **options)) == 2
    output = bench.evaluate(data=[CASE], **options)
    assert output["results"][0]["label"] == f"{MODEL} [retrieval.py:answer]"
    assert leaf(output) == (1, 0, 1) and len(bench.server.seen) == 2
    with Store("cache") as store:
        [bundled] = write_bundle(store, [find_run(store, None)], bench.folder / "out", ()).runs
    assert len(bench.query("select * from tool_results", cache="out")) == 1
    assert bundled.command == (
        f"runner.evaluate(data=cases, models='{MODEL}', strategy='retrieval.py:answer', cache='out')"
    )


def test_text_is_reprompted_as_zero_shot_is_and_shares_its_replies(bench):
    bench.server.answer = lambda seen: "- I10" if len(seen.messages) > 2 else UNREADABLE
    own = bench.evaluate(strategy=plain)
    assert len(bench.server.seen) == 12
    assert leaf(bench.evaluate()) == leaf(own) and len(bench.server.seen) == 12


def test_reprompting_for_part_of_a_reply_does_not_bind_zero_shot(bench):
    async def first_line(question, ask):
        return (await ask(question.messages)).text.splitlines()[0]

    bench.server.answer = lambda seen: (
        "- Q21.3" if len(seen.messages) > 2 else f"{UNREADABLE}\n- I10\n- Q21.3"
    )
    assert leaf(bench.evaluate(data=[CASE], strategy=first_line)) == (1, 0, 1)
    assert leaf(bench.evaluate(data=[CASE])) == (2, 0, 0) and len(bench.server.seen) == 2


def test_an_edit_is_a_new_run_that_pays_only_for_new_requests(bench):
    (file := bench.folder / "mine.py").write_text(PLAIN)
    first = bench.evaluate(strategy="mine.py:answer")
    assert bench.evaluate(strategy="mine.py")["run"] == first["run"]
    file.write_text(PLAIN.replace(".text", ".text * 0 or []"))
    emptied = bench.evaluate(strategy="mine.py:answer")
    assert emptied["run"] != first["run"] and leaf(emptied) == (0, 0, 18) and len(bench.server.seen) == 6
    file.write_text(
        PLAIN.replace("ask(question.messages)", "ask((await ask(question.messages)).messages[:2], seed=1)")
    )
    assert bench.evaluate(strategy="mine.py:answer")["complete"] and len(bench.server.seen) == 12


def test_a_module_and_a_file_beside_a_run_file(bench):
    (bench.folder / "my_methods.py").write_text(PLAIN)
    assert bench.evaluate(strategy="my_methods:answer")["results"][0]["variant"] == "my_methods:answer"
    (study := bench.folder / "study").mkdir()
    (study / "m.py").write_text(PLAIN)
    (study / "run.toml").write_text(f'models = ["{MODEL}"]\n[rows.mine]\nstrategy = "m.py:answer"\n')
    assert bench.evaluate(config=study / "run.toml")["complete"] and len(bench.server.seen) == 6


@pytest.mark.parametrize(
    ("source", "reference", "message"),
    [
        (PLAIN, "absent.py:answer", "cannot read absent.py"),
        (PLAIN, "m.py:anser", "nothing named anser. It has answer"),
        (PLAIN, "no_such_module:answer", "there is no module"),
        (PLAIN, "cot", "The strategies are zero-shot, chain-of-thought"),
        ("def answer(question, ask): ...", "m.py:answer", "must be written as `async def"),
        ("async def answer(question): ...", "m.py:answer", "must be written as `async def"),
        ("\nasync def answer(:", "m.py:answer", r"SyntaxError.*m.py, line 2"),
        ("\nimport not_installed", "m.py:answer", r"No module named 'not_installed'.*m.py, line 2"),
    ],
)
def test_a_strategy_that_cannot_load_is_refused(bench, source, reference, message):
    (bench.folder / "m.py").write_text(source)
    with pytest.raises(runner.InputError, match=message):
        bench.evaluate(strategy=reference)


def test_nothing_that_a_strategy_is_given_leads_to_gold(bench):
    reached = []

    async def look(question, ask):
        queue, seen = [question, ask, await ask(question.messages)], {}
        while queue:
            value = queue.pop()
            if isinstance(value, str):
                reached.append(value)
            elif id(value) not in seen and not isinstance(value, type | types.ModuleType):
                seen[id(value)] = value
                assert not isinstance(value, runner.Case | runner.Dataset | Store)
                is_function = isinstance(value, types.FunctionType)
                queue += vars(value).values() if is_function else gc.get_referents(value)
        return []

    bench.server.answer = lambda seen: "None"
    assert bench.evaluate(data=[{**CASE, "gold": {"labs": ["2160-0"]}}], strategy=look)["complete"]
    assert "NOTE-TEXT" in reached and not any("2160" in text or "LAB-TEXT" in text for text in reached)


@pytest.mark.parametrize("batch", [False, True])
def test_samples_are_asked_at_once_and_quoted(bench, batch):
    bench.server.answer = lambda seen: f"- Finding number {seen.number}"
    options = {"models": MODEL, "strategy": three_then_one, "batch": batch}
    quote = runner.quote(bench.data, **options)
    assert (requests(quote), quote["waves"]) == (24, 2 if batch else None)
    assert bench.evaluate(**options)["complete"]
    assert (len(bench.server.seen), len(bench.server.jobs)) == (24, 2 * batch)
    bench.query("delete from answers")
    assert requests(runner.quote(bench.data, **options)) == 0
    assert bench.evaluate(**options)["complete"] and len(bench.server.seen) == 24


def test_samples_of_different_repeats_are_apart(bench):
    async def two(question, ask):
        return (await asyncio.gather(*(ask(question.messages, sample=n) for n in (0, 1, 1))))[0]

    assert bench.evaluate(data=[CASE], strategy=two, repeats=2)["complete"] and len(bench.server.seen) == 4


def test_a_quote_works_inside_a_running_loop(bench):
    async def cell():
        return runner.quote(bench.data, models=MODEL, strategy=three_then_one)

    assert requests(asyncio.run(cell())) == 24


async def retrying(question, ask):
    while True:
        try:
            return await ask(question.messages)
        except Exception:
            continue


async def catching_all(question, ask):
    try:
        return await ask(question.messages)
    except BaseException:
        return ["I10"]


async def gathering_errors(question, ask):
    await asyncio.gather(ask(question.messages), return_exceptions=True)
    return ["I10"]


async def grouping(question, ask):
    async with asyncio.TaskGroup() as group:
        group.create_task(ask(question.messages))
    return ["I10"]


@pytest.mark.parametrize("strategy", [retrying, catching_all, gathering_errors, grouping])
def test_no_handler_turns_a_stop_or_a_failed_request_into_an_answer(bench, strategy):
    for batch in (False, True):
        stopped = bench.evaluate(strategy=strategy, budget=0, batch=batch)
        assert stopped["results"][0]["scored"] == 0 and "budget" in stopped["problems"][0]
    assert not bench.server.seen and not bench.query("select * from answers")
    bench.server.answer = lambda seen: Fault("bad_request") if case_number(seen) == 2 else "- I10"
    assert bench.evaluate(strategy=strategy)["results"][0]["scored"] == 5


def test_an_overflow_starts_the_strategy_again_with_less(bench):
    bench.server.answer = lambda seen: Fault("overflow") if len(seen.prompt) > 3000 else "- E11.9"
    [case] = invented_cases(1, words=600, gold={"diagnoses": ["E11.9"]})
    assert leaf(bench.evaluate(data=[case], strategy=catching_all)) == (1, 0, 0)


def test_a_request_that_the_strategy_gives_up_on_is_still_stored(bench):
    async def impatient(question, ask):
        waiting = asyncio.ensure_future(ask(question.messages))
        await asyncio.sleep(0.01)
        waiting.cancel()
        return []

    bench.server.latency_s = 0.2
    assert bench.evaluate(data=[CASE], strategy=impatient)["complete"]
    assert bench.evaluate(data=[CASE])["complete"] and len(bench.server.seen) == 1


def test_an_exception_fails_its_case_and_shows_the_line_but_no_record(bench):
    source = PLAIN.replace(
        "    return", '    if question.id == "c2":\n        int(question.note)\n    return'
    )
    (bench.folder / "mine.py").write_text(source)
    status, out, err = bench.cli(
        "--data", bench.data, "--models", MODEL, "--strategy", "mine.py:answer", "--json"
    )
    output = json.loads(out)
    assert (status, output["results"][0]["scored"]) == (3, 5)
    assert "ValueError, at mine.py, line 3, in answer: int(question.note)" in output["problems"][0]
    assert "case-2" not in out + err


@pytest.mark.parametrize("options", [{}, {"budget": 5}, {"batch": True}, {"precision": 0.001}])
def test_a_failing_strategy_stops_its_own_row_alone(bench, options):
    async def broken(question, ask):
        raise ValueError

    output = bench.evaluate(data=invented_cases(40), strategy=["zero-shot", broken], concurrency=1, **options)
    assert {it["variant"]: it["scored"] for it in output["results"]} == {"zero-shot": 40, "broken": 0}
    assert options.get("batch") or "[broken] stopped: 12 cases in a row" in output["problems"][-1]


def test_a_strategy_that_fails_on_made_up_replies_needs_consent_and_then_runs(bench):
    async def strict(question, ask):
        return json.loads((await ask(question.messages)).text)["codes"]

    bench.server.answer = lambda seen: '{"codes": ["I10"]}'
    with pytest.raises(runner.InputError, match="or more"):
        bench.evaluate(data=[CASE], strategy=strict, yes=False)
    assert leaf(bench.evaluate(data=[CASE], strategy=strict)) == (1, 0, 1)


async def with_arguments(question, ask, *, messages="Hello", **parameters):
    return await ask(messages, **parameters)


async def returning(question, ask, *, value):
    return value


async def looping(question, ask):
    while True:
        await ask("Again")


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (partial(with_arguments, model="openai/other"), "Unknown parameter 'model'"),
        (partial(with_arguments, extra_body={"n": 9}), "cannot set n"),
        (partial(with_arguments, extra_body={"service_tier": "priority"}), "changes the price"),
        (partial(with_arguments, max_tokens=None), "max_tokens must be"),
        (partial(with_arguments, temperature=object()), "must be JSON"),
        (partial(with_arguments, sample=-1), "sample is a whole number"),
        (partial(with_arguments, messages=["Hello"]), "a list of messages"),
        (partial(returning, value=None), "returned NoneType"),
        (partial(returning, value=[5]), "each item"),
        (looping, "over 200 times"),
    ],
)
def test_a_broken_rule_is_named(bench, strategy, message):
    output = bench.evaluate(data=[CASE], strategy=strategy)
    assert not output["complete"] and message in output["problems"][0]
    assert len(bench.server.seen) == (strategy is looping)


def test_parameters_go_over_the_runs(bench):
    strategy = partial(with_arguments, max_tokens=50, seed=None)
    bench.evaluate(data=[CASE], strategy=strategy, params={"seed": 1})
    [seen] = bench.server.seen
    assert (
        seen.body.get("max_tokens", seen.body.get("max_completion_tokens")) == 50 and "seed" not in seen.body
    )


def test_the_privacy_guard_comes_before_the_strategy(bench, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(runner.InputError, match="restricted"):
        runner.quote([{**CASE, "restricted": True}], models=MODEL, strategy=plain)


def test_a_returned_list_is_scored_and_survives_scoring_again(bench):
    async def choose(question, ask):
        await ask(question.messages)
        return ["q213", "2. Hypertension", {"code": "E11.9", "name": "Type 2 diabetes"}, "None", ""]

    bench.server.answer = lambda seen: Answer("- J18.9")
    first = bench.evaluate(data=[CASE], strategy=choose)
    assert leaf(first) == (2, 2, 0)
    with Store("cache") as store:
        by_codes = rescore(store, find_run(store, None), notation="codes").summary.as_json()
        assert leaf(by_codes) == (1, 1, 1)
        assert levels(rescore(store, find_run(store, None)).summary.as_json()) == levels(first)
