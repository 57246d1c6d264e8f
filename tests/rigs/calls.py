"""What the tests of the client and the batch services share."""

import asyncio

from runner.provider.call import CallError, Request
from runner.provider.catalog import Catalog
from runner.provider.client import Client

LOOKUP = {
    "type": "function",
    "function": {
        "name": "look_up",
        "description": "Find codes.",
        "parameters": {"type": "object", "properties": {"phrase": {"type": "string"}}},
    },
}
SCHEMA = {
    "type": "json_schema",
    "json_schema": {
        "name": "answer",
        "schema": {"type": "object", "properties": {"items": {"type": "array", "items": {"type": "string"}}}},
    },
}


def default_model(server, provider, **variables):
    catalog = Catalog(server.env(provider) | variables)
    return catalog.model(catalog.default_models(catalog.named(provider))[0])


def request_for(model, text="Chest pain. Which ICD-10-CM codes?", *more, **parameters):
    messages = (
        {"role": "system", "content": "You are a physician."},
        {"role": "user", "content": text},
        *more,
    )
    return Request(model.id, model.endpoint, messages, {"max_tokens": 200, **parameters})


def send(model, request=None, *, deadline_s=30, **options):
    """The raw reply and its quota, or the CallError."""

    async def call():
        client = Client()
        try:
            return await client.send(model, request or request_for(model), deadline_s=deadline_s, **options)
        except CallError as error:
            return error
        finally:
            await client.close()

    return asyncio.run(call())
