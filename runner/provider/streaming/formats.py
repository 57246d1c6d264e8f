"""Join a stream's events into one reply, in each provider's own format. None means that it never ended."""

import json
from typing import Any

Event = dict[str, Any]

# The fields that come in pieces. Any other is given whole, perhaps again and again.
_TEXTS = frozenset({
    "arguments", "content", "data", "partial_json", "reasoning", "reasoning_content", "refusal", "summary",
    "text", "thinking",
})  # fmt: skip


def chat(events: list[Event]) -> Event | None:
    """OpenAI's chat completions. The usage is in the last chunk, which may have no choices."""
    reply: Event = {}
    choice: Event = {}
    message: Event = {"role": "assistant", "content": None}
    for event in events:
        reply |= _given(event)
        for part in event.get("choices") or ():
            _add(message, part.get("delta") or {})
            logprobs = {"logprobs": part["logprobs"]} if isinstance(part.get("logprobs"), dict) else {}
            choice |= _given(part, but=("delta", "logprobs", "text"))
            _add(choice, logprobs)
    if not choice.get("finish_reason"):
        return None
    for call in message.get("tool_calls", ()):
        call.pop("index", None)
        call.setdefault("type", "function")
        call["function"].setdefault("arguments", "")
    return reply | {"object": "chat.completion", "choices": [choice | {"index": 0, "message": message}]}


def responses(events: list[Event]) -> Event | None:
    """OpenAI's Responses API, whose last event holds the whole response."""
    ends = ("response.completed", "response.incomplete", "response.failed")
    return next((event["response"] for event in events if event.get("type") in ends), None)


def anthropic(events: list[Event]) -> Event | None:
    reply: Event = {}
    blocks: dict[int, Event] = {}
    for event in events:
        match event["type"]:
            case "message_start":
                reply = event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                _add(blocks[event["index"]], _given(event["delta"], but=("type",)))
            case "message_delta":  # Its counts are totals.
                reply |= event["delta"] | {"usage": reply["usage"] | _given(event["usage"])}
    if not reply.get("stop_reason"):
        return None
    content = []
    for block in blocks.values():
        try:
            if arguments := block.pop("partial_json", None):
                block["input"] = json.loads(arguments)
        except ValueError:
            continue  # The output cap ended the reply inside a tool call.
        content.append(block)
    return reply | {"content": content}


def gemini(events: list[Event]) -> Event | None:
    reply: Event = {}
    candidate: Event = {}
    parts: list[Event] = []
    for event in events:
        reply |= _given(event)
        for piece in event.get("candidates") or ():
            candidate |= _given(piece)
            for part in (piece.get("content") or {}).get("parts") or ():
                last = parts[-1] if parts else {}
                if "text" in part and "text" in last and part.get("thought") == last.get("thought"):
                    _add(last, part)
                else:
                    parts.append(part)
    if candidate.get("finishReason"):
        return reply | {"candidates": [candidate | {"content": {"role": "model", "parts": parts}}]}
    return reply if reply.get("promptFeedback", {}).get("blockReason") else None


def ollama(events: list[Event]) -> Event | None:
    message: Event = {"role": "assistant", "content": ""}
    for event in events:
        _add(message, event.get("message") or {})
    return events[-1] | {"message": message} if events[-1].get("done") else None


def _given(fields: Event, but: tuple[str, ...] = ()) -> Event:
    return {name: value for name, value in fields.items() if value not in (None, "") and name not in but}


def _add(whole: Event, piece: Event) -> None:
    for name, value in _given(piece).items():
        before = whole.get(name)
        if name == "content" and before and type(value) is not type(before):  # Mistral's thinking is a list.
            whole[name] = _as_parts(before) + _as_parts(value)
        elif isinstance(value, list):
            whole[name] = before or []
            for entry in value:
                _add_entry(whole[name], entry)
        elif isinstance(value, dict) and isinstance(before, dict):
            _add(before, value)
        else:
            whole[name] = before + value if name in _TEXTS and before else value


def _as_parts(content: str | list[Event]) -> list[Event]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _add_entry(entries: list[Any], entry: Any) -> None:
    """A piece of a tool call or of reasoning goes on with the last entry that nothing tells from it."""
    if isinstance(entry, dict) and "index" in entry:
        marks = _given({name: entry.get(name) for name in ("index", "id", "type")})
        for earlier in reversed(entries):
            if all(earlier.get(name) in (value, None) for name, value in marks.items()):
                _add(earlier, entry)
                return
    entries.append(entry)
