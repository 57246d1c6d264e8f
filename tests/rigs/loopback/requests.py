"""Read a chat request in any provider's format."""

import json
import re
from urllib.parse import unquote

from tests.rigs.loopback.answers import Seen

_ROUTES = (
    ("azure", re.compile(r"/openai/(?:deployments/(?P<model>[^/]+)|v1)/chat/completions$")),
    ("openai", re.compile(r"/chat/completions$")),
    ("azure", re.compile(r"/openai/(?:v1/)?responses$")),
    ("openai", re.compile(r"/responses$")),
    ("anthropic", re.compile(r"/v1/messages$")),
    ("gemini", re.compile(r"/models/(?P<model>[^/:]+):(?:generate|streamGenerate)Content$")),
    ("ollama", re.compile(r"/api/chat$")),
    ("cohere", re.compile(r"/v2/chat$")),
    ("bedrock", re.compile(r"/model/(?P<model>.+)/converse$")),
)


def route(path):
    """The API that `path` belongs to and the model that it names, or None."""
    for api, pattern in _ROUTES:
        if found := pattern.search(path):
            return api, unquote(found.groupdict().get("model") or "")
    return None


def key_of(headers):
    for name in ("api-key", "x-api-key", "x-goog-api-key", "authorization"):
        if name in headers:
            return headers[name].removeprefix("Bearer ")
    return None


def read_request(api, model, body):
    if "input" in body:
        return Seen(api, body["model"], _from_responses(body), body, max_tokens=body.get("max_output_tokens"))
    if api == "gemini":
        system = body.get("system_instruction") or body.get("systemInstruction")
        turns = [{"role": "system", **system}] if system else []
        turns = [(turn.get("role", "user"), turn["parts"]) for turn in turns + body["contents"]]
    else:
        turns = [("system", body["system"])] if body.get("system") else []
        turns += [(turn["role"], turn.get("content")) for turn in body["messages"]]
    messages, marked = [], None
    for role, content in turns:
        message = {"role": "assistant" if role == "model" else role, "content": ""}
        results = []
        for block in [{"text": content}] if isinstance(content, str) else content or ():
            _add_block(block, message, results)
            if "cache_control" in block or "cachePoint" in block:
                marked = "\n".join(it["content"] for it in [*messages, message])
        messages += results
        if not results or message["content"]:
            messages.append(message)
    if api not in ("anthropic", "gemini", "bedrock"):
        for message, given in zip(messages, body["messages"], strict=True):
            message.update({key: given[key] for key in ("tool_calls", "tool_call_id") if key in given})
    settings = body.get("generationConfig") or body.get("options") or body.get("inferenceConfig") or body
    names = ("max_completion_tokens", "max_tokens", "max_output_tokens", "maxOutputTokens", "num_predict")
    cap = next((settings[name] for name in (*names, "maxTokens") if name in settings), None)
    return Seen(api, model or body["model"], messages, body, max_tokens=cap, marked_prefix=marked)


def _from_responses(body):
    messages = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    for item in body["input"]:
        content = item.get("content") or item.get("output") or ""
        text = content if isinstance(content, str) else "".join(part["text"] for part in content)
        if item.get("type") == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": ""})
            function = {"name": item["name"], "arguments": item["arguments"]}
            messages[-1].setdefault("tool_calls", []).append(
                {"id": item["call_id"], "type": "function", "function": function}
            )
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": text})
        elif "role" in item:
            messages.append({"role": item["role"], "content": text})
    return messages


def _add_block(block, message, results):
    call = block.get("function_call") or block.get("functionCall")
    result = block.get("function_response") or block.get("functionResponse")
    if "text" in block:
        message["content"] += block["text"]
    elif call or block.get("type") == "tool_use":
        call = call or block
        function = {"name": call["name"], "arguments": json.dumps(call.get("input", call.get("args")))}
        message.setdefault("tool_calls", []).append(
            {"id": call.get("id", ""), "type": "function", "function": function}
        )
    elif result:
        response = result["response"]
        text = response["content"] if isinstance(response.get("content"), str) else json.dumps(response)
        results.append({"role": "tool", "tool_call_id": result.get("id", ""), "content": text})
    elif block.get("type") == "tool_result":
        content = block["content"]
        text = content if isinstance(content, str) else "".join(part["text"] for part in content)
        results.append({"role": "tool", "tool_call_id": block["tool_use_id"], "content": text})
