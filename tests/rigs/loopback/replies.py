"""Write a successful reply in each provider's format."""

import json


def write_reply(seen, answer, *, empty=False):
    """The response body. `empty` leaves out the choices, as a failing gateway does."""
    calls = [
        (
            f"call_{seen.number}_{index}",
            name,
            arguments if isinstance(arguments, str) else json.dumps(arguments),
        )
        for index, (name, arguments) in enumerate(answer.tool_calls)
    ]
    write = _responses if "input" in seen.body else _WRITERS[seen.api]
    body, content_field, usage_field = write(seen, answer, calls)
    if empty:
        body[content_field] = type(body[content_field])()
        if seen.api == "anthropic":
            body["stop_reason"] = None
    if not answer.usage:
        del body[usage_field]
    return body


def _finish(answer, calls, *, stop, length, blocked, tools):
    if answer.finish == "content_filter" or answer.refusal:
        return blocked
    return length if answer.finish == "length" else tools if calls else stop


def _functions(calls):
    return [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id, name, arguments in calls
    ]


def _openai(seen, answer, calls):
    message = {"role": "assistant", "content": answer.text or None, "refusal": answer.refusal}
    if calls:
        message["tool_calls"] = _functions(calls)
    if answer.reasoning_tokens and seen.path.startswith("/openrouter/"):
        detail = {"type": "reasoning.text", "text": "Let me think.", "signature": "c2ln", "index": 0}
        message |= {"reasoning": detail["text"], "reasoning_details": [detail]}
    finish = "tool_calls" if calls and answer.finish == "stop" else answer.finish
    usage = {
        "prompt_tokens": seen.input_tokens,
        "completion_tokens": seen.output_tokens,
        "total_tokens": seen.input_tokens + seen.output_tokens,
        "prompt_tokens_details": {
            "cached_tokens": seen.cached_tokens,
            "cache_write_tokens": seen.cache_write_tokens,
        },
        "completion_tokens_details": {"reasoning_tokens": answer.reasoning_tokens},
    }
    if answer.cost_usd is not None:
        usage["cost"] = answer.cost_usd
    body = {
        "id": f"chatcmpl-{seen.number}",
        "object": "chat.completion",
        "created": 1_790_000_000,
        "model": seen.model,
        "service_tier": "default",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage,
    }
    return body, "choices", "usage"


def _responses(seen, answer, calls):
    output = []
    if answer.reasoning_tokens:
        output.append(
            {"type": "reasoning", "id": f"rs_{seen.number}", "summary": [], "encrypted_content": "c2ln"}
        )
    if answer.text or answer.refusal:
        text = {"type": "output_text", "text": answer.text, "annotations": []}
        part = {"type": "refusal", "refusal": answer.refusal} if answer.refusal else text
        output.append(
            {
                "type": "message",
                "id": f"msg_{seen.number}",
                "role": "assistant",
                "status": "completed",
                "content": [part],
            }
        )
    output += [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": arguments}
        for id, name, arguments in calls
    ]
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(answer.finish)
    body = {
        "id": f"resp_{seen.number}",
        "object": "response",
        "created_at": 1_790_000_000,
        "model": seen.model,
        "status": "incomplete" if reason else "completed",
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": {
            "input_tokens": seen.input_tokens,
            "output_tokens": seen.output_tokens,
            "total_tokens": seen.input_tokens + seen.output_tokens,
            "input_tokens_details": {
                "cached_tokens": seen.cached_tokens,
                "cache_write_tokens": seen.cache_write_tokens,
            },
            "output_tokens_details": {"reasoning_tokens": answer.reasoning_tokens},
        },
    }
    return body, "output", "usage"


