"""The server: admit a request, decide its reply, bill it, send it."""

import asyncio
import json
import random
import threading
import time
from collections import Counter, defaultdict
from dataclasses import fields, replace

from aiohttp import web

from tests.rigs.loopback.answers import FAULTS, Answer, Fault, count_tokens
from tests.rigs.loopback.batches import Batches
from tests.rigs.loopback.gemini_batches import GeminiBatches
from tests.rigs.loopback.google import TOKEN, service_account
from tests.rigs.loopback.meters import Meter, PrefixCache
from tests.rigs.loopback.options import Options
from tests.rigs.loopback.refusals import limit_headers, retry_headers, write_error
from tests.rigs.loopback.replies import write_reply
from tests.rigs.loopback.requests import key_of, read_request, route
from tests.rigs.loopback.rules import broken_rule
from tests.rigs.loopback.streams import write_stream

_VARIABLES = {
    # provider: key variable, base variable, path
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_API_BASE", ""),
    "gemini": ("GEMINI_API_KEY", "GEMINI_API_BASE", "/v1beta"),
    "azure": ("AZURE_API_KEY", "AZURE_API_BASE", ""),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_BEDROCK_RUNTIME_ENDPOINT", ""),
    "vertex": ("VERTEXAI_CREDENTIALS", "VERTEXAI_API_BASE", ""),
    "mistral": ("MISTRAL_API_KEY", "MISTRAL_API_BASE", "/mistral/v1"),
    "deepseek": ("DEEPSEEK_API_KEY", "DEEPSEEK_API_BASE", "/deepseek/v1"),
    "xai": ("XAI_API_KEY", "XAI_API_BASE", "/xai/v1"),
    "groq": ("GROQ_API_KEY", "GROQ_API_BASE", "/groq/v1"),
    "together": ("TOGETHERAI_API_KEY", "TOGETHER_AI_API_BASE", "/together/v1"),
    "fireworks": ("FIREWORKS_AI_API_KEY", "FIREWORKS_API_BASE", "/fireworks/v1"),
    "cohere": ("COHERE_API_KEY", "COHERE_API_BASE", "/v2/chat"),
    "openrouter": ("OPENROUTER_API_KEY", "OPENROUTER_API_BASE", "/openrouter/v1"),
    "ollama": ("OLLAMA_API_KEY", "OLLAMA_API_BASE", ""),
    "vllm": ("HOSTED_VLLM_API_KEY", "HOSTED_VLLM_API_BASE", "/vllm/v1"),
    "litellm_proxy": ("LITELLM_PROXY_API_KEY", "LITELLM_PROXY_API_BASE", "/proxy/v1"),
}
_STREAM_FAULTS = ("cut", "drop", "empty")
_FURTHER_VARIABLES = {
    "bedrock": {"AWS_REGION": "us-east-1"},
    "vertex": {"VERTEXAI_PROJECT": "stand-in", "no_proxy": "127.0.0.1"},
    "ollama": {"OLLAMA_MODEL": "stand-in"},
    "vllm": {"HOSTED_VLLM_MODEL": "stand-in"},
    "litellm_proxy": {"LITELLM_PROXY_MODEL": "stand-in"},
}


def variables(url, providers, key=None):
    """The variables that point these providers, named as in `providers/`, at the server at `url`."""
    found = {}
    for name in providers:
        key_variable, base_variable, path = _VARIABLES[name]
        found[key_variable] = key or f"sk-loopback-{name}-0123456789"
        if name == "vertex":
            found[key_variable] = service_account(url)
        found[base_variable] = url + path
        found |= _FURTHER_VARIABLES.get(name, {})
    return found


