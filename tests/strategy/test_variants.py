import json

import pytest

import runner
from tests.rigs.loopback import Answer
from tests.rigs.workbench import CLAUDE, GEMINI, MODEL, case_number, invented_cases, levels

CASE = {
    "id": "a",
    "profile": {"age": 71},
    "note": "NOTE-TEXT",
    "labs": "LAB-TEXT",
    "radiology": "SCAN-TEXT",
    "history": ["I10"],
    "gold": {
        "diagnoses": ["Q21.3"],
        "labs": ["2160-0"],
        "prescriptions": ["C03CA"],
        "procedures": ["0DTJ4ZZ"],
    },
}
PARTS = {"profile": "Age: 71", "note": "NOTE-TEXT", "labs": "LAB-TEXT", "radiology": "SCAN-TEXT"}
PARTS["history"] = "I10 Essential (primary) hypertension"


def shown(seen):
    return {part for part, text in PARTS.items() if text in seen.prompt}


def tool_results(seen):
    return [message["content"] for message in seen.messages if message["role"] == "tool"]


def test_only_diagnoses_see_results_and_no_prompt_holds_gold(bench):
    bench.evaluate(data=[CASE])
    by_task = {"ICD-10-CM" in seen.prompt: shown(seen) for seen in bench.server.seen}
    assert by_task == {True: set(PARTS), False: {"profile", "note"}}
    assert not any(code in seen.prompt for seen in bench.server.seen for [code] in CASE["gold"].values())


def test_an_ablation_leaves_out_just_those_parts(bench):
    [result] = bench.evaluate(data=[CASE], tasks="diagnoses", without="labs,history")["results"]
    assert shown(bench.server.seen[0]) == {"profile", "note", "radiology"}
    assert (result["model"], result["variant"]) == (MODEL, "without history+labs")


@pytest.mark.parametrize("model", [MODEL, CLAUDE, GEMINI])
def test_an_agent_looks_codes_up_and_then_answers(bench, model):
    def answer(seen):
        if not tool_results(seen):
            return Answer(
                tool_calls=(("search_codes", {"query": "heart failure"}), ("list_children", {"code": "i50"}))
            )
        return "- Q21.3"

    bench.server.answer = answer
    options = {"data": [CASE], "tasks": "diagnoses", "models": model, "strategy": "agent"}
    assert bench.evaluate(**options)["results"][0]["micro_f1"] == 1
    found, children = tool_results(bench.server.seen[1])
    assert "I50.9 Heart failure" in found
    assert "I50.2 Systolic" in children and "I50.21" not in children
    bench.query("delete from answers")
    assert bench.evaluate(**options)["complete"] and len(bench.server.seen) == 2


def test_malformed_calls_get_errors_back_and_turns_are_bounded(bench):
    calls = (
        ("search_codes", "{oops"),
        ("show_gold", {}),
        ("list_children", {"code": 5}),
        ("list_children", {"code": "?"}),
    )
    bench.server.answer = lambda seen: (
        "- I10" if seen.body.get("tool_choice") == "none" else Answer(tool_calls=calls)
    )
    options = {"tasks": "diagnoses", "models": MODEL, "strategy": "agent", "turns": 3}
    quote = runner.quote([CASE], **options)
    assert bench.evaluate(data=[CASE], **options)["complete"]
    assert len(bench.server.seen) == 4 and 1 < quote["lines"][0]["requests"] <= 4
    assert [text.split(":")[0] for text in tool_results(bench.server.seen[-1])] == ["Error"] * 12


@pytest.mark.parametrize(
    ("task", "code", "expected"),
    [
        ("procedures", "0DT", "0DTJ: such as"),
        ("labs", "2160-0", "2160-0 "),
        ("prescriptions", "C03", "C03C "),
    ],
)
def test_every_pool_has_children_to_list(bench, task, code, expected):
    calls = (("list_children", {"code": code}),)
    bench.server.answer = lambda seen: "None" if tool_results(seen) else Answer(tool_calls=calls)
    bench.evaluate(data=[CASE], tasks=task, strategy="agent")
    assert expected in tool_results(bench.server.seen[1])[0]


def test_an_agent_goes_through_batch_jobs_and_the_budget_like_any_other(bench):
    calls = (("list_children", {"code": "I50"}),)
    bench.server.answer = lambda seen: "- I10" if tool_results(seen) else Answer(tool_calls=calls)
    output = bench.evaluate(strategy="agent", batch=True, budget=1)
    assert output["complete"] and len(bench.server.jobs) == 2
    assert output["cost_usd"] == pytest.approx(bench.server.bill_usd, rel=1e-3)


def test_a_model_without_tools_is_refused(bench):
    with pytest.raises(runner.InputError, match="needs tool calling"):
        bench.evaluate(providers="embedded", strategy="agent")