def _anthropic(seen, answer, calls):
    content = [{"type": "thinking", "thinking": "", "signature": "c2ln"}] if answer.reasoning_tokens else []
    content += [{"type": "text", "text": answer.text}] if answer.text else []
    content += [
        {"type": "tool_use", "id": id, "name": name, "input": json.loads(it)} for id, name, it in calls
    ]
    body = {
        "id": f"msg_{seen.number}",
        "type": "message",
        "role": "assistant",
        "model": seen.model,
        "content": content,
        "stop_reason": _finish(
            answer, calls, stop="end_turn", length="max_tokens", blocked="refusal", tools="tool_use"
        ),
        "stop_sequence": None,
        "usage": {
            "input_tokens": seen.input_tokens - seen.cached_tokens - seen.cache_write_tokens,
            "cache_read_input_tokens": seen.cached_tokens,
            "cache_creation_input_tokens": seen.cache_write_tokens,
            "output_tokens": seen.output_tokens,
            "output_tokens_details": {"thinking_tokens": answer.reasoning_tokens},
        },
    }
    return body, "content", "usage"


def _gemini(seen, answer, calls):
    parts = [{"text": answer.text}] if answer.text else []
    parts += [
        {"functionCall": {"name": name, "args": json.loads(it)}, "thoughtSignature": "c2ln"}
        for _, name, it in calls
    ]
    finish = _finish(answer, calls, stop="STOP", length="MAX_TOKENS", blocked="SAFETY", tools="STOP")
    body = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish, "index": 0}],
        "modelVersion": seen.model,
        "usageMetadata": {
            "promptTokenCount": seen.input_tokens,
            "cachedContentTokenCount": seen.cached_tokens,
            "candidatesTokenCount": seen.output_tokens - answer.reasoning_tokens,
            "thoughtsTokenCount": answer.reasoning_tokens,
            "totalTokenCount": seen.input_tokens + seen.output_tokens,
        },
    }
    if answer.refusal:
        del body["candidates"]
        body["promptFeedback"] = {"blockReason": "PROHIBITED_CONTENT"}
    return body, "candidates", "usageMetadata"


def _ollama(seen, answer, calls):
    message = {"role": "assistant", "content": answer.text}
    if calls:
        message["tool_calls"] = [
            {"function": {"name": name, "arguments": json.loads(it)}} for _, name, it in calls
        ]
    body = {
        "model": seen.model,
        "message": message,
        "done": True,
        "done_reason": "length" if answer.finish == "length" else "stop",
        "prompt_eval_count": seen.input_tokens,
        "eval_count": seen.output_tokens,
    }
    return body, "message", "eval_count"


def _cohere(seen, answer, calls):
    tokens = {"input_tokens": seen.input_tokens, "output_tokens": seen.output_tokens}
    message = {"role": "assistant", "content": [{"type": "text", "text": answer.text}]}
    body = {
        "id": str(seen.number),
        "finish_reason": _finish(
            answer, calls, stop="COMPLETE", length="MAX_TOKENS", blocked="ERROR", tools="TOOL_CALL"
        ),
        "message": message | ({"tool_calls": _functions(calls)} if calls else {}),
        "usage": {"billed_units": tokens, "tokens": tokens},
    }
    return body, "message", "usage"


def _bedrock(seen, answer, calls):
    content = [{"text": answer.text}] if answer.text else []
    content += [
        {"toolUse": {"toolUseId": id, "name": name, "input": json.loads(it)}} for id, name, it in calls
    ]
    body = {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": _finish(
            answer, calls, stop="end_turn", length="max_tokens", blocked="content_filtered", tools="tool_use"
        ),
        "usage": {
            "inputTokens": seen.input_tokens - seen.cached_tokens - seen.cache_write_tokens,
            "cacheReadInputTokens": seen.cached_tokens,
            "cacheWriteInputTokens": seen.cache_write_tokens,
            "outputTokens": seen.output_tokens,
            "totalTokens": seen.input_tokens + seen.output_tokens,
        },
    }
    return body, "output", "usage"


_WRITERS = {
    "openai": _openai,
    "azure": _openai,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
    "cohere": _cohere,
    "bedrock": _bedrock,
}
