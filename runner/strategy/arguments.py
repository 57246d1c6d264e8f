"""Check and copy what a strategy passes to `ask`, so that it cannot get round the guard or the budget."""

import json
from collections.abc import Mapping
from typing import Any

from runner.ask.asker import Target
from runner.errors import InputError
from runner.provider.arguments import check_names
from runner.provider.call import Message
from runner.strategy.failures import Misuse

_ROLES = ("system", "developer", "user", "assistant", "tool")


def checked_messages(messages: object) -> list[Message]:
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    if not (isinstance(messages, list | tuple) and messages and all(map(_is_message, messages))):
        raise Misuse('ask takes a text, or a list of messages such as {"role": "user", "content": "text"}')
    return [
        dict(each) if all(isinstance(it, str) for it in each.values()) else _copy(each) for each in messages
    ]


def checked_parameters(parameters: Mapping[str, Any], target: Target) -> dict[str, Any]:
    """None stays, and takes away one of the run's parameters."""
    if not parameters:
        return {}
    own = _copy(parameters)
    try:
        check_names(target.model, {name: value for name, value in own.items() if value is not None})
    except InputError as error:
        raise Misuse(f"ask: {error}".removesuffix(".")) from None
    if "max_tokens" in own:
        if type(cap := own["max_tokens"]) is not int or cap < 1:
            raise Misuse("ask: max_tokens must be a whole number above 0")
        own["max_tokens"] = min(cap, target.model.max_output or cap)
    if "extra_body" in own and _tier(own) != _tier(target.parameters):
        raise Misuse("ask: service_tier changes the price, so it must be that of the run's --param")
    return own


def _is_message(message: object) -> bool:
    """Only text is let through: the budget cannot tell what an image or a file would cost."""
    if not isinstance(message, Mapping) or message.get("role") not in _ROLES:
        return False
    content = message.get("content")
    if isinstance(content, list):
        return all(isinstance(part, Mapping) and part.keys() == {"type", "text"} for part in content)
    return isinstance(content, str) or (content is None and message["role"] == "assistant")


def _tier(parameters: Mapping[str, Any]) -> object:
    return (parameters.get("extra_body") or {}).get("service_tier")


def _copy(values: Mapping[str, Any]) -> dict[str, Any]:
    try:
        copied: dict[str, Any] = json.loads(json.dumps(dict(values), allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        raise Misuse("ask: messages and parameters must be JSON: numbers, text, lists or tables") from None
    return copied
