"""The strategies that `--strategy` names."""

import json

from runner.ask.asker import Asker
from runner.prompting.record import ADMISSION, RESULTS
from runner.provider.call import Message, ToolCall
from runner.scoring.answers import Answer
from runner.strategy.conversation import conclude
from runner.strategy.setup import Question
from runner.strategy.tools import ARGUMENTS, DEFINITIONS
from runner.tasks import Task

STEPS: dict[Task, tuple[str, ...]] = {
    "labs": ADMISSION,
    "procedures": (),
    "prescriptions": (),
    "diagnoses": RESULTS,
}
"""Each step, with the parts of the record that it reveals."""
CALLS_PER_TURN = 16
_ARGUMENT_CHARS = 200


async def zero_shot(question: Question, ask: Asker) -> Answer:
    """The benchmark's own way: ask once. With `--shots`, examples come first."""
    setup, messages = question.setup, question.opening()
    shared = None if question.examples else setup.prompts.record(question.record.only(ADMISSION))
    reply = await ask(messages, shared_prefix=shared, **setup.variant.parameters)
    return await conclude(messages, reply, question.task, ask, setup, **setup.variant.parameters)


async def workflow(question: Question, ask: Asker) -> Answer:
    """The admission as one conversation: labs, procedures, prescriptions, then results and diagnoses.

    Each task replays the conversation up to its own step. The steps before it are the same requests for
    every task of the case, so each is paid for once.
    """
    setup = question.setup
    messages: list[Message] = [{"role": "system", "content": setup.prompts.role}]
    for step, parts in STEPS.items():
        revealed = setup.prompts.record(question.record.only(parts)) if parts else ""
        messages.append({"role": "user", "content": revealed + setup.instruction(step)})
        reply = await ask(messages, **setup.variant.parameters)
        answer = await conclude(messages, reply, step, ask, setup, **setup.variant.parameters)
        if step == question.task:
            break
    return answer


async def agent(question: Question, ask: Asker) -> Answer:
    """Let the model look codes up before it answers."""
    setup, messages = question.setup, question.opening()
    with_tools = {**setup.variant.parameters, "tools": DEFINITIONS}
    # Some providers reject a conversation that has tool turns in it unless the tools are still defined.
    to_finish = {**with_tools, "tool_choice": "none"}
    for _ in range(setup.variant.tool_turns):
        reply = await ask(messages, **with_tools)
        if not reply.tool_calls:
            break
        readable = [_with_readable_arguments(call) for call in reply.message.get("tool_calls", ())]
        messages.append({**reply.message, "tool_calls": readable})
        for number, call in enumerate(reply.tool_calls):
            result = await _result(call, number, question)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    else:
        messages.append({"role": "user", "content": setup.prompts.reprompt(question.task, 0)})
        reply = await ask(messages, **to_finish)
    return await conclude(messages, reply, question.task, ask, setup, **to_finish)


async def _result(call: ToolCall, number: int, question: Question) -> str:
    if number >= CALLS_PER_TURN:
        return f"Error: at most {CALLS_PER_TURN} calls are run in one turn."
    if call.name not in ARGUMENTS:
        return f"Error: there is no such tool. The tools are {' and '.join(ARGUMENTS)}."
    name = ARGUMENTS[call.name]
    value = (_as_object(call.arguments) or {}).get(name)
    if not isinstance(value, str) or not value.strip() or len(value) > _ARGUMENT_CHARS:
        return f'Error: give the arguments as {{"{name}": "text of up to {_ARGUMENT_CHARS} characters"}}.'
    assert question.setup.use_tool is not None
    return await question.setup.use_tool(question.task, call.name, value.strip())


def _with_readable_arguments(call: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Providers reject a conversation whose earlier call has arguments that are not a JSON object."""
    if _as_object(call["function"].get("arguments", "")) is not None:
        return call
    return {**call, "function": {**call["function"], "arguments": "{}"}}


def _as_object(text: str) -> dict[str, object] | None:
    try:
        value = json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
