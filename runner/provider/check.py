"""Send one tiny request to each model, to see whether its key, address and name work."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner.errors import InputError
from runner.provider.call import CallError, Failure, Quota, Request
from runner.provider.client import Client
from runner.provider.model import Model
from runner.provider.reply import read_reply

_MESSAGES = ({"role": "user", "content": "Reply with the word OK."},)
_CAP = 32
_DEADLINE_S = 60


@dataclass(frozen=True)
class Check:
    model: str
    works: bool
    problem: str | None = None
    """What failed, or what would keep a model that answered from a run with default flags."""
    seconds: float | None = None
    cost_usd: float | None = None


async def check_models(models: Sequence[Model]) -> list[Check]:
    """Nothing is retried or stored."""
    client = Client()
    try:
        unusable = {model.id: problem for model in models if (problem := _prepare(client, model))}
        usable = [model for model in models if model.id not in unusable]
        checks = {it.model: it for it in await asyncio.gather(*(_check(client, model) for model in usable))}
    finally:
        await client.close()
    return [checks.get(model.id) or Check(model.id, False, unusable[model.id]) for model in models]


def check_request(model: Model) -> Request:
    return Request(model.id, model.endpoint, _MESSAGES, {"max_tokens": _CAP})


def _prepare(client: Client, model: Model) -> str | None:
    try:
        client.prepare(model, {"max_tokens": _CAP})
    except InputError as error:
        return str(error)
    return None


async def _check(client: Client, model: Model) -> Check:
    if model.max_tokens > model.stream_above:
        model = replace(model, stream_above=0)  # As a run would be.
    request, started_at = check_request(model), time.monotonic()
    try:
        raw, quota = await client.send(model, request, deadline_s=_DEADLINE_S)
    except CallError as error:
        advice = (
            f" Fix {model.key_variable}." if error.failure is Failure.BAD_KEY and model.key_variable else ""
        )
        return Check(model.id, False, f"{error}{advice}")
    reply, seconds = read_reply(raw), time.monotonic() - started_at
    cost_usd = reply.reported_cost_usd
    if cost_usd is None and model.price and reply.usage:
        cost_usd = model.price.cost(reply.usage)
    if reply.finish == "interrupted":
        return Check(model.id, False, "The provider interrupted its reply.", seconds, cost_usd)
    return Check(model.id, True, _quota_problem(model, quota), seconds, cost_usd)


def _quota_problem(model: Model, quota: Quota) -> str | None:
    tpm = quota.tokens_per_minute
    if tpm and model.provider.tpm_counts_cap and tpm <= model.max_tokens:
        return (
            f"The quota of {tpm:,.0f} tokens a minute is under the output cap of {model.max_tokens:,}, "
            "which counts against it. Lower --max-tokens."
        )
    return None
