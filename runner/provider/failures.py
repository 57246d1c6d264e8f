"""Sort a failed call by what to do next, from the provider's own status and words."""

import json
import re
from collections.abc import Iterator
from typing import Any

from runner.provider.call import CallError, Failure, Quota
from runner.provider.model import Model
from runner.provider.redaction import quotable

# Each phrase is one that a record does not hold, since some servers echo the prompt in an error.
_PHRASES = {
    Failure.NO_CREDIT: (
        r"insufficient[_ ](quota|credit|balance|funds)|credit balance is too low|credits are depleted"
        r"|billing_(hard_limit|not_active|error)|budget_exceeded|budget has been exceeded"
        r"|(spend|spending) limit"
        r"|reached your specified (\w+ )?api usage limits|used all available credits"
    ),
    Failure.DAILY_QUOTA: r"(requests?|tokens?)[ -]?per[ -]?day|models-per-day|api calls / month",
    Failure.ABOVE_QUOTA: r"request too large.{0,300}tokens per min",
    Failure.SERVER_FULL: r"context size has been exceeded",  # llama.cpp's slots share one cache.
    Failure.OVERFLOW: (
        r"context[_ ](length|window|size|limit)|(prompt|input) (is )?too long|input token count.*exceeds"
        r"|maximum (prompt|model|input) length|too many (input )?tokens"
    ),
    Failure.FILTERED: (
        r"content[_ ](policy|filter|management policy)|safety system|responsibleaipolicy|invalid_prompt"
        r"|response was blocked|prohibited_content|content exists risk|requires moderation"
        r"|data_inspection_failed"
    ),
    Failure.BAD_KEY: (
        r"api[_ -]key[_ ](not valid|invalid|expired)|(incorrect|invalid)[_ ](x-)?api[_ -]key"
        r"|authentication_error"
    ),
    Failure.UNKNOWN_MODEL: (
        r"model_not_(found|available)|deploymentnotfound|model_decommissioned|(invalid|unknown)[_ ]model"
        r"|not a valid model|model identifier is invalid|model not exist|have access to (the )?model"
        r"|\bmodel\b\W+\S+ (does not exist|not found)"
    ),
    Failure.BAD_PARAMETER: (
        r"(unsupported|unknown|unrecognized|invalid)[_ ](request )?(parameter|argument|field|value)"
        r"|extra inputs are not permitted|unknown name|unexpected (field|keyword)"
        r"|does not support (tools|thinking)"
        r"|max_(completion_|output_)?tokens|budget_tokens|top_[pk]|response_format|reasoning_effort|tool.choice"
        r"|[`'\"]temperature[`'\"]|temperature(:| must| is not supported| may only)"
    ),
}
_PATTERNS = {failure: re.compile(phrases, re.IGNORECASE) for failure, phrases in _PHRASES.items()}
_REQUEST_FAULTS = (
    Failure.NO_CREDIT, Failure.OVERFLOW, Failure.FILTERED, Failure.BAD_KEY, Failure.UNKNOWN_MODEL,
    Failure.BAD_PARAMETER,
)  # fmt: skip
_BY_STATUS = {
    401: Failure.BAD_KEY,
    402: Failure.NO_CREDIT,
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
    Failure.BAD_KEY: "The key was refused",
    Failure.NO_CREDIT: "The account has no credit left",
    Failure.UNKNOWN_MODEL: "No such model is served at this address",
    Failure.BAD_PARAMETER: "The provider refused a parameter",
    Failure.DAILY_QUOTA: "The day's quota is spent",
}
_MESSAGE_FIELDS = ("message", "Message", "msg", "error", "errors", "detail", "data")
_CODE_FIELDS = ("code", "type", "status", "param", "reason", "quotaId", "details", "violations", "innererror")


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
        words = codes = "" if body.lstrip().startswith("<") else body[:2000]
    else:
        words = " ".join(_strings(body, _MESSAGE_FIELDS))[:2000]
        codes = " ".join(_strings(body, _MESSAGE_FIELDS + _CODE_FIELDS))[:6000]
    failure = sort_failure(status, codes)
    message = f"{_SENTENCES[failure]} (HTTP {status})"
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
        error = refusal(model, code if isinstance(code, int) else 502, inner, sent=sent, quota=quota)
        error.maybe_billed = error.failure is Failure.TRANSIENT
        return error
    feedback = body.get("promptFeedback")
    blocked = isinstance(feedback, dict) and feedback.get("blockReason")
    signs = ("candidates", "stop_reason", "content", "output", "message", "incomplete_details")
    answered = choice.get("message") is not None and choice.get("finish_reason") != "error"
    if answered or blocked or any(map(body.get, signs)):
        return None
    return CallError(Failure.TRANSIENT, "The reply held no answer.", maybe_billed=True, quota=quota)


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
