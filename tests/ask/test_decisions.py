"""A new parser costs nobody anything, whichever way it disagrees with the old one."""

import pytest

import runner
from runner import parsing
from runner.parsing import Item, Parsed
from runner.store import Store
from runner.store.merge import merge_into
from tests.rigs.format_1 import as_format_1
from tests.rigs.loopback import Answer, Fault
from tests.rigs.workbench import MODEL, case_number, invented_cases

VARIANTS = [{}, {"strategy": "workflow"}, {"strategy": "agent"}, {"format": "json"}]
TASKS = ("procedures", "diagnoses")


def answer(seen):
    """Case 0 always says OLD and case 1 NEW, until they are reprompted. An agent first calls a tool."""
    if "tools" in seen.body and len(seen.messages) == 2:
        return Answer(tool_calls=(("list_children", {"code": "I50"}),))
    reprompted = seen.messages[-1]["content"].startswith(("I could not", "Reply with the", "Again"))
    return "BOTH" if reprompted else ["OLD", "NEW", "BOTH"][case_number(seen)]


@pytest.fixture
def use_parser(bench, monkeypatch):
    """Install a parser that cannot read the other one's name."""

    def use(name):
        def parse(text, task, *, cut_off):
            unreadable = text in {"OLD", "NEW"} - {name}
            return Parsed("unreadable", ()) if unreadable else Parsed("list", (Item("I10", None),))

        monkeypatch.setattr(parsing, "VERSION", name)
        monkeypatch.setattr("runner.strategy.conversation._parse", parse)

    bench.write(invented_cases(3, TASKS))
    bench.server.answer = answer
    use("OLD")
    return use


def unpaid(bench, **options):
    lines = runner.quote(bench.data, **{"models": MODEL} | options)["lines"]
    return sum(line["requests"] - line["cached"] for line in lines)


def replayed(bench, **options):
    """The output of a run that must be quoted at nothing, and send nothing."""
    sent = len(bench.server.seen)
    assert unpaid(bench, **options) == 0
    output = bench.evaluate(**options)
    assert output["complete"] and len(bench.server.seen) == sent
    return output


@pytest.mark.parametrize("migrated", [False, True])
@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_a_finished_run_replays_and_reprompts_only_when_asked(bench, use_parser, options, migrated):
    first = bench.evaluate(**options)
    assert (first["would_reprompt"], first["notes"]) == (0, [])
    if migrated:
        as_format_1(bench)
    use_parser("NEW")
    for _ in range(2):
        output = replayed(bench, **options)
        assert (output["run"], output["would_reprompt"]) == (first["run"], 2)
        assert "2 answers" in output["notes"][0] and "--reprompt-again" in output["notes"][0]
    query = "select distinct case_id, outcome, reprompts from case_answers order by 1"
    assert bench.query(query) == [("c0", "unreadable", 0), ("c1", "list", 1), ("c2", "list", 0)]

    sent, quoted = len(bench.server.seen), unpaid(bench, reprompt_again=True, **options)
    assert bench.evaluate(reprompt_again=True, **options)["would_reprompt"] == 0
    asked = bench.server.seen[sent:]
    # A quote cannot know that a workflow's later steps will need reprompts of their own.
    assert (quoted, len(asked)) == ((4, 7) if options.get("strategy") == "workflow" else (2, 2))
    assert set(map(case_number, asked)) == {0}
    assert replayed(bench, **options)["would_reprompt"] == 0
    assert bench.query(query)[0] == ("c0", "list", 1)


def test_a_new_run_takes_decisions_over_and_a_reversal_touches_no_other_run(bench, use_parser):
    bench.evaluate(strategy="workflow")
    use_parser("NEW")
    other = {"strategy": "workflow", "models": [MODEL, "baseline/frequent"]}
    assert replayed(bench, **other)["would_reprompt"] == 2
    bench.evaluate(reprompt_again=True, tasks="procedures", strategy="workflow")
    bench.query("delete from answers")
    assert replayed(bench, **other)["would_reprompt"] == 2


def test_a_budget_with_no_room_for_the_follow_ups_loses_no_answer(bench, use_parser):
    bench.evaluate()
    use_parser("NEW")
    replayed(bench)
    output = bench.evaluate(reprompt_again=True, budget=0)
    assert "--budget" in output["problems"][0] and output["would_reprompt"] == 2
    assert replayed(bench)["would_reprompt"] == 2


def test_a_reply_that_had_no_reprompt_left_is_decided_when_it_has_one(bench, use_parser):
    bench.evaluate(reprompts=0)
    as_format_1(bench)
    assert unpaid(bench) == 2


def test_answers_that_score_made_anew_are_still_counted(bench, use_parser):
    bench.evaluate()
    use_parser("NEW")
    replayed(bench)
    bench.query("update decisions set parser = 'OLD', wanted = taken")
    assert replayed(bench)["would_reprompt"] == 2


@pytest.mark.parametrize("migrated", [False, True])
def test_a_try_with_a_raised_cap_stays_as_decided(bench, monkeypatch, migrated):
    thinking = "<think>" + "Well now. " * 50
    bench.write(invented_cases(2))
    bench.server.answer = lambda seen: [thinking + "</think>- I10", "- I10\n" * 99][case_number(seen)]
    bench.evaluate(max_tokens=100)
    assert sorted(seen.max_tokens for seen in bench.server.seen) == [100, 100, 400]
    if migrated:
        as_format_1(bench)
    monkeypatch.setattr(parsing, "VERSION", "NEW")
    monkeypatch.setattr("runner.ask.asker.spent_on_reasoning", lambda reply: "think" not in reply.text)
    assert replayed(bench, max_tokens=100)["would_reprompt"] == 1


@pytest.mark.parametrize("strategy", ["zero-shot", "workflow"])
def test_migration_finds_a_reprompt_that_overflowed(bench, use_parser, strategy):
    def overflowing(seen):
        return Fault("overflow") if len(seen.messages) > 2 and "[...]" not in seen.prompt else answer(seen)

    bench.write(invented_cases(2, TASKS, words=200))
    bench.server.answer = overflowing
    bench.evaluate(strategy=strategy)
    as_format_1(bench)
    use_parser("NEW")
    replayed(bench, strategy=strategy)


def test_migration_tells_own_reprompts_from_the_steps_of_a_workflow(bench, use_parser):
    (bench.folder / "own").mkdir()
    (bench.folder / "own" / "reprompt.jinja").write_text("Again, the {{ task }}.")
    bench.evaluate(strategy="workflow", prompts="own")
    query = "select key, kind, taken from decisions order by 1, 2"
    decided = bench.query(query)
    as_format_1(bench)
    Store("cache").close()
    assert bench.query(query) == decided


@pytest.mark.parametrize("migrated", [False, True])
def test_merge_carries_decisions_and_later_reversals(bench, use_parser, migrated):
    def merge():
        with Store("cache") as store, Store("part") as part:
            merge_into(store, part)

    bench.evaluate(cache="part")
    if migrated:
        as_format_1(bench, "part")
    merge()
    use_parser("NEW")
    assert replayed(bench)["would_reprompt"] == 2
    bench.evaluate(cache="part", reprompt_again=True)
    merge()
    assert replayed(bench)["would_reprompt"] == 0
    assert bench.query("select distinct outcome from case_answers") == [("list",)]