def test_a_workflow_is_one_conversation_that_shows_nothing_early(bench):
    options = {"models": MODEL, "strategy": "workflow"}
    assert [line["requests"] for line in runner.quote([CASE], **options)["lines"]] == [1] * 4
    output = bench.evaluate(data=[CASE], **options)
    steps = bench.server.seen
    for step, system in zip(steps, ("LOINC", "ICD-10-PCS", "ATC", "ICD-10-CM"), strict=True):
        assert system in step.messages[-1]["content"]
    assert all(steps[-1].messages[: len(step.messages)] == step.messages for step in steps)
    assert [shown(step) for step in steps] == [{"profile", "note"}] * 3 + [set(PARTS)]
    assert [it["scored"] for it in output["results"]] == [1] * 4
    assert output["overall"][0]["cost_usd"] == pytest.approx(bench.server.bill_usd)


def test_a_workflow_fits_the_embedded_models_small_window(bench):
    assert (
        sum(line["requests"] for line in runner.quote(providers="embedded", strategy="workflow")["lines"])
        == 32
    )


def test_a_workflow_ends_at_the_last_step_with_gold(bench):
    output = bench.evaluate(data=[{**CASE, "gold": {"procedures": ["0DTJ4ZZ"]}}], strategy="workflow")
    assert (len(bench.server.seen), [it["task"] for it in output["results"]]) == (2, ["procedures"])


def test_shots_are_seeded_and_never_of_the_test_patient(bench):
    (folder := bench.folder / "set").mkdir()
    bench.write(invented_cases(4), folder / "test.jsonl")
    train = [{**case, "id": f"t{n}", "note": f"train-{n}"} for n, case in enumerate(invented_cases(4))]
    bench.write(train, folder / "train.jsonl")
    first = bench.evaluate(data=folder, shots=3)
    for seen in bench.server.seen:
        assert [message["role"] for message in seen.messages] == [
            "system",
            *["user", "assistant"] * 3,
            "user",
        ]
        assert f"train-{case_number(seen)}" not in seen.prompt and " - " in seen.messages[2]["content"]
    assert bench.evaluate(data=folder, shots=3, seed=1)["run"] != first["run"]
    with pytest.raises(runner.InputError, match="too few"):
        bench.evaluate(data=folder, shots=4)


def test_the_training_export_has_the_prompts_that_evaluation_sends(bench):
    from runner.strategy.examples import training_chats

    (folder := bench.folder / "set").mkdir()
    for split in ("test", "train"):
        bench.write([CASE], folder / f"{split}.jsonl")
    bench.evaluate(data=folder, tasks="diagnoses")
    [chat] = training_chats(runner.load_cases(folder), ["diagnoses"])
    assert chat["messages"] == [
        *bench.server.seen[0].messages,
        {"role": "assistant", "content": "Q21.3 - Tetralogy of Fallot"},
    ]


def test_json_answers_are_held_to_a_schema(bench):
    bench.server.answer = lambda seen: json.dumps({"items": [{"code": "", "name": "Tetralogy of Fallot"}]})
    [result] = bench.evaluate(data=[CASE], tasks="diagnoses", format="json")["results"]
    assert bench.server.seen[0].body["response_format"]["type"] == "json_schema" and result["micro_f1"] == 1


def test_repeats_are_asked_apart_and_give_a_spread(bench):
    bench.server.answer = lambda seen: "- Q21.3" if seen.number else "- I10"
    options = {"data": [CASE], "tasks": "diagnoses"}
    bench.evaluate(**options)
    [result] = bench.evaluate(repeats=3, **options)["results"]
    assert len(bench.server.seen) == 3 and result["repeat_f1"] == [0, 1, 1]
    assert result["repeat_sd"] == pytest.approx(3**-0.5)


def test_each_strategy_is_a_row_that_compare_pairs_with_zero_shot(bench):
    alone = bench.evaluate()
    both = bench.evaluate(strategy="zero-shot,workflow")
    assert levels(both).keys() == {(MODEL, "diagnoses"), (f"{MODEL} [workflow]", "diagnoses")}
    assert levels(both)[MODEL, "diagnoses"] == levels(alone)[MODEL, "diagnoses"]
    status, out, _ = bench.cli("compare", both["run"], "--json")
    assert status == 0 and f"{MODEL} [workflow]" in out


def test_own_prompts_and_parameters_are_sent_and_name_the_row(bench):
    (bench.folder / "terse").mkdir()
    (bench.folder / "terse" / "role.jinja").write_text("Be terse.")
    [result] = bench.evaluate(limit=1, prompts="terse", params=["reasoning_effort=none", "temperature=0.5"])[
        "results"
    ]
    [seen] = bench.server.seen
    assert (seen.messages[0]["content"], seen.body["temperature"]) == ("Be terse.", 0.5)
    assert result["variant"] == "prompts terse, reasoning_effort=none, temperature=0.5"
