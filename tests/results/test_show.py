import pytest

from runner.cases import Case
from runner.store import Store
from tests.rigs.loopback import Answer
from tests.rigs.stores import DRUGS, Said, always, drug_cases, listing, record

RIGHT, HALF = listing(*DRUGS[:2]), listing(DRUGS[0], DRUGS[2])


def test_subgroups_have_sizes_intervals_and_flags(store, cli):
    gold = {"prescriptions": tuple(DRUGS[:2])}
    cases = [Case(f"f{n}", f"f{n}", gold, groups={"sex": ("F",), "ward": ("10", "9")}) for n in range(30)]
    cases += [Case(f"m{n}", f"m{n // 2}", gold, groups={"sex": ("M",), "ward": ("9",)}) for n in range(30)]
    cases += [Case("u", "u", gold)]
    record(store, cases, {"m": lambda case, *_: RIGHT if case.id[0] == "f" else HALF})
    found = cli("show", "--subgroups", "--json").json["subgroups"]
    names = ("group", "value", "cases", "patients", "micro_f1", "small")
    assert [tuple(each[name] for name in names) for each in found] == [
        ("sex", "F", 30, 30, 1, False), ("sex", "M", 30, 15, 0.5, True),
        ("sex", "(not given)", 1, 1, 0.5, True),
        ("ward", "9", 60, 45, 0.75, False), ("ward", "10", 30, 30, 1, False),
        ("ward", "(not given)", 1, 1, 0.5, True),
    ]  # fmt: skip
    assert found[3]["ci"][0] < 0.75 < found[3]["ci"][1] and found[2]["ci"] is None
    shown = cli("show", "--group", "Sex").out
    assert "15~" in shown and "ward" not in shown
    assert "They have: sex, ward" in cli("show", "--group", "age").err
    assert store.row("select count(*) from case_groups where name = 'ward' and value = '9'") == (60,)


def test_losses_account_for_every_answer_item_and_code(store, cli):
    said = [
        Said(listing("C03CA", "C03DA", "C07AB", "A02BC"), truncated=True),
        Said(listing("C99XX furosemide", "C98XX", "C03CB", "enoxaparin"), reprompts=1),
        Said("I'm sorry, but I can't help with that."),
        Said(listing("A02BC") + "\n", cut_off=True),
    ]
    record(store, drug_cases(4, ["C03CA", "N02BE"]), {"m": lambda case, *_: said[int(case.id[-1])]})
    [found] = cli("show", "--errors", "--json").json["errors"]
    [result] = cli("show", "--leaderboard", "--json").json["results"]
    assert [found[name] for name in ("answers", "truncated", "cut_off", "reprompted")] == [4, 1, 1, 1]
    assert (found["outcomes"]["list"], found["outcomes"]["refusal"]) == (3, 1)
    assert [found[name] for name in ("items", "written", "matched", "unmatched", "invented")] == [
        9,
        6,
        2,
        1,
        2,
    ]
    assert found["near_misses"] == {"level 3": 1, "level 2": 1, "level 1": 1}
    assert (
        (found["exact"], found["missed"])
        == (result["levels"][-1]["tp"], result["levels"][-1]["fn"])
        == (2, 6)
    )
    assert 3 + found["wrong"] + found["unmatched"] == result["levels"][-1]["fp"]
    assert [(each["name"], each["answers"], each["in_gold"]) for each in found["most_missed"]] == [
        ("N02BE", 4, 4), ("C03CA", 2, 4),
    ]  # fmt: skip
    assert (found["most_over_predicted"][0]["name"], found["most_over_predicted"][0]["answers"]) == (
        "A02BC",
        2,
    )
    assert found["f1_before_reprompts"] < found["micro_f1"]
    assert "4 of 4" in cli("show", "--errors").out
    assert store.row("select count(*), sum(method = 'written') from case_items") == (9, 6)


def test_a_case_is_shown_with_each_item_judged(store, cli):
    hostile = "[red]x[/red] \x1b[2J"
    cases = drug_cases(2, ["C03CA", "N02BE"], note=hostile)
    record(store, cases, {"one": always(listing("furosemide", "C03DA", "A02BC")), "two": always(RIGHT)})
    [found] = cli("show", "--case", "case-1", "--model", "one", "--json").json["answers"]
    assert [code["verdict"] for item in found["items"] for code in item["codes"]] == [
        "right",
        "same level 2",
        "wrong",
    ]
    assert [(code["code"], code["verdict"]) for code in found["gold"]] == [
        ("C03CA", "found"),
        ("N02BE", "missed"),
    ]
    assert found["conversation"][1]["raw"]["choices"][0]["message"]["content"].startswith("- furosemide")
    shown = cli("show", "--case", "case-1").out
    assert "[red]x[/red] \\x1b[2J" in shown and "\x1b" not in shown
    assert [each["id"] for each in cli("show", "--json").json["cases"]] == ["case-0", "case-1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--case", "' or 1=1 --"], "has no case"),
        (["--case", "case-0", "--model", "x"], "The models are m"),
        (["--case", "case-1"], "has no answer from m"),
        (["--task", "labs"], "no results for labs"),
        (["--errors", "--subgroups"], "Choose one"),
    ],
)
def test_show_names_what_is_wrong(store, cli, arguments, message):
    record(store, drug_cases(2), {"m": lambda case, *_: RIGHT if case.id == "case-0" else None})
    found = cli("show", *arguments)
    assert found.status == 2 and message in found.err


def test_a_real_conversation_is_shown_once_from_prompt_to_reprompt(bench, cli):
    replies = iter([Answer("Hmm, that is a hard one."), Answer("- I10")])
    bench.server.answer = lambda _: next(replies)
    bench.evaluate(limit=1)
    [case] = cli("show", "--json").json["cases"]
    [found] = cli("show", "--case", case["id"], "--model", "luna", "--json").json["answers"]
    assert [step["role"] for step in found["conversation"]] == [
        "system",
        "user",
        "assistant",
        "user",
        "assistant",
    ]
    assert [step["text"] for step in found["conversation"][2::2]] == ["Hmm, that is a hard one.", "- I10"]
    [listed] = cli("runs", "--json").json["runs"]
    assert listed["cost_usd"] == pytest.approx(bench.server.bill_usd)
    assert bench.query("select cost_usd from run_list") == [(listed["cost_usd"],)]


def test_runs_lists_states_and_the_command_that_resumes(store, cli):
    assert cli("runs", "--json", "--cache", "nowhere").json == {"runs": []}
    record(store, drug_cases(2), {"done": always(RIGHT)})
    record(store, drug_cases(2), {"stopped": always(None)}, state="interrupted")
    with Store("cache") as dying:
        record(dying, drug_cases(2), {"dead": always(None)}, state="running")
    store.owners.join()
    record(store, drug_cases(2), {"live": always(None)}, state="running")
    found = cli("runs", "--json").json["runs"]
    assert [(each["state"], each["answered"], each["expected"]) for each in found] == [
        ("running", 0, 2), ("killed", 0, 2), ("interrupted", 0, 2), ("complete", 2, 2),
    ]  # fmt: skip
    assert cli("runs").out.count("resume: python -m runner --data /home/ann/ward-9.jsonl") == 2
    assert "still running" in cli("score").err
