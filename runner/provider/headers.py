"""Read what a response says about rate limits."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from runner.provider.call import Quota

_UNITS_S = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|d)")
_DURATION = f"(?:{_PART.pattern})+"
_RETRY_DELAY = re.compile(rf'"retryDelay":\s*"({_DURATION})"|(?:try again|retry) in ({_DURATION})\b', re.I)
_RETRY_SECONDS = re.compile(r"(?:try again in|retry after) (\d+) seconds?", re.I)
_TOKEN_QUOTA = re.compile(r"\(TPM\): Limit (?P<limit>\d{1,12}), Requested ~?(?P<requested>\d{1,12})")
_USED_UP = re.compile(r"Limit \d+, Used \d+, Requested")
_UNIX_TIME_FROM = 1e9
_ANTHROPIC_UNITS = ("requests", "tokens", "input-tokens", "output-tokens")


def read_quota(headers: Mapping[str, str], *, now: float, route: str = "openai", body: str = "") -> Quota:
    """The limits and the wait in `headers`, whose names are in lower case, or in a refusal's `body`.

    `now` is Unix time. A time of day is measured from the response's own `date`, as clocks differ.
    """

    def number(*names: str) -> float | None:
        return next(filter(None, (_number(headers.get(name)) for name in names)), None)

    requests = number(
        "anthropic-ratelimit-requests-limit",
        "x-ratelimit-limit-req-minute",
        "x-ratelimit-limit-requests-minute",
    )
    if not requests and route != "groq":  # Groq's request limit is for a day.
        requests = _per_minute(headers, "requests")
    tokens = number(
        "anthropic-ratelimit-input-tokens-limit",
        "anthropic-ratelimit-tokens-limit",
        "x-ratelimit-limit-tokens-minute",
    )
    stated = _TOKEN_QUOTA.search(body)
    asked_s, reset_s = _asked_wait_s(headers, now, body), _reset_wait_s(headers, now)
    return Quota(
        requests,
        float(stated["limit"]) if stated else tokens or _per_minute(headers, "tokens"),
        retry_after_s=reset_s if asked_s is None else asked_s,
        requested_tokens=int(stated["requested"]) if stated else None,
        used_up=bool(reset_s or _USED_UP.search(body)),
    )


def _per_minute(headers: Mapping[str, str], unit: str) -> float | None:
    limit = _number(headers.get(f"x-ratelimit-limit-{unit}"))
    period_s = _number(headers.get(f"x-ratelimit-renewalperiod-{unit}")) or 60  # Azure's can be 10 s.
    return limit * 60 / period_s if limit else None


def _asked_wait_s(headers: Mapping[str, str], now: float, body: str) -> float | None:
    for name in ("retry-after-ms", "x-ms-retry-after-ms"):
        if (wait_ms := _number(headers.get(name))) is not None:
            return wait_ms / 1000
    if (wait_s := _wait_s(headers, "retry-after", now)) is not None:
        return wait_s
    if found := _RETRY_DELAY.search(body):
        return _duration_s(found[0].lower())
    return float(found[1]) if (found := _RETRY_SECONDS.search(body)) else None


def _reset_wait_s(headers: Mapping[str, str], now: float) -> float | None:
    names = [f"x-ratelimit-{{}}{unit}" for unit in ("-requests", "-tokens", "")]
    names += [f"anthropic-ratelimit-{unit}-{{}}" for unit in _ANTHROPIC_UNITS]
    spent = (name for name in names if _number(headers.get(name.format("remaining"))) == 0)
    return max(filter(None, (_wait_s(headers, name.format("reset"), now) for name in spent)), default=None)


def _wait_s(headers: Mapping[str, str], name: str, now: float) -> float | None:
    text = headers.get(name, "").strip()
    if re.fullmatch(_DURATION, text):
        return _duration_s(text)
    if (number := _number(text)) is None:
        moment = _moment(text)
    elif number < _UNIX_TIME_FROM:
        return number
    else:
        moment = number / 1000 if number > _UNIX_TIME_FROM * 1000 else number
    return None if moment is None else max(0.0, moment - (_moment(headers.get("date", "")) or now))


def _duration_s(text: str) -> float:
    return sum(float(amount) * _UNITS_S[unit] for amount, unit in _PART.findall(text))


def _moment(text: str) -> float | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(text)
        except (ValueError, OverflowError):
            continue
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _number(text: str | None) -> float | None:
    if not text:
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None
