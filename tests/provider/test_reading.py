"""Headers, error bodies and stored replies, in shapes that the stand-in provider does not write."""

from datetime import UTC, datetime

import pytest

from runner.provider.call import Failure, Quota, Usage
from runner.provider.catalog import Catalog
from runner.provider.failures import no_answer, refusal
from runner.provider.headers import read_quota
from runner.provider.reply import read_reply

NOW = datetime(2026, 3, 1, 12, 0, tzinfo=UTC).timestamp()
MODEL = Catalog({}).model("openai/x")
SPENT = {"x-ratelimit-remaining-tokens": "0"}


@pytest.mark.parametrize(
    ("headers", "wait_s"),
    [
        ({"retry-after": "2.5"}, 2.5),
        ({"retry-after": "1", "retry-after-ms": "120"}, 0.12),
        ({"retry-after": "Sun, 01 Mar 2026 12:00:30 GMT"}, 30),
        ({"retry-after": "Sun, 01 Mar 2026 11:00:30 GMT", "date": "Sun, 01 Mar 2026 11:00:00 GMT"}, 30),
        ({"retry-after": "Sun, 01 Mar 2026 11:00:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "-1"}, None),
        ({"retry-after": "nan"}, None),
        (SPENT | {"x-ratelimit-reset-tokens": "6m0s"}, 360),
        (SPENT | {"x-ratelimit-reset-tokens": "1m2.5s", "x-ratelimit-reset-requests": "9h"}, 62.5),
        (SPENT | {"x-ratelimit-reset-tokens": "20ms"}, 0.02),
        ({"x-ratelimit-remaining-tokens": "5", "x-ratelimit-reset-tokens": "6m0s"}, None),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(NOW + 4) * 1000)}, 4),
        (
            {
                "anthropic-ratelimit-requests-remaining": "0",
                "anthropic-ratelimit-requests-reset": "2026-03-01T12:00:09Z",
            },
            9,
        ),
    ],
)
def test_every_way_of_saying_wait(headers, wait_s):
    assert read_quota(headers, now=NOW).retry_after_s == wait_s


@pytest.mark.parametrize(
    ("body", "wait_s"),
    [
        ('{"retryDelay": "34s"}', 34),
        ("Please try again in 1m3.5s.", 63.5),
        ("Please retry after 6 seconds.", 6),
    ],
)
def test_a_wait_in_the_body(body, wait_s):
    assert read_quota({}, now=NOW, body=body).retry_after_s == wait_s


def test_limits_are_per_minute():
    headers = {"x-ratelimit-limit-requests": "100", "x-ratelimit-limit-tokens": "6000"}
    assert read_quota(headers, now=NOW) == Quota(100, 6000)
    assert read_quota(headers, now=NOW, route="groq") == Quota(None, 6000)
    assert read_quota(headers | {"x-ratelimit-renewalperiod-requests": "10"}, now=NOW) == Quota(600, 6000)
    assert (
        read_quota({"x-ratelimit-limit-requests": "0", "x-ratelimit-limit-tokens": "-1"}, now=NOW) == Quota()
    )


@pytest.mark.parametrize(
    ("status", "body", "failure"),
    [
        (429, {"error": {"message": "Request too large for m on tokens per min"}}, Failure.ABOVE_QUOTA),
        (413, {"error": {"message": "Request too large for m on tokens per minute"}}, Failure.ABOVE_QUOTA),
        (413, {"error": {"message": "Request too large for m on tokens per day"}}, Failure.DAILY_QUOTA),
        (413, {"error": {"message": "The prompt is too long"}}, Failure.OVERFLOW),
        (500, {"error": {"message": "Context size has been exceeded."}}, Failure.SERVER_FULL),
        (400, {"error": "Context size has been exceeded."}, Failure.SERVER_FULL),
        (400, {"error": {"message": "request exceeds the available context size"}}, Failure.OVERFLOW),
        (429, {"error": {"message": "Limit 9 on tokens per day (TPD)"}}, Failure.DAILY_QUOTA),
        (400, {"message": "'max_tokens' is too large. The maximum context length is 4096"}, Failure.OVERFLOW),
        (500, {"error": "the input length exceeds the context length"}, Failure.OVERFLOW),
        (400, {"error": {"message": "Budget has been exceeded!"}}, Failure.NO_CREDIT),
        (400, {"message": "Invalid model: m"}, Failure.UNKNOWN_MODEL),
        (403, {"error": {"code": "model_not_found"}}, Failure.UNKNOWN_MODEL),
        (422, {"detail": [{"msg": "Unexpected fields in the request", "input": "x"}]}, Failure.BAD_PARAMETER),
        (400, {"error": "Bad text: temperature 39, two tablets per day, IVC filter"}, Failure.REJECTED),
        (413, "<html>Too large</html>", Failure.REJECTED),
        (308, "", Failure.UNKNOWN_MODEL),
        (418, [None, 3], Failure.REJECTED),
    ],
)
def test_other_servers_errors(status, body, failure):
    assert refusal(MODEL, status, body, sent=[]).failure == failure


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ({"error": {"code": 429, "message": "Slow down"}}, Failure.RATE_LIMIT),
        ({"choices": [{"message": {"content": "I1"}, "error": {"code": 502}}]}, Failure.TRANSIENT),
        ({"choices": [{"message": {"content": "I1"}, "finish_reason": "error"}]}, Failure.TRANSIENT),
        ({"choices": [{}]}, Failure.TRANSIENT),
        ([], Failure.TRANSIENT),
    ],
)
def test_an_error_inside_a_200_is_no_answer(body, failure):
    assert no_answer(MODEL, body, sent=[]).failure == failure


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4}, Usage(9, 2, 4)),
        (
            {
                "prompt_tokens": 9,
                "completion_tokens": 2,
                "total_tokens": 16,
                "completion_tokens_details": {"reasoning_tokens": 5},
            },
            Usage(9, 7, reasoning_tokens=5),
        ),
    ],
)
def test_usage(usage, expected):
    assert read_reply({"usage": usage}).usage == expected


def test_a_charge_on_the_users_own_upstream_key_is_added():
    usage = {"cost": 0.25, "cost_details": {"upstream_inference_cost": 1.0}}
    assert read_reply({"usage": usage}).reported_cost_usd == 0.25
    assert read_reply({"usage": usage | {"is_byok": True}}).reported_cost_usd == 1.25


def test_content_in_parts_is_joined_without_the_thinking():
    parts = [
        {"type": "thinking", "thinking": "Hm"},
        {"type": "text", "text": "I"},
        {"type": "text", "text": "10"},
    ]
    assert read_reply({"choices": [{"message": {"content": parts}}]}).text == "I10"
