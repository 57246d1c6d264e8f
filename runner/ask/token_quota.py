"""What a request counts against a token quota, and what would fit when that is more than all of it."""

from dataclasses import dataclass

from runner.provider.call import Quota, Request, Usage

_ESTIMATE_MARGIN = 1.15  # A provider may count this many tokens for each that we estimate.
_LEAST_USEFUL_CAP = 300
CHARS_PER_TOKEN = 4


def quota_input_tokens(request: Request, estimate: int) -> int:
    """OpenAI and Azure count a prompt by its characters, which for prose is more than its tokens."""
    chars = sum(len(str(message.get("content") or "")) for message in request.messages)
    return max(estimate, chars // CHARS_PER_TOKEN)


class QuotaTokens:
    """Predicts what one model's requests will count, from what its latest replies did."""

    def __init__(self, *, counts_cap: bool) -> None:
        self._counts_cap = counts_cap
        self._input_ratio, self._output = _ESTIMATE_MARGIN, 200.0

    def of(self, input_tokens: int, cap: int) -> float:
        return self._input_ratio * input_tokens + (cap if self._counts_cap else min(self._output, cap))

    def learn(self, input_tokens: int, usage: Usage | None) -> None:
        if usage and usage.input_tokens:
            self._input_ratio += (max(usage.input_tokens / input_tokens, 1) - self._input_ratio) / 8
        if usage and usage.output_tokens:
            self._output += (usage.output_tokens - self._output) / 8


@dataclass(frozen=True)
class RequestSizes:
    """Of the requests that a run has for one model."""

    cap: int
    longest_input_tokens: int


def explain_quota(quota: Quota, input_tokens: int, cap: int, run: RequestSizes) -> tuple[str, bool]:
    """The cause and the remedy, and whether they concern the whole run and not only this request."""
    limit, requested = quota.tokens_per_minute, quota.requested_tokens
    if not limit:
        return "a request is larger than the token quota. Lower --max-tokens, or raise the quota.", True
    cause = f"the quota is {limit:,.0f} tokens a minute, and"
    # Some providers count the prompt and the cap, some the larger of them, and some the prompt alone.
    counts_cap = requested is None or requested >= cap
    counted_input = (requested or 0) - cap * counts_cap

    margin = max(_ESTIMATE_MARGIN, 1.05 * counted_input / input_tokens)

    def fitting_cap(estimate: int) -> int:
        return int(limit - margin * estimate) // 100 * 100

    cutting = f"--window {limit:.0f} cuts records to fit, with a --max-tokens well under that."
    if not _LEAST_USEFUL_CAP <= fitting_cap(input_tokens) < cap:
        return f"{cause} this prompt leaves no room for an answer. Raise the quota. Or {cutting}", False
    cause += f" a request counts its prompt and its output cap of {cap:,}."
    if cap > run.cap:
        return f"{cause} The cap was raised after a reply that was all reasoning. Raise the quota.", False
    if (fitting := fitting_cap(max(input_tokens, run.longest_input_tokens))) >= _LEAST_USEFUL_CAP:
        return f"{cause} --max-tokens {fitting} would fit, or raise the quota.", True
    return (
        f"{cause} --max-tokens {fitting_cap(input_tokens)} would fit this record, but not all. {cutting}",
        True,
    )
