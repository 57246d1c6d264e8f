"""Read a stored chat completion."""

import json
import math
from collections.abc import Mapping
from typing import Any

from runner.provider.call import ProviderReply, ToolCall, Usage

_FINISHES = {"length": "length", "max_tokens": "length", "content_filter": "content_filter"}
# DeepSeek's two, vLLM's, Zhipu's and Cohere's two. litellm calls them "stop", and keeps the provider's word.
_INTERRUPTIONS = ("insufficient_system_resource", "aborted", "abort", "network_error", "error", "timeout")
# What providers want back with the turn that called a tool: reasoning, and the signatures that vouch for it.
_CARRIED = ("thinking_blocks", "reasoning_content", "provider_specific_fields")


def read_reply(raw: Mapping[str, Any]) -> ProviderReply:
    """The first choice of `raw`. A field that is absent or of the wrong type reads as not given."""
    choice = _object(next(iter(_array(raw.get("choices"))), None))
    message = _object(choice.get("message"))
    extras = _object(message.get("provider_specific_fields"))
    calls = [call for call in _array(message.get("tool_calls")) if isinstance(call, dict)]
    text = _text(message.get("content"))
    finish = _FINISHES.get(str(choice.get("finish_reason")), "tool_calls" if calls else "stop")
    native = _object(choice.get("provider_specific_fields")).get("native_finish_reason")
    if str(native or choice.get("finish_reason")).lower() in _INTERRUPTIONS:
        finish = "interrupted"
    turn: dict[str, Any] = {"role": "assistant", "content": text}
    if calls:
        turn["content"] = text or None
        turn["tool_calls"] = [{key: it for key, it in call.items() if key != "index"} for call in calls]
        turn |= {key: message[key] for key in _CARRIED if _has_value(message.get(key))}
        # OpenAI is told to store nothing, so it cannot take back reasoning by its id alone.
        if items := [
            it for it in _array(message.get("reasoning_items")) if _object(it).get("encrypted_content")
        ]:
            turn["reasoning_items"] = items
    usage = _object(raw.get("usage"))
    version = raw.get("model")
    return ProviderReply(
        text=text,
        finish=finish,
        refused=finish == "content_filter" or bool(message.get("refusal") or extras.get("refusal")),
        tool_calls=tuple(map(_tool_call, calls)),
        usage=_usage(usage),
        reported_cost_usd=_reported_cost(usage),
        model_version=version if isinstance(version, str) and version else None,
        message=turn,
    )


def _object(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _array(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _has_value(value: object) -> bool:
    return any(value.values()) if isinstance(value, dict) else bool(value)


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = (_object(part).get("text") for part in _array(content))
    return "".join(part for part in parts if isinstance(part, str))


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    function = _object(call.get("function"))
    arguments = function.get("arguments") or "{}"
    return ToolCall(
        id=str(call.get("id") or ""),
        name=str(function.get("name") or ""),
        arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
    )


def _amount(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < math.inf else 0


def _usage(usage: Mapping[str, Any]) -> Usage | None:
    def count(source: Mapping[str, Any], *names: str) -> int:
        return int(max(_amount(source.get(name)) for name in names))

    prompt, completion = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    if not (prompt or completion):
        return None
    details = _object(usage.get("prompt_tokens_details"))
    reasoning = count(_object(usage.get("completion_tokens_details")), "reasoning_tokens")
    if reasoning and count(usage, "total_tokens") == prompt + completion + reasoning:
        completion += reasoning  # Some servers, such as xAI's, count reasoning apart from the completion.
    return Usage(
        input_tokens=prompt,
        output_tokens=completion,
        cached_tokens=count(details, "cached_tokens") or count(usage, "prompt_cache_hit_tokens"),
        cache_write_tokens=count(details, "cache_write_tokens", "cache_creation_tokens"),
        reasoning_tokens=reasoning,
    )


def _reported_cost(usage: Mapping[str, Any]) -> float | None:
    """OpenRouter's charge. With the user's own upstream key, `cost` is only OpenRouter's fee."""
    upstream = (
        _object(usage.get("cost_details")).get("upstream_inference_cost") if usage.get("is_byok") else 0
    )
    return _amount(usage.get("cost")) + _amount(upstream) or None