class Loopback(Options):
    """The stand-in provider, on a thread of its own while the `with` block lasts."""

    def __init__(self, *, port=0, **options):
        super().__init__(**options)
        self._port = port
        self.in_flight = 0
        self.reset()

    def reset(self):
        """Forget every request, charge, quota and job. The options stay."""
        self.seen = []
        self.bills = {}
        self.max_in_flight = 0
        self.other_paths = []
        """The paths of requests that no API here serves."""
        self._meters = defaultdict(Meter)
        self._prefixes = PrefixCache()
        self._chance = random.Random(self.seed)
        self._batches = Batches(self)
        self._gemini_batches = GeminiBatches(self, self._batches)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="loopback", daemon=True)
        self._thread.start()
        self._crash = None
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._crash:
            raise self._crash  # Or a fault in `answer` would pass for a provider's 500.

    @property
    def bill_usd(self):
        return sum(self.bills.copy().values())

    @property
    def jobs(self):
        return list(self._batches.jobs.values())

    @property
    def files(self):
        """The batch files that have not been deleted, by id."""
        return self._batches.files

    @property
    def expiries(self):
        """The seconds after which each batch file was asked to expire, or None. Deleted ones included."""
        return self._batches.expiries

    def env(self, *providers):
        return variables(self.url, providers or ("openai",), self.key)

    def stats(self):
        seen = list(self.seen)
        ends = [it.ended for it in seen if it.ended]
        return {
            "requests": len(seen),
            "answered": sum(it.status == 200 and not it.fault for it in seen),
            "refused": sum(it.fault == "rate_limit" for it in seen),
            "billed": sum(it.billed for it in seen),
            "faults": Counter(it.fault for it in seen if it.fault),
            "input_tokens": sum(it.input_tokens for it in seen if it.billed),
            "output_tokens": sum(it.output_tokens for it in seen if it.billed),
            "bill_usd": self.bill_usd,
            "bills": dict(self.bills),
            "in_flight": self.in_flight,
            "max_in_flight": self.max_in_flight,
            "span_s": max(ends) - seen[0].time if ends else 0.0,
            "jobs": len(self.jobs),
        }

    async def _start(self):
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=4096).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _stop(self):
        await self._runner.cleanup()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    async def _handle(self, request):
        try:
            if request.headers.get("Expect", "").lower() == "100-continue":
                await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            data = await request.content.read()
            if found := route(request.path):
                return await self._chat(request, read_request(*found, json.loads(data)))
            if request.path == "/token":
                return web.json_response(TOKEN)
            if request.path == "/reset":
                known = {field.name for field in fields(Options)}
                vars(self).update({key: it for key, it in json.loads(data or "{}").items() if key in known})
                self.reset()
            if request.path in ("/stats", "/reset"):
                return web.json_response(self.stats())
            for api in (self._gemini_batches, self._batches):
                if (response := await api.handle(request, data)) is not None:
                    return response
            self.other_paths.append(request.path)
            return web.json_response({"detail": "Not Found"}, status=404)
        except ConnectionError:
            return web.Response(status=499)  # The client left while it was sending.
        except Exception as error:
            self._crash = self._crash or error
            raise

    async def _chat(self, request, seen):
        seen.path, seen.key = request.path_qs, key_of(request.headers)
        seen.headers = {name.lower(): value for name, value in request.headers.items()}
        seen.streamed = seen.body.get("stream", seen.api == "ollama") or "alt=sse" in seen.path
        self.in_flight += 1
        self.max_in_flight = max(self.max_in_flight, self.in_flight)
        try:
            latency_s = self.model_latency_s.get(seen.model, self.latency_s)
            answer, fault, headers, wait_s = self.decide(seen, latency_s)
            if self.shared_window and seen.billed:
                self._share_cache()
            if seen.streamed and seen.billed and (not fault or fault.midway or fault.kind in _STREAM_FAULTS):
                return await self._stream(request, seen, answer, fault, headers, latency_s)
            if seen.billed and self.idle_timeout_s and latency_s > self.idle_timeout_s:
                latency_s, fault, seen.fault = self.idle_timeout_s, Fault("504"), "504"
            if latency_s and (seen.billed or seen.fault in ("500", "502", "503", "529")):
                await asyncio.sleep(latency_s)
            if seen.fault == "cache_full":
                answer, fault = None, Fault("cache_full")
            body = answer and write_reply(seen, answer, empty=seen.fault == "empty")
            response = await self.respond(request, seen, body, fault, wait_s)
            response.headers.update(headers)
            if self.compress:
                response.enable_compression(web.ContentCoding.gzip)
            return response
        finally:
            self.in_flight -= 1
            seen.ended = time.monotonic()
            seen.status = seen.status or 0
            if not self.keep_bodies:
                seen.messages, seen.body, seen.headers, seen.marked_prefix = [], {}, {}, None

    async def _stream(self, request, seen, answer, fault, headers, latency_s):
        kind = "application/x-ndjson" if seen.api == "ollama" else "text/event-stream"
        response = web.StreamResponse(headers=headers | {"content-type": kind})
        if self.compress:
            response.enable_compression(web.ContentCoding.gzip)
        await response.prepare(request)
        await asyncio.sleep(latency_s)
        if seen.fault == "cache_full":
            fault = Fault("cache_full", midway=True)
        error = write_error(seen, fault)[1] if fault and fault.midway else None
        events = write_stream(seen, write_reply(seen, answer, empty=seen.fault == "empty"), error)
        seen.status = 200
        for event in events[: len(events) // 2] if seen.fault in ("cut", "drop") else events:
            await response.write(event)
        if seen.fault == "drop":
            request.transport.abort()
        return response

    def _share_cache(self):
        active = [it for it in self.seen if it.billed and not it.ended]
        if sum(it.input_tokens + it.output_tokens for it in active) > self.shared_window:
            for it in active:
                self.bills[it.model] -= it.cost_usd
                it.fault, it.billed, it.cost_usd = "cache_full", False, 0.0

    async def respond(self, request, seen, body, fault, wait_s=None):
        """The HTTP response: `body`, or what `fault` makes of it."""
        kind = fault and fault.kind
        if kind in ("hang", "drop"):
            seen.status = 0
            if kind == "hang":
                await asyncio.Event().wait()
            if request.transport:
                request.transport.abort()
            return web.Response()
        if kind == "redirect":
            seen.status = 307
            return web.Response(status=307, headers={"location": self.url + request.path_qs})
        if kind == "502":
            seen.status = 502
            page = "<html><head><title>502 Bad Gateway</title></head><body>Bad Gateway</body></html>"
            return web.Response(status=502, text=page, content_type="text/html")
        seen.status = 200
        if kind not in (None, "cut", "empty"):
            seen.status, body = write_error(
                seen,
                fault,
                window=self.window,
                wait_s=wait_s,
                tpm=self.tpm,
                tpm_counts_cap=self.tpm_counts_cap,
            )
        data = json.dumps(body).encode()
        data = data[: len(data) // 2] if kind == "cut" else data
        return web.Response(status=seen.status, body=data, content_type="application/json")

    def decide(self, seen, latency_s=0.0):
        """Record and bill a request. Gives its answer, its fault, its headers and the wait to ask for."""
        seen.number, seen.time = len(self.seen), time.monotonic()
        tools = seen.body.get("tools")
        seen.input_tokens = count_tokens(seen.prompt) + (count_tokens(json.dumps(tools)) if tools else 0)
        self.seen.append(seen)
        meters = [] if seen.batch else self._meters_for(seen)
        answer, fault, wait_s = None, None, 0.0
        room = 1 if self.window_ends_reply else seen.max_tokens or 0
        if self.key and seen.key != self.key:
            fault = Fault("bad_key")
        elif not seen.batch and (broken := broken_rule(seen)):
            fault = broken
        elif self.window and seen.input_tokens + room > self.window:
            fault = Fault("overflow")
        elif any(unit == "tokens" and amount > limit for unit, _, amount, limit in meters):
            fault = Fault("above_quota")
        elif wait_s := max(
            (meter.wait_s(n, limit, seen.time, self) for _, meter, n, limit in meters), default=0
        ):
            fault = Fault("rate_limit")
        else:
            answer, fault = self._answer(seen, latency_s)
            for unit, meter, amount, limit in meters:
                replied = seen.output_tokens if unit == "tokens" and not self.tpm_counts_cap else 0
                meter.admit(amount + replied, limit, seen.time, self)
        seen.fault = fault and fault.kind
        headers = {}
        for unit, meter, _, limit in meters if self.announce else ():
            headers |= limit_headers(seen.api, unit, *meter.state(limit, seen.time))
        if seen.fault != "rate_limit" or not self.retry_after:
            return answer, fault, headers, None
        wait_s = (wait_s or 0.05) if self.retry_after_s is None else self.retry_after_s
        return answer, fault, headers | retry_headers(seen.api, wait_s), wait_s

    def _meters_for(self, seen):
        tokens = seen.input_tokens + ((seen.max_tokens or 0) if self.tpm_counts_cap else 0)
        scope = seen.model if self.quota_per_model else None
        return [
            (unit, self._meters[unit, scope], amount, limit)
            for unit, amount, limit in (("requests", 1, self.rpm), ("tokens", tokens, self.tpm))
            if limit
        ]

    def _answer(self, seen, latency_s):
        fault = None
        if self.fault_rate and self._chance.random() < self.fault_rate:
            fault = Fault(self._chance.choice(self.fault_kinds))
        answer = fault if fault and not FAULTS[fault.kind] else self.answer(seen)
        if isinstance(answer, Fault):
            fault, answer = answer, "A reply that never arrives whole."
        if fault and (seen.batch or not (FAULTS[fault.kind] or (fault.midway and seen.streamed))):
            return None, fault
        cap = min(
            filter(None, (seen.max_tokens, self.window and self.window - seen.input_tokens)), default=None
        )
        answer = _capped(Answer(answer) if isinstance(answer, str) else answer, seen, cap)
        if self.prefix_cache:
            seen.cached_tokens, seen.cache_write_tokens = self._prefixes.use(
                seen, self.cache_min_tokens, seen.time + latency_s
            )
        input_price, output_price = self.model_price.get(seen.model, self.price)
        weighted = seen.input_tokens - 0.9 * seen.cached_tokens + 0.25 * seen.cache_write_tokens
        seen.cost_usd = (weighted * input_price + seen.output_tokens * output_price) / (
            2e6 if seen.batch else 1e6
        )
        seen.billed = True
        self.bills[seen.model] = self.bills.get(seen.model, 0.0) + seen.cost_usd
        return answer, fault


def _capped(answer, seen, cap):
    """`answer` cut to `cap` tokens. Sets the tokens that it used."""
    if cap and seen.path.startswith("/xai/"):
        cap += answer.reasoning_tokens  # xAI's cap counts only what is visible.
    written = answer.text + (json.dumps(answer.tool_calls) if answer.tool_calls else "")
    seen.output_tokens = answer.reasoning_tokens + count_tokens(written)
    if cap is None or seen.output_tokens <= cap:
        return answer
    seen.output_tokens = cap
    reasoning = min(answer.reasoning_tokens, cap)
    text = answer.text[: (cap - reasoning) * 4]
    return replace(answer, text=text, finish="length", tool_calls=(), reasoning_tokens=reasoning)
