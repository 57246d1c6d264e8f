"""Call a model: litellm builds the request and reads the reply, and we send it and judge the outcome."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from runner.errors import InputError
from runner.provider import embedded
from runner.provider.arguments import NO_KEY, call_arguments, check_key, check_names, is_implied
from runner.provider.call import CallError, Failure, Message, Quota, Request
from runner.provider.completions import from_failed_generation, from_responses
from runner.provider.deadline import awake_timeout
from runner.provider.failures import no_answer, parse_json, refusal, without_echoed_waits
from runner.provider.headers import read_quota
from runner.provider.litellm import library, tap
from runner.provider.litellm.executor import INLINE_ROUTES, inline
from runner.provider.model import EMBEDDED, Model
from runner.provider.redaction import cleaned, quotable
from runner.text import decode_response

if TYPE_CHECKING:
    from runner.provider.connections import Connections

# These fetch no token first, so their requests can be built with no network.
_DRAFTED_ROUTES = (
    "anthropic", "azure", "bedrock", "cohere_chat", "deepseek", "fireworks_ai", "gemini", "groq",
    "hosted_vllm", "litellm_proxy", "mistral", "ollama_chat", "openai", "openrouter", "together_ai", "xai",
)  # fmt: skip
_QUICK_S = 5  # An error status that comes sooner is a refusal: no model has had time to answer.
LONG_CALL_S = 20.0
"""Gateways drop a connection that is silent for 29 s or more. After a call this long, a model is streamed."""
_GREETING = ({"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello."})
_FAILURES = {
    "AuthenticationError": Failure.BAD_KEY,
    "BadRequestError": Failure.REJECTED,
    "ContentPolicyViolationError": Failure.FILTERED,
    "ContextWindowExceededError": Failure.OVERFLOW,
    "NotFoundError": Failure.UNKNOWN_MODEL,
    "PermissionDeniedError": Failure.BAD_KEY,
    "RateLimitError": Failure.RATE_LIMIT,
    "UnsupportedParamsError": Failure.BAD_PARAMETER,
}


@dataclass(frozen=True)
class Draft:
    """An HTTP request as litellm would send it."""

    url: str
    headers: Mapping[str, str]
    body: Any


class Client:
    """Calls to any number of models, on one event loop. After `send`, `close` gives litellm back."""

    def __init__(self) -> None:
        self._proved: set[str] = set()
        self._litellm: dict[str, Any] = {}
        """For each model sent to since `close`."""
        self._configured = ExitStack()
        self._streams: dict[tuple[str, str | None], bool] = {}
        """Whether to stream, by model and endpoint, where a call has shown it."""
        self._connections: Connections | None = None

    def prepare(self, model: Model, parameters: Mapping[str, Any]) -> None:
        """Load what `model` needs, and check that each parameter would be sent. Blocks; uses no network."""
        check_names(model, parameters)
        check_key(model)
        if (route := model.provider.litellm_prefix) == EMBEDDED:
            return
        with library.configured(model.litellm_id) as litellm:
            self._prove_tap(litellm, model)
            if route in _DRAFTED_ROUTES:
                self._check_drafts(model, parameters)
                return
            try:
                litellm.get_optional_params(
                    model=model.name, custom_llm_provider=route, **cleaned(parameters)
                )
            except Exception as error:
                raise _unusable(model, error) from None

    def draft(self, model: Model, messages: Sequence[Message], parameters: Mapping[str, Any]) -> Draft:
        """The request that `send` would make, with a placeholder for the key. Nothing is sent."""
        with library.configured(model.litellm_id) as litellm:
            self._prove_tap(litellm, model)
            request, outcome = _build(litellm, model, messages, parameters)
        if request is None:
            raise _unusable(model, outcome)
        return Draft(str(request.url), dict(request.headers.items()), parse_json(request.content))

    async def send(
        self, model: Model, request: Request, *, deadline_s: float, cache_prefix: str | None = None
    ) -> tuple[dict[str, Any], Quota]:
        """Make one HTTP request, and give the chat completion in OpenAI's format, or raise `CallError`.

        `cache_prefix` is the start of the last user message, to be marked for a provider that needs it.
        """
        if model.missing:
            raise CallError(Failure.BAD_KEY, f"{' and '.join(model.missing)} must be set.")
        in_process = model.provider.litellm_prefix == EMBEDDED
        if not in_process and model.litellm_id not in self._litellm:
            litellm = self._configured.enter_context(library.configured(model.litellm_id))
            self._prove_tap(litellm, model)
            self._litellm[model.litellm_id] = litellm
        try:
            async with awake_timeout(deadline_s):
                if in_process:
                    return await embedded.complete(model.name, request), Quota()
                return await self._streamed_as_needed(model, request, deadline_s, cache_prefix)
        except TimeoutError:
            raise CallError(
                Failure.TRANSIENT, f"No reply came in {deadline_s:g} s.", maybe_billed=True
            ) from None

    async def close(self) -> None:
        """Close the connections. The client can be used again afterwards."""
        self._litellm.clear()
        self._configured.close()
        connections, self._connections = self._connections, None
        if connections:
            await connections.close()

    async def _streamed_as_needed(
        self, model: Model, request: Request, deadline_s: float, cache_prefix: str | None
    ) -> tuple[dict[str, Any], Quota]:
        from runner.provider.connections import Connections

        self._connections = self._connections or Connections()
        place, started_at = (model.id, model.endpoint), time.monotonic()
        stream = self._streams.get(place, request.parameters["max_tokens"] > model.stream_above)
        exchange = tap.Exchange(
            partial(self._connections.send, model),
            stream and model.supports_streaming,
            model.provider.stream_options,
        )
        try:
            return await self._over_http(model, request, exchange, deadline_s, cache_prefix)
        except CallError as error:
            if error.failure is Failure.STREAMING:
                self._streams[place] = not stream
                error.failure = Failure.TRANSIENT
            raise
        finally:
            if time.monotonic() - started_at >= LONG_CALL_S:
                self._streams.setdefault(place, True)

    async def _over_http(
        self,
        model: Model,
        request: Request,
        exchange: tap.Exchange,
        deadline_s: float,
        cache_prefix: str | None,
    ) -> tuple[dict[str, Any], Quota]:
        from runner.provider.connections import broken_connection

        arguments = call_arguments(model, request.messages, request.parameters, cache_prefix)
        arguments["timeout"] = deadline_s + 1
        began = time.monotonic()
        token = inline.set(model.provider.litellm_prefix in INLINE_ROUTES)
        try:
            outcome = await library.complete(self._litellm[model.litellm_id], arguments, exchange)
        finally:
            inline.reset(token)
        if exchange.error:
            raise broken_connection(model, exchange.error)
        try:
            return _read_outcome(model, request, exchange, outcome)
        except CallError as error:
            if (exchange.status or 0) >= 400 and time.monotonic() - began < _QUICK_S:
                error.maybe_billed = False
            if error.failure is Failure.FAILED_GENERATION:
                return cleaned(from_failed_generation(parse_json(exchange.body)), model.secrets), error.quota
            if exchange.stream and exchange.status == 200:
                error.maybe_billed = True  # The model had begun.
            raise

    def _prove_tap(self, litellm: Any, model: Model) -> None:
        """Raise unless the tap catches a greeting to this model, addressed so that it could go nowhere."""
        if model.litellm_id in self._proved:
            return
        trial = replace(model, endpoint=tap.NOWHERE)
        if model.provider.litellm_prefix not in _DRAFTED_ROUTES:
            trial = replace(trial, provider=replace(model.provider, route="hosted_vllm"), options={})
        request, outcome = _build(litellm, trial, _GREETING, {"max_tokens": model.max_tokens})
        if request is None and type(outcome).__name__ in _FAILURES:
            raise _unusable(model, outcome)  # litellm refused the model before it came to send.
        if request is None:
            raise InputError(
                f"Nothing was sent: litellm {version('litellm')} does not pass its requests for {model.id} "
                "through httpx, where they are checked, so one could be repeated and paid for twice. "
                "Install the version of litellm that constraints.txt names."
            )
        self._proved.add(model.litellm_id)

    def _check_drafts(self, model: Model, parameters: Mapping[str, Any]) -> None:
        body = self.draft(model, _GREETING, parameters).body
        for name in parameters:
            if is_implied(model, parameters, name):
                continue
            rest = {other: given for other, given in parameters.items() if other != name}
            if name == "max_tokens":
                rest[name] = parameters[name] + 1  # Left out, it might be filled in with the same number.
            try:
                dropped = self.draft(model, _GREETING, rest).body == body
            except InputError:
                dropped = False  # Another parameter is valid only with this one, so it has an effect.
            if dropped and name == "max_tokens" and parameters[name] >= (model.max_output or math.inf):
                continue  # litellm lowers a cap to the model's largest.
            if dropped:
                raise InputError(f"{model.id} does not support the parameter {name}: it would not be sent.")


def _build(
    litellm: Any, model: Model, messages: Sequence[Message], parameters: Mapping[str, Any]
) -> tuple[Any, Any]:
    """The httpx request that the tap caught, if any, and what litellm returned or raised. Sends nothing."""
    exchange = tap.Exchange()
    arguments = call_arguments(replace(model, key=NO_KEY), messages, parameters)
    outcome = tap.run_offline(library.complete(litellm, arguments, exchange))
    return exchange.request, outcome


def _read_outcome(
    model: Model, request: Request, exchange: tap.Exchange, outcome: Any
) -> tuple[dict[str, Any], Quota]:
    """The chat completion and quota of a call that ended with litellm's `outcome`, or its `CallError`."""
    route, sent = model.provider.litellm_prefix, request.messages
    if exchange.status and exchange.status >= 300:
        text = decode_response(exchange.body[:100_000])
        quota = read_quota(
            exchange.headers, now=time.time(), route=route, body=without_echoed_waits(text, sent)
        )
        raise refusal(model, exchange.status, parse_json(exchange.body) or text, sent=sent, quota=quota)
    quota = read_quota(exchange.headers, now=time.time(), route=route)
    failed = isinstance(outcome, Exception)
    if failed and not exchange.status:
        raise _untapped_failure(model, request, outcome)
    raw: dict[str, Any] = {} if failed else cleaned(outcome.model_dump(exclude_none=True), model.secrets)
    choices = raw.get("choices")
    message = choices[0]["message"] if choices else {}
    # litellm makes an empty answer out of many a broken reply, so the provider's own body decides.
    if exchange.status and (not message.get("content") or b'"error"' in exchange.body):
        body = parse_json(exchange.body)
        if error := no_answer(model, body, sent=sent, quota=quota):
            raise error
        if body.get("object") == "response" and not (message.get("content") or message.get("tool_calls")):
            return cleaned(from_responses(body), model.secrets), quota  # litellm loses this API's refusals.
    if not choices:
        raise CallError(Failure.TRANSIENT, "The reply could not be read.", maybe_billed=True, quota=quota)
    return raw, quota


def _untapped_failure(model: Model, request: Request, error: Exception) -> CallError:
    """The error for a call that failed with no response at the tap, as one does before it is sent."""
    route = model.provider.litellm_prefix
    words = str(error).partition("Traceback")[0].removeprefix("litellm.")
    failure = _FAILURES.get(type(error).__name__, Failure.TRANSIENT)
    if route == "vertex_ai" and ("credentials" in words or "invalid_grant" in words):
        failure = Failure.BAD_KEY
    # A route that we do not know may have an HTTP client of its own.
    maybe_billed = failure is Failure.TRANSIENT and route not in (*_DRAFTED_ROUTES, "vertex_ai")
    return CallError(failure, quotable(words, request.messages, model.secrets), maybe_billed=maybe_billed)


def _unusable(model: Model, error: object) -> InputError:
    reason = cleaned(str(error), model.secrets).removeprefix("litellm.").split("Error: ", 1)[-1]
    # litellm goes on to advise its own switches for dropping parameters, which we never set.
    for advice in ("To drop", "Set `litellm", "If you want", "\n"):
        reason = reason.partition(advice)[0]
    return InputError(f"{model.id} cannot be called as asked: {reason.strip()[:400]}")
