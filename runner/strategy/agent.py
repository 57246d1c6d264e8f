"""Let the model look codes up before it answers."""

import json

from runner.ask.outcomes import Ask
from runner.provider.call import ToolCall
from runner.scoring.answers import Answer
from runner.strategy.conversation import conclude
from runner.strategy.setup import Brief
from runner.strategy.tools import ARGUMENTS, DEFINITIONS

CALLS_PER_TURN = 16
_ARGUMENT_CHARS = 200


async def agent(brief: Brief, ask: Ask) -> Answer:
    setup, messages = brief.setup, brief.opening()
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
            result = await _result(call, number, brief)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    else:
        messages.append({"role": "user", "content": setup.prompts.reprompt(brief.task, 0)})
        reply = await ask(messages, **to_finish)
    return await conclude(messages, reply, brief.task, ask, setup, **to_finish)


async def _result(call: ToolCall, number: int, brief: Brief) -> str:
    if number >= CALLS_PER_TURN:
        return f"Error: at most {CALLS_PER_TURN} calls are run in one turn."
    if call.name not in ARGUMENTS:
        return f"Error: there is no such tool. The tools are {' and '.join(ARGUMENTS)}."
    name = ARGUMENTS[call.name]
    value = (_as_object(call.arguments) or {}).get(name)
    if not isinstance(value, str) or not value.strip() or len(value) > _ARGUMENT_CHARS:
        return f'Error: give the arguments as {{"{name}": "text of up to {_ARGUMENT_CHARS} characters"}}.'
    assert brief.setup.use_tool is not None
    return await brief.setup.use_tool(brief.task, call.name, value.strip())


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
