"""A program that calls `evaluate`, and prints what it finds changed. With an argument it uses litellm too."""

import asyncio
import gc
import json
import logging
import os
import sys
import warnings

import httpx

import runner

LOGGERS = ("", "asyncio", "httpx", "openai", "anthropic", "LiteLLM")
SETTINGS = (
    "cache", "callbacks", "custom_provider_map", "disable_hf_tokenizer_download", "drop_params",
    "num_retries", "provider_list", "success_callback", "suppress_debug_info",
)  # fmt: skip


def state(litellm):
    found = {f"${name}": value for name, value in os.environ.items()}
    for logger in map(logging.getLogger, LOGGERS):
        found[f"{logger.name} level"] = logger.level
        if litellm or logger.name != "LiteLLM":  # Its own logger is litellm's to set up.
            found[f"{logger.name} parts"] = [*logger.filters, *logger.handlers]
    found["gc"] = gc.isenabled(), gc.get_freeze_count(), gc.get_threshold()
    found["warnings"] = [it for it in warnings.filters if "Pydantic" in str(it)]
    found["httpx"] = httpx.AsyncClient.send
    if litellm:
        found |= {name: repr(getattr(litellm, name)) for name in SETTINGS}
        found["models"] = len(litellm.model_cost)
        found["clients"] = dict(litellm.in_memory_llm_clients_cache.cache_dict)
        found["pricing"] = dict(vars(litellm.Logging))
    return found


async def main(litellm):
    logged = []

    async def own_call(text):
        reply = await litellm.acompletion("openai/own", [{"role": "user", "content": text}])
        return reply.choices[0].message.content

    if litellm:

        class Watcher(litellm.integrations.custom_logger.CustomLogger):
            def log_pre_api_call(self, model, messages, kwargs):
                logged.append(messages[-1]["content"][:20])

        litellm.callbacks, litellm.drop_params, litellm.num_retries = [Watcher()], True, 3
        litellm.cache = litellm.Cache()
        await own_call("before")
    before = state(litellm)
    models = ["openai/gpt-6-luna", "anthropic/claude-haiku-5-5", "ollama/stand-in"]
    runner.evaluate(models=models, tasks="diagnoses", limit=1, yes=True, quiet=True)
    after = state(litellm)
    if litellm:
        await own_call("after")
    changed = sorted(name for name in before | after if before.get(name) != after.get(name))
    print(json.dumps({"changed": changed, "logged": logged}))


if __name__ == "__main__":
    logging.getLogger("openai").setLevel(logging.INFO)
    if sys.argv[1:]:
        os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    asyncio.run(main(__import__("litellm") if sys.argv[1:] else None))
