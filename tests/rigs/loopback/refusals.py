"""Write errors and rate-limit headers in each provider's format."""

import math
from datetime import UTC, datetime, timedelta

_OPENAI = {
    "500": (500, "server_error", "The server had an error while processing your request."),
    "503": (503, "server_error", "The engine is currently overloaded, please try again later."),
    "504": (504, "server_error", "Gateway timeout."),
    "529": (529, "server_error", "Overloaded."),
    "rate_limit": (429, "rate_limit_exceeded", "Rate limit reached for {model} on requests per min (RPM)."),
    "daily_quota": (429, "rate_limit_exceeded", "Rate limit reached for {model} on requests per day (RPD)."),
    "no_credit": (429, "insufficient_quota", "You exceeded your current quota, please check your plan."),
    "bad_key": (401, "invalid_api_key", "Incorrect API key provided: {key}."),
    "forbidden": (403, "unsupported_country_region_territory", "Country, region, or territory not supported"),
    "unknown_model": (404, "model_not_found", "The model `{model}` does not exist."),
    "overflow": (
        400,
        "context_length_exceeded",
        "This model's maximum context length is {window} tokens. However, you requested {tokens} tokens.",
    ),
    "above_quota": (
        429,
        "rate_limit_exceeded",
        "Request too large for {model} in organization org-1 on tokens per min (TPM): Limit {tpm}, "
        "Requested {counted}. The input or output tokens must be reduced in order to run successfully.",
    ),
    "cache_full": (500, "server_error", "Context size has been exceeded."),
    "filter": (400, "content_policy_violation", "Your request was rejected by our safety system."),
    "bad_parameter": (400, "unsupported_parameter", "Unsupported parameter: 'top_p' is not supported."),
    "bad_request": (400, "invalid_request", "The request could not be read."),
}
_AZURE = _OPENAI | {
    "queue_full": (400, "token_limit_exceeded", "The number of enqueued tokens is above the limit."),
    "unknown_model": (404, "DeploymentNotFound", "The API deployment for this resource does not exist."),
    "filter": (400, "content_filter", "The prompt triggered Azure OpenAI's content management policy."),
}
_GROQ = _OPENAI | {
    "above_quota": (
        413,
        "rate_limit_exceeded",
        "Request too large for model `{model}` in organization `org_1` service tier `on_demand` on tokens "
        "per minute (TPM): Limit {tpm}, Requested {counted}, please reduce your message size and try again.",
    ),
}
_ANTHROPIC = _OPENAI | {
    "500": (500, "api_error", "Internal server error"),
    "529": (529, "overloaded_error", "Overloaded"),
    "rate_limit": (429, "rate_limit_error", "This request would exceed your organization's rate limit."),
    "no_credit": (
        400,
        "invalid_request_error",
        "Your credit balance is too low to access the Anthropic API.",
    ),
    "bad_key": (401, "authentication_error", "invalid x-api-key: {key}"),
    "forbidden": (403, "permission_error", "Your API key does not have permission to use the resource."),
    "unknown_model": (404, "not_found_error", "model: {model}"),
    "overflow": (400, "invalid_request_error", "prompt is too long: {tokens} tokens > {window} maximum"),
    "filter": (400, "invalid_request_error", "Output blocked by content filtering policy"),
    "bad_parameter": (400, "invalid_request_error", "top_p: Extra inputs are not permitted"),
    "bad_request": (400, "invalid_request_error", "The request could not be read."),
}
_EXHAUSTED = (
    429,
    "RESOURCE_EXHAUSTED",
    "You exceeded your current quota, check your plan and billing details.",
)
_GEMINI = _OPENAI | {
    "500": (500, "INTERNAL", "An internal error has occurred."),
    "503": (503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
    "rate_limit": _EXHAUSTED,
    "daily_quota": _EXHAUSTED,
    "no_credit": (429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
    "bad_key": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key. ({key})"),
    "forbidden": (403, "PERMISSION_DENIED", "The caller does not have permission."),
    "unknown_model": (404, "NOT_FOUND", "models/{model} is not found for API version v1beta."),
    "overflow": (
        400,
        "INVALID_ARGUMENT",
        "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).",
    ),
    "filter": (400, "INVALID_ARGUMENT", "The response was blocked."),
    "bad_parameter": (400, "INVALID_ARGUMENT", 'Invalid JSON payload received. Unknown name "top_q".'),
    "bad_request": (400, "INVALID_ARGUMENT", "Request contains an invalid argument."),
}
_WORDING = {"azure": _AZURE, "anthropic": _ANTHROPIC, "gemini": _GEMINI}


def write_error(seen, fault, *, window=None, wait_s=None, tpm=None, tpm_counts_cap=True):
    """The status and JSON body of an error."""
    if fault.status:
        return fault.status, fault.body
    wordings = _GROQ if seen.path.startswith("/groq/") else _WORDING.get(seen.api, _OPENAI)
    status, code, wording = wordings.get(fault.kind, _OPENAI["500"])
    tokens = seen.input_tokens + (seen.max_tokens or 0)
    counted = tokens if tpm_counts_cap else seen.input_tokens
    message = fault.message or wording.format(
        model=seen.model, key=seen.key, tokens=tokens, window=window or tokens - 1,
        counted=counted, tpm=int(tpm or counted - 1),
    )  # fmt: skip
    if seen.api == "anthropic":
        return status, {"type": "error", "error": {"type": code, "message": message}}
    if seen.api == "ollama":
        return status, {"error": message}
    if seen.api in ("cohere", "bedrock"):
        return status, {"message": message}
    if seen.api != "gemini":
        kind = code if status in (429, 500) else "invalid_request_error"
        return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}
    details = []
    if fault.kind in ("rate_limit", "daily_quota"):
        quota = f"GenerateRequestsPer{'Day' if fault.kind == 'daily_quota' else 'Minute'}PerProjectPerModel"
        details.append(
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]}
        )
    if wait_s is not None:
        details.append({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{wait_s:.3f}s"})
    return status, {"error": {"code": status, "message": message, "status": code, "details": details}}


def retry_headers(api, wait_s):
    if api == "gemini":
        return {}
    headers = {"retry-after": str(math.ceil(wait_s))}
    if api in ("openai", "azure"):
        headers["retry-after-ms"] = str(math.ceil(wait_s * 1000))
    return headers


def limit_headers(api, unit, limit, remaining, reset_s):
    """The headers that announce a quota of `requests` or `tokens`."""
    if api == "anthropic":
        reset = (datetime.now(UTC) + timedelta(seconds=reset_s)).strftime("%Y-%m-%dT%H:%M:%SZ")
        values = {"limit": limit, "remaining": remaining, "reset": reset}
        return {f"anthropic-ratelimit-{unit}-{name}": str(value) for name, value in values.items()}
    if api in ("openai", "azure"):
        values = {"limit": limit, "remaining": remaining, "reset": f"{math.ceil(reset_s * 1000)}ms"}
        return {f"x-ratelimit-{name}-{unit}": str(value) for name, value in values.items()}
    return {}
