"""Errors in their providers' own words, and errors that repeat a record."""

import json
import random

import pytest

from runner.provider.call import Failure
from runner.provider.catalog import Catalog
from runner.provider.failures import no_answer, refusal

MODEL = Catalog({}).model("openai/x")
ERROR_WORDS = [
    "Temperature: 38.5", "temperature: high", "'temperature'", "temperature must be taken",
    "insufficient balance", "insufficient_quota", "spending limit", "spending cap", "two requests per day",
    "context length", "context window", "input too long", "too many tokens", "safety system",
    "content filter", "bio_policy", "invalid API key", "No connected db.", "unknown model",
    "model X not found", "invalid value", "unknown name", "max_tokens", "top_p", "tool choice",
    "tool_use_failed", "only supports streaming", "rate_limit_exceeded", "Context size has been exceeded.",
    "Request too large on tokens per min", "in_flight_budget_exhausted",
]  # fmt: skip
FILLERS = [
    "Fever.",
    "Zoë",
    "walks\n",
    "BP 120/80,",
    "she said “no”",
    "5 µg",
    "\t",
    "(left)",
    "and",
    "a\\b",
    '"ok"',
]
FRAMES = [
    "Could not read {}",
    "Bad text: {}",
    "Cannot parse {} in the request.",
    "{}",
    "Failed near ({}), sorry",
]
ESCAPES = [str, repr, ascii, json.dumps, lambda text: json.dumps(json.dumps(text)), str.upper]


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def upstream(status, inner):
    return error("Provider returned error", code=status, metadata={"raw": json.dumps(inner)})


REPORTED = [
    (
        429,
        error("You have reached your API usage limits: your organization has crossed its threshold."),
        Failure.NO_CREDIT,
    ),
    (
        429,
        error("No.", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
        Failure.NO_CREDIT,
    ),
    (
        429,
        error("Your project has exceeded its monthly spending cap. Please go to AI Studio."),
        Failure.NO_CREDIT,
    ),
    (403, error("Budget limit exceeded for this workspace."), Failure.NO_CREDIT),
    (
        400,
        error("This content was flagged for possible biological risk.", code="bio_policy"),
        Failure.FILTERED,
    ),
    (400, error("No connected db.", type="no_db_connection", code="400"), Failure.BAD_KEY),
    (402, error("Retry later.", metadata={"reason": "in_flight_budget_exhausted"}), Failure.RATE_LIMIT),
    (402, error("Add credits.", metadata={"reason": "weight_exceeds_budget"}), Failure.NO_CREDIT),
    (400, upstream(400, error("prompt is too long: 210000 tokens > 200000 maximum")), Failure.OVERFLOW),
    (400, upstream(400, error("Blocked.", code="content_filter")), Failure.FILTERED),
    (429, upstream(429, error("Check your plan.", code="insufficient_quota")), Failure.RATE_LIMIT),
    (
        400,
        error("Tool choice is none, but model called a tool", code="tool_use_failed"),
        Failure.FAILED_GENERATION,
    ),
    (400, error("This model's maximum context length is 4096 tokens."), Failure.OVERFLOW),
    (400, error("temperature: Input should be less than or equal to 1"), Failure.BAD_PARAMETER),
    (
        400,
        error("Unsupported value: 'temperature' does not support 0 with this model."),
        Failure.BAD_PARAMETER,
    ),
]


def record_of(chance):
    return " ".join(f"{chance.choice(FILLERS)} {phrase}" for phrase in chance.sample(ERROR_WORDS, 12))


def echo_of(record, chance):
    """All of a record or a piece of it, perhaps cut inside a word or shortened in the middle."""
    start, end = sorted(chance.sample(range(len(record) + 1), 2))
    piece = chance.choice([record, record[start:end], f"{record[:start]}...{record[end:]}"])
    return chance.choice(ESCAPES)(piece)


def sort(status, body, record=""):
    return refusal(MODEL, status, body, sent=[{"role": "user", "content": record}]).failure


@pytest.mark.parametrize(("status", "body", "failure"), REPORTED)
def test_errors_in_their_providers_words(status, body, failure):
    assert sort(status, body) == failure
    assert (
        sort(status, body, "Temperature: 38.5. It was too long ago. In this context, length of stay.")
        == failure
    )


def test_the_upstream_providers_words_are_shown():
    body = upstream(400, error("Function call is missing a thought_signature."))
    assert "missing a thought_signature" in str(refusal(MODEL, 400, body, sent=[]))


def test_a_filter_inside_a_200_is_a_filter():
    body = {"status": "failed", "error": {"code": "bio_policy", "message": "This content was flagged."}}
    assert no_answer(MODEL, body, sent=[]).failure is Failure.FILTERED


@pytest.mark.parametrize("status", [400, 402, 403, 413, 422, 429, 500])
def test_an_echoed_record_never_decides_how_an_error_is_sorted(status):
    chance, plain, misleading = random.Random(status), sort(status, error("Could not read it.")), 0
    for _ in range(300):
        record = record_of(chance)
        message = chance.choice(FRAMES).format(echo_of(record, chance))
        body = chance.choice(
            [message, error(message), {"detail": [{"msg": message}]}, upstream(status, message)]
        )
        assert sort(status, body, record) == plain, (message, record)
        misleading += sort(status, body) != plain
    assert misleading > 20  # Were the record not known, its words would decide.


def test_an_echo_hides_no_error_that_the_provider_names():
    chance = random.Random(0)
    for status, body, failure in REPORTED * 10:
        record = record_of(chance)
        echoing = error(f"{body['error']['message']} Input: {echo_of(record, chance)}")
        assert sort(status, {"error": body["error"] | echoing["error"]}, record) == failure, (echoing, record)


@pytest.mark.parametrize(
    "quoted", ["'Temperature: high'", '"gait: insufficient balance"', "'on a safety system"]
)
def test_without_the_request_quoted_words_decide_nothing(quoted):
    assert refusal(MODEL, 400, error(f"Could not read {quoted}"), sent=None).failure is Failure.REJECTED
