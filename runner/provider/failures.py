"""Sort a failed call by what to do next, from the provider's own status and words."""

import json
import re
from collections.abc import Iterator
from typing import Any

from runner.provider.call import CallError, Failure, Quota
from runner.provider.echoes import Echoes
from runner.provider.model import Model
from runner.provider.redaction import quotable

_PHRASES = {
    Failure.NO_CREDIT: (
        r"insufficient[_ ](quota|credit|balance|funds)|credit balance is too low|credits are depleted"
        r"|billing_(hard_limit|not_active|error)|budget_exceeded|budget (has been|limit) exceeded"
        r"|spend(ing)?[_ ](limit|cap\b)|reached your (specified (\w+ )?)?api usage limits"
        r"|used all available credits"
    ),
    Failure.RATE_LIMIT: r"in_flight_budget_exhausted|rate_limit_(exceeded|error)",
    Failure.FAILED_GENERATION: (
        r"tool_use_failed|json_validate_failed|output_parse_failed|tool choice is none, but model called"
        r"|could not finish the message because max_tokens"
    ),
    Failure.STREAMING: (
        r"streaming_required|only supports? stream|must have stream=true|verified to stream"
        r"|(not|n't) support stream|streaming is not (currently )?supported|stream_options"
        r"|[`'\"]stream[`'\"] (does not|is not)"
    ),
    Failure.DAILY_QUOTA: r"(requests?|tokens?)[ -]?per[ -]?day|models-per-day|api calls / month",
    Failure.ABOVE_QUOTA: r"request too large.{0,300}tokens per min",
    Failure.SERVER_FULL: r"context size has been exceeded",  # llama.cpp's slots share one cache.
    Failure.OVERFLOW: (
        r"context[_ ](length|window|size|limit)|(prompt|input) (is )?too long|input token count.{0,80}exceeds"
        r"|maximum (prompt|model|input) length|too many (input )?tokens"
    ),
    Failure.FILTERED: (
        r"content[_ ](policy|filter|management policy)|safety system|responsibleaipolicy|invalid_prompt"
        r"|response was blocked|prohibited_content|content exists risk|requires moderation"
        r"|data_inspection_failed|(bio|cyber)_policy|misalignment_policy_violation"
    ),
    Failure.BAD_KEY: (
        r"api[_ -]key[_ ](not valid|invalid|expired)|(incorrect|invalid)[_ ](x-)?api[_ -]key"
        r"|authentication_error|no_db_connection|no connected db"  # The last two are a LiteLLM proxy's.
    ),
    Failure.UNKNOWN_MODEL: (
        r"model_not_(found|available)|deploymentnotfound|model_decommissioned|(invalid|unknown)[_ ]model"
        r"|not a valid model|model identifier is invalid|model not exist|have access to (the )?model"
        r"|\bmodel\b\W+\S+ (does not exist|not found)"
    ),
    Failure.BAD_PARAMETER: (
        # Google calls every bad request an invalid argument, so those words name no parameter.
        r"(unsupported|unknown|unrecognized|invalid(?![_ ]argument))[_ ](request )?"
        r"(parameter|argument|field|value)"
        r"|extra inputs are not permitted|unknown name|unexpected (field|keyword)"
        r"|does not support (tools|thinking)"
        r"|max_(completion_|output_)?tokens|budget_tokens|top_[pk]|response_format|reasoning_effort|tool.choice"
        r"|[`'\"]temperature[`'\"]|temperature(:(?! *\d)| must| is not supported| may only)"
    ),
}
_PATTERNS = {failure: re.compile(phrases, re.IGNORECASE) for failure, phrases in _PHRASES.items()}
_REQUEST_FAULTS = (
    Failure.NO_CREDIT, Failure.OVERFLOW, Failure.FILTERED, Failure.BAD_KEY, Failure.STREAMING,
    Failure.UNKNOWN_MODEL, Failure.BAD_PARAMETER,
)  # fmt: skip
# What a router's upstream provider may say of its key or its quota is not about the user's.
_UPSTREAM_FAULTS = (Failure.OVERFLOW, Failure.FILTERED, Failure.FAILED_GENERATION, Failure.BAD_PARAMETER)
_BY_STATUS = {
    401: Failure.BAD_KEY,
    403: Failure.BAD_KEY,
    404: Failure.UNKNOWN_MODEL,
    405: Failure.UNKNOWN_MODEL,
    407: Failure.BAD_KEY,
    410: Failure.UNKNOWN_MODEL,
}
_PASSING_STATUSES = (408, 409, 424, 425, 498, 499)
_GATEWAY_STATUSES = (408, 499, 502, 504, 520, 524)  # The model behind may have answered, and charged.
_SENTENCES = {
    Failure.TRANSIENT: "The provider failed",
    Failure.RATE_LIMIT: "The rate limit was reached",
    Failure.SERVER_FULL: "The server's cache is full",
    Failure.ABOVE_QUOTA: "The request is larger than the token quota",
    Failure.OVERFLOW: "The prompt is too long",
    Failure.FILTERED: "The provider's content filter refused the prompt",
    Failure.REJECTED: "The provider rejected the request",
    Failure.FAILED_GENERATION: "The provider discarded the model's output",
    Failure.STREAMING: "The provider refused the choice of streaming",
    Failure.BAD_KEY: "The key was refused",
    Failure.NO_CREDIT: "The account has no credit left",
    Failure.UNKNOWN_MODEL: "No such model is served at this address",
    Failure.BAD_PARAMETER: "The provider refused a parameter",
    Failure.DAILY_QUOTA: "The day's quota is spent",
}
_MESSAGE_FIELDS = ("message", "Message", "msg", "error", "errors", "detail", "data")
_CODE_FIELDS = (
    "code", "type", "status", "param", "reason", "quotaId", "error_code", "details", "violations",
    "innererror", "metadata",
)  # fmt: skip
_WAIT = re.compile(r"(try again|retry) (in|after) \d", re.IGNORECASE)
_LONGEST_TEXT = 100_000
_NO_STATUS = 0  # That of an error inside a 200.


