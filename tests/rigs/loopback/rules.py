"""What each provider is documented or reported to refuse, in its own words. The path says which it is."""

from tests.rigs.loopback.answers import Fault


def broken_rule(seen):
    """The `Fault` for a request that its provider would refuse, or None."""
    body, provider = seen.body, seen.path.split("/")[1]
    mode = (body.get("response_format") or {}).get("type")
    json_with_tools = mode in ("json_object", "json_schema") and body.get("tools")
    if "stream_options" in body and not seen.streamed:
        return _refused("The 'stream_options' parameter is only allowed when 'stream' is enabled.")
    if provider == "together" and seen.model == "Qwen/Qwen3.8-Flash" and not seen.streamed:
        return _refused("This model only supports streaming", code="streaming_required")
    if provider == "fireworks" and (seen.max_tokens or 0) > 4096 and not seen.streamed:
        return _refused("Requests with max_tokens > 4096 must have stream=true", param="max_tokens")
    if provider == "deepseek" and mode == "json_schema":
        return _refused("response_format: response_format.type `json_schema` is unavailable now")
    if provider == "deepseek" and mode == "json_object" and "json" not in seen.prompt.lower():
        return _refused("Prompt must contain the word 'json' in some form to use 'response_format'.")
    if provider == "groq" and json_with_tools:
        return _refused("json mode cannot be combined with tool/function calling", param="response_format")
    if provider == "groq" and mode and seen.streamed:
        return _refused("`response_format` does not support streaming")
    if provider == "mistral" and json_with_tools:
        return _refused("Cannot use json response type with tools")
    if provider == "mistral" and "stream_options" in body:
        detail = {"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}
        return Fault("bad_request", status=422, body={"detail": [detail]})
    if seen.api == "cohere" and json_with_tools:
        return _refused("response_format is not supported in combination with tools")
    if provider == "openrouter" and any(_lost_its_reasoning(message) for message in body["messages"]):
        raw = '{"error": {"code": 400, "message": "Function call is missing a thought_signature."}}'
        return _refused("Provider returned error", code=400, metadata={"raw": raw})
    return None


def _lost_its_reasoning(message):
    return (
        message.get("tool_calls") and message.get("reasoning_content") and "reasoning_details" not in message
    )


def _refused(message, **fields):
    error = {"message": message, "type": "invalid_request_error", **fields}
    return Fault("bad_request", status=400, body={"error": error})
