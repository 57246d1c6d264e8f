"""Cut a reply into the events of each provider's stream."""

import json


def write_stream(seen, body, error=None):
    """The stream's events, as bytes. An `error` body takes the place of the second half."""
    if "input" in seen.body:
        events = _responses(body)
    else:
        events = {"anthropic": _anthropic, "gemini": _gemini, "ollama": _ollama}.get(seen.api, _chat)(
            seen, body
        )
    events = list(events)
    if error:
        events[max(1, len(events) // 2) :] = [error]
    if seen.api == "ollama":
        return [json.dumps(event).encode() + b"\n" for event in events]
    lines = [": keep-alive\n\n"]
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        lines.append(f"{name}data: {json.dumps(event)}\n\n")
    if "choices" in body and not error:
        lines.append("data: [DONE]\n\n")
    return [line.replace("\n", "\r\n" if seen.api == "gemini" else "\n").encode() for line in lines]


def _pieces(text):
    text = text or ""
    size = max(3, len(text) // 20)
    return [text[start : start + size] for start in range(0, len(text), size)]


def _chat(seen, body):
    head = {name: it for name, it in body.items() if name not in ("choices", "usage")}
    head |= {"object": "chat.completion.chunk", "usage": None}

    def chunk(finish=None, **delta):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    for choice in body["choices"]:
        message = choice["message"]
        yield chunk(role="assistant", content="")
        for name in ("reasoning", "content", "refusal"):
            yield from (chunk(**{name: piece}) for piece in _pieces(message.get(name)))
        for detail in message.get("reasoning_details", ()):
            unsigned = {name: it for name, it in detail.items() if name != "signature"}
            yield from (chunk(reasoning_details=[unsigned | {"text": it}]) for it in _pieces(detail["text"]))
            yield chunk(reasoning_details=[detail | {"text": ""}])
        for index, call in enumerate(message.get("tool_calls", ())):
            yield chunk(
                tool_calls=[call | {"index": index, "function": call["function"] | {"arguments": ""}}]
            )
            for piece in _pieces(call["function"]["arguments"]):
                yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        yield chunk(choice["finish_reason"])
    asked = seen.body.get("stream_options", {}).get("include_usage") or seen.path.startswith("/mistral/")
    if asked and "usage" in body:
        yield head | {"choices": [], "usage": body["usage"]}


def _responses(body):
    yield {"type": "response.created", "response": body | {"status": "in_progress", "output": []}}
    for part in (part for item in body["output"] for part in item.get("content", ())):
        yield from ({"type": "response.output_text.delta", "delta": it} for it in _pieces(part.get("text")))
    yield {"type": f"response.{body['status']}", "response": body}


def _anthropic(seen, body):
    usage = body["usage"]
    early = {name: it for name, it in usage.items() if "input" in name} | {"output_tokens": 1}
    yield {"type": "message_start", "message": body | {"content": [], "stop_reason": None, "usage": early}}
    for index, block in enumerate(body["content"]):
        if block["type"] == "text":
            start, deltas = {"text": ""}, [("text_delta", "text", it) for it in _pieces(block["text"])]
        elif block["type"] == "thinking":
            start, deltas = {"signature": ""}, [("signature_delta", "signature", block["signature"])]
        else:
            pieces = ["", *_pieces(json.dumps(block["input"]))]
            start, deltas = {"input": {}}, [("input_json_delta", "partial_json", it) for it in pieces]
        yield {"type": "content_block_start", "index": index, "content_block": block | start}
        yield {"type": "ping"}
        for kind, name, piece in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, name: piece}}
        yield {"type": "content_block_stop", "index": index}
    late = {name: it for name, it in usage.items() if "output" in name}
    yield {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": late}
    yield {"type": "message_stop"}


def _gemini(seen, body):
    early = body | {"usageMetadata": {"promptTokenCount": seen.input_tokens}}
    if not body.get("candidates"):
        yield body
        return
    [candidate] = body["candidates"]
    for part in candidate["content"]["parts"]:
        for piece in [{"text": it} for it in _pieces(part["text"])] if "text" in part else [part]:
            yield early | {"candidates": [{"content": {"role": "model", "parts": [piece]}, "index": 0}]}
    yield body | {"candidates": [candidate | {"content": {"role": "model"}}]}


def _ollama(seen, body):
    message, blank = body["message"], {"role": "assistant", "content": ""}
    pieces = [{"content": it} for it in _pieces(message.get("content"))]
    pieces += [{"tool_calls": [call]} for call in message.get("tool_calls", ())]
    yield from ({"model": body["model"], "message": blank | piece, "done": False} for piece in pieces)
    yield body | {"message": blank}