def parse_json(body: bytes | str) -> Any:
    """The JSON value in `body`, or None if there is none."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def sort_failure(status: int, text: str) -> Failure:
    """What an HTTP status and the provider's words and codes call for."""

    def first(*failures: Failure) -> Failure | None:
        return next((failure for failure in failures if _PATTERNS[failure].search(text)), None)

    # These read like an overflow, and are none. Proxies pass them on under any status.
    if passing := first(Failure.ABOVE_QUOTA, Failure.SERVER_FULL):
        return passing
    if first(Failure.FAILED_GENERATION):
        return Failure.FAILED_GENERATION
    if status == _NO_STATUS:
        kinds = (Failure.NO_CREDIT, Failure.OVERFLOW, Failure.FILTERED, Failure.RATE_LIMIT)
        return first(*kinds) or Failure.TRANSIENT
    if status == 402:  # OpenRouter holds money for the requests in flight, and frees it as they end.
        return Failure.RATE_LIMIT if "in_flight_budget_exhausted" in text else Failure.NO_CREDIT
    if status == 413:  # A gateway's limit on bytes says nothing of the model's window.
        return first(Failure.DAILY_QUOTA, Failure.OVERFLOW) or Failure.REJECTED
    if status == 429:
        return first(Failure.NO_CREDIT, Failure.DAILY_QUOTA) or Failure.RATE_LIMIT
    if status >= 500:
        # llama.cpp, Ollama and some gateways report an overflow as their own failure.
        return first(Failure.OVERFLOW) or Failure.TRANSIENT
    if status < 300 or status in _PASSING_STATUSES:
        return Failure.TRANSIENT
    if status < 400:
        return Failure.UNKNOWN_MODEL
    if status == 403:
        return first(Failure.NO_CREDIT, Failure.FILTERED, Failure.UNKNOWN_MODEL) or Failure.BAD_KEY
    return _BY_STATUS.get(status) or first(*_REQUEST_FAULTS) or Failure.REJECTED


