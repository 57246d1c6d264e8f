"""Turn a provider's own reply into a chat completion, where litellm does not: batch results above all."""

import json
import re
import uuid
from collections.abc import Mapping
from typing import Any

_ANTHROPIC_FINISHES = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}
# The reasons that litellm calls a filter in a live reply.
_GEMINI_FILTERS = (
    "SAFETY", "RECITATION", "LANGUAGE", "OTHER", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION",
)  # fmt: skip
_GEMINI_FINISHES = {"MAX_TOKENS": "length", "CONTINUATION": "length"} | dict.fromkeys(
    _GEMINI_FILTERS, "content_filter"
)
_CAP_SPENT = re.compile("Could not finish the message because max_tokens|max completion tokens reached")
_JSON_TOOL = "json_tool_call"  # How litellm asks a Claude that has no structured output for JSON.


def from_anthropic(reply: Mapping[str, Any]) -> dict[str, Any]:
    """A chat completion from a message of Anthropic's."""
    text, calls, thinking = "", [], []
    for block in reply.get("content") or ():
        if block["type"] == "text":
            text += block["text"]
        elif block["type"] == "tool_use" and block["name"] == _JSON_TOOL:
            text += json.dumps(block["input"])
        elif block["type"] == "tool_use":
            calls.append(_call(block["id"], block["name"], json.dumps(block["input"])))
        elif block["type"] in ("thinking", "redacted_thinking"):
            thinking.append(block)
    usage = reply.get("usage") or {}
    read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    return _completion(
        reply,
        {"content": text, "tool_calls": calls, "thinking_blocks": thinking},
        _ANTHROPIC_FINISHES.get(reply.get("stop_reason") or ""),
        {
            "prompt_tokens": usage.get("input_tokens", 0) + read + written,
            "completion_tokens": usage.get("output_tokens", 0),
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            "completion_tokens_details": {
                "reasoning_tokens": (usage.get("output_tokens_details") or {}).get("thinking_tokens", 0)
            },
        },
    )


def from_gemini(reply: Mapping[str, Any]) -> dict[str, Any]:
    """A chat completion from a GenerateContentResponse."""
    candidate = (reply.get("candidates") or [{}])[0]
    is_blocked = (reply.get("promptFeedback") or {}).get("blockReason")
    finish = "content_filter" if is_blocked else _GEMINI_FINISHES.get(candidate.get("finishReason", ""))
    text, calls = "", []
    for part in (candidate.get("content") or {}).get("parts") or ():
        if called := part.get("functionCall"):
            call_id = called.get("id") or f"call_{uuid.uuid4().hex[:28]}"
            calls.append(_call(call_id, called["name"], json.dumps(called.get("args") or {})))
            if signature := part.get("thoughtSignature"):  # The next turn is refused without it.
                calls[-1]["provider_specific_fields"] = {"thought_signature": signature}
        elif not part.get("thought"):
            text += part.get("text", "")
    usage = reply.get("usageMetadata") or {}
    thoughts = usage.get("thoughtsTokenCount", 0)
    return _completion(
        {"id": reply.get("responseId"), "model": reply.get("modelVersion")},
        {"content": text, "tool_calls": calls},
        finish,
        {
            "prompt_tokens": usage.get("promptTokenCount", 0),
            "completion_tokens": usage.get("candidatesTokenCount", 0) + thoughts,
            "prompt_tokens_details": {"cached_tokens": usage.get("cachedContentTokenCount", 0)},
            "completion_tokens_details": {"reasoning_tokens": thoughts},
        },
    )


def from_responses(reply: Mapping[str, Any]) -> dict[str, Any]:
    """A chat completion from a response of OpenAI's Responses API."""
    items = reply.get("output") or []
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    usage = reply.get("usage") or {}
    reason = (reply.get("incomplete_details") or {}).get("reason")
    return _completion(
        reply,
        {
            "content": "".join(part.get("text", "") for part in parts),
            "refusal": "".join(part.get("refusal", "") for part in parts),
            "tool_calls": [
                _call(item["call_id"], item["name"], item["arguments"])
                for item in items
                if item["type"] == "function_call"
            ],
            "reasoning_items": [item for item in items if item.get("encrypted_content")],
        },
        "length" if reason == "max_output_tokens" else reason,
        {
            "prompt_tokens": usage.get("input_tokens", 0),
            "completion_tokens": usage.get("output_tokens", 0),
            "prompt_tokens_details": usage.get("input_tokens_details"),
            "completion_tokens_details": usage.get("output_tokens_details"),
        },
    )


def from_failed_generation(body: Any) -> dict[str, Any]:
    """A chat completion from an error about the model's own output, which says nothing of its usage.

    Groq answers 400 to a tool call or JSON that it cannot accept, and OpenAI to a cap spent on reasoning.
    Other providers return such output as a reply, to be read, reprompted and scored.
    """
    error = body.get("error", body) if isinstance(body, dict) else body
    error = error if isinstance(error, dict) else {"message": error}
    written = str(error.get("failed_generation") or "")
    spent = _CAP_SPENT.search(f"{error.get('message')} {error.get('metadata')} {written[:100]}")
    text = written if error.get("code") == "json_validate_failed" and not spent else ""
    return _completion({}, {"content": text, "tool_calls": []}, "length" if spent else "stop", {})


def _call(id: str, name: str, arguments: str) -> dict[str, Any]:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _completion(
    reply: Mapping[str, Any], message: Mapping[str, Any], finish: str | None, usage: Mapping[str, Any]
) -> dict[str, Any]:
    choice = {
        "index": 0,
        "finish_reason": finish or ("tool_calls" if message["tool_calls"] else "stop"),
        "message": {"role": "assistant", **{name: value for name, value in message.items() if value}},
    }
    return {
        "id": reply.get("id"),
        "object": "chat.completion",
        "model": reply.get("model"),
        "choices": [choice],
        "usage": usage,
    }
