"""Turn a request into litellm's arguments."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from runner.errors import InputError
from runner.provider.call import Message
from runner.provider.model import AD_TOKEN, EMBEDDED, Model
from runner.provider.redaction import cleaned
from runner.text import suggestion

# Given when no key is set, or litellm would fall back on another provider's key.
NO_KEY = "no-key"
_PARAMETERS = (
    "extra_body", "frequency_penalty", "logit_bias", "logprobs", "max_tokens", "parallel_tool_calls",
    "presence_penalty", "reasoning_effort", "response_format", "seed", "stop", "temperature", "thinking",
    "tool_choice", "tools", "top_k", "top_logprobs", "top_p", "verbosity",
)  # fmt: skip
_EMBEDDED_PARAMETERS = ("max_tokens", "seed", "temperature", "top_p")
RESERVED_PARAMETERS = frozenset({
    "api_base", "api_key", "best_of", "extra_headers", "max_completion_tokens", "max_output_tokens",
    "max_tokens", "messages", "model", "n", "options", "response_format", "stream", "stream_options",
    "tool_choice", "tools",
})  # fmt: skip
"""What a user may not set, as a parameter or inside `extra_body`. These have options of their own, carry
secrets, or would break the reading or the pricing of a reply. Ollama's `options` holds its output cap."""


def check_names(model: Model, parameters: Mapping[str, Any]) -> None:
    """Refuse a parameter that litellm would take as its own setting, or pass on unchecked."""
    for name in parameters:
        if name not in _PARAMETERS:
            raise InputError(
                f"Unknown parameter {name!r}.{suggestion(name, _PARAMETERS)} "
                "A server's own parameters go inside extra_body."
            )
        if model.provider.litellm_prefix == EMBEDDED and name not in _EMBEDDED_PARAMETERS:
            raise InputError(f"{model.id} does not support the parameter {name}.")
    extra = parameters.get("extra_body", {})
    if not isinstance(extra, Mapping):
        raise InputError('extra_body must be a JSON object, such as {"min_p": 0.1}.')
    if reserved := RESERVED_PARAMETERS.intersection(extra):
        raise InputError(f"extra_body cannot set {min(reserved)}.")


def check_key(model: Model) -> None:
    """Refuse a key that could not even be sent."""
    key = model.key or model.ad_token or NO_KEY
    if model.provider.litellm_prefix != "vertex_ai":
        if not (key.isascii() and key.isprintable()):
            raise InputError(
                f"{model.key_variable} holds a line break or a character that no key has. Copy it again."
            )
    elif model.key and not (key.startswith("{") or os.path.isfile(key)):  # noqa: PTH113  (It takes any text.)
        raise InputError(f"{model.key_variable} must be the path of a credentials file, or its JSON.")


def is_implied(model: Model, parameters: Mapping[str, Any], name: str) -> bool:
    """Whether a parameter may rightly leave no trace in the request."""
    value, route = parameters[name], model.provider.litellm_prefix
    if name in ("tools", "tool_choice") and parameters.get("tool_choice") == "none":
        return route in ("bedrock", "ollama_chat")  # `call_arguments` has its own way for these.
    if name == "response_format" and "tools" in parameters and not model.json_with_tools:
        return True
    return value in (None, {}, []) or (name, value) == ("tool_choice", "auto")


def call_arguments(
    model: Model, messages: Sequence[Message], parameters: Mapping[str, Any], cache_prefix: str | None = None
) -> dict[str, Any]:
    """The arguments of `litellm.acompletion`. They are copies, as litellm changes some in place."""
    route = model.provider.litellm_prefix
    arguments: dict[str, Any] = {
        **cleaned(parameters),
        **model.options,
        "model": model.litellm_id,
        "messages": cleaned(messages),
        "api_base": model.endpoint,
        "api_key": model.key or NO_KEY,
        "max_retries": 0,
    }
    arguments.pop(AD_TOKEN, None)  # We send it. Without a key, litellm would look for more credentials.
    if "tools" in arguments and not model.json_with_tools:
        arguments.pop("response_format", None)  # The prompt still asks for JSON.
    if "response_format" in arguments and model.json_mode == "object":
        arguments["response_format"] = {"type": "json_object"}
    if cache_prefix and model.explicit_cache:
        _mark(arguments["messages"], cleaned(cache_prefix))
    if route == "azure" or (route == "openai" and model.endpoint is None):
        # Reasoning models refuse the older name, and litellm cannot tell one by a deployment's name.
        if "max_tokens" in arguments:
            arguments["max_completion_tokens"] = arguments.pop("max_tokens")
        if route == "openai" or (model.reasons and "tools" in arguments):
            arguments["store"] = False  # The Responses API keeps every prompt unless told not to.
    elif route == "bedrock":
        if not model.key:
            del arguments["api_key"]  # It would be sent as a bearer token, in place of a signature.
        if arguments.get("tool_choice") == "none":
            del arguments[
                "tool_choice"
            ]  # Bedrock cannot forbid a call, nor take a history without the tools.
    elif route == "vertex_ai":
        arguments["vertex_credentials"] = arguments.pop("api_key")
        arguments.setdefault("vertex_location", "global")
    elif route == "openrouter":
        for message in arguments["messages"]:  # litellm nests the signed reasoning, where it is not read.
            if details := message.pop("provider_specific_fields", {}).get("reasoning_details"):
                message["reasoning_details"] = details
    elif route == "ollama_chat":
        # By default Ollama drops the part of a prompt that does not fit, and answers all the same.
        arguments["num_ctx"] = model.window
        arguments["extra_body"] = {"truncate": False, "shift": False, **arguments.get("extra_body", {})}
        if arguments.get("tool_choice") == "none":  # Ollama has no such switch, but needs no tools either.
            arguments = {name: it for name, it in arguments.items() if name not in ("tool_choice", "tools")}
    return arguments


def _mark(messages: list[dict[str, Any]], prefix: str) -> None:
    message = next((it for it in reversed(messages) if it["role"] == "user"), messages[-1])
    text = message.get("content")
    # Anthropic refuses a block that is only white space.
    if isinstance(text, str) and text.startswith(prefix) and prefix.strip() and text[len(prefix) :].strip():
        message["content"] = [
            {"type": "text", "text": prefix, "cache_control": {"type": "ephemeral"}},
            {"type": "text", "text": text[len(prefix) :]},
        ]