def refusal(model: Model, status: int, body: Any, *, sent: object, quota: Quota | None = None) -> CallError:
    """The error for a response with this status and body, parsed or as text.

    The provider's words are quoted without any that occur in the messages `sent`. If those are not at
    hand (None), only its error code is quoted.
    """
    if isinstance(body, str):
        body = "" if body.lstrip().startswith("<") else body
    echoes, upstream = Echoes(sent, _PATTERNS.values()), _upstream_error(body)
    failure = sort_failure(status, _own_text([body, upstream], echoes))
    if upstream and failure not in _UPSTREAM_FAULTS:
        failure = sort_failure(status, _own_text(body, echoes))
    words = " ".join(_strings([body, upstream], _MESSAGE_FIELDS))[:2000]
    message = f"{_SENTENCES[failure]} (HTTP {status or 200})"
    if sent is None:
        words = _code(body)
    if 300 <= status < 400:
        message = f"The address redirects (HTTP {status}). Give the final one as the base URL."
    elif quote := quotable(words, sent, model.secrets):
        message += f": {quote}"
    return CallError(
        failure,
        message if message.endswith(".") else f"{message}.",
        maybe_billed=status in _GATEWAY_STATUSES,
        quota=quota,
    )


def no_answer(model: Model, body: Any, *, sent: object, quota: Quota | None = None) -> CallError | None:
    """The error that a 200 with this parsed body amounts to, or None if it is a model's reply."""
    if not isinstance(body, dict):
        return CallError(Failure.TRANSIENT, "The reply was not whole JSON.", maybe_billed=True, quota=quota)
    choices = body.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    if inner := body.get("error") or choice.get("error"):  # OpenRouter sends 200 before the model fails.
        code = inner.get("code") if isinstance(inner, dict) else None
        error = refusal(model, code if isinstance(code, int) else _NO_STATUS, inner, sent=sent, quota=quota)
        error.maybe_billed = error.failure is Failure.TRANSIENT
        return error
    feedback = body.get("promptFeedback")
    blocked = isinstance(feedback, dict) and feedback.get("blockReason")
    signs = ("candidates", "stop_reason", "content", "output", "message", "incomplete_details")
    answered = choice.get("message") is not None and choice.get("finish_reason") != "error"
    if answered or blocked or any(map(body.get, signs)):
        return None
    return CallError(Failure.TRANSIENT, "The reply held no answer.", maybe_billed=True, quota=quota)


def without_echoed_waits(text: str, sent: object) -> str:
    """An error's body without a record's own "try again in 2h", which would pause the model."""
    return Echoes(sent, [_WAIT]).removed_from(text)


def _upstream_error(body: Any) -> Any:
    """The real error, which OpenRouter gives as text in `error.metadata.raw`."""
    error = body.get("error", body) if isinstance(body, dict) else None
    metadata = error.get("metadata") if isinstance(error, dict) else None
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    return parse_json(raw) or raw if isinstance(raw, str) else raw


def _own_text(body: Any, echoes: Echoes) -> str:
    """An error's codes, and its words without those that it repeats from the request."""
    messages = set(_strings(body, _MESSAGE_FIELDS))
    return "\n".join(
        echoes.removed_from(text[:_LONGEST_TEXT]) if text in messages or " " in text else text
        for text in _strings(body, _MESSAGE_FIELDS + _CODE_FIELDS)
    )


def _strings(value: Any, fields: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, fields)
    elif isinstance(value, dict):
        for field in fields:
            yield from _strings(value.get(field), fields)


def _code(body: Any) -> str:
    codes = [it for it in _strings(body, ("error", "code", "type")) if re.fullmatch(r"[a-z]+(_[a-z]+)+", it)]
    return codes[0] if codes else ""
