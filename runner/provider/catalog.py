"""Which providers are ready, and what a model's id means. Nothing here touches a network."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.folders import shipped
from runner.provider.endpoint import Address, is_loopback, read_address
from runner.provider.files import read_providers
from runner.provider.litellm import models
from runner.provider.litellm.price_table import PriceRow
from runner.provider.model import EMBEDDED, Limits, Model, Provider
from runner.provider.prices import FREE, Price
from runner.text import decode, suggestion, with_line_feeds

_MAX_TOKENS = 8192
_CACHE_MIN_TOKENS = 1024
_CLOUDS = ("azure", "bedrock", "vertex_ai")
_OTHER_KEY_VARIABLES = {
    "friendliai": "FRIENDLI_TOKEN",
    "huggingface": "HF_TOKEN",
    "meta_llama": "LLAMA_API_KEY",
    "perplexity": "PERPLEXITYAI_API_KEY",
    "replicate": "REPLICATE_API_TOKEN",
}


def read_environment() -> dict[str, str]:
    """The process's variables over those of a `.env` in the current folder. A blank value is unset."""
    found: list[tuple[str, str | None]] = []
    if (path := Path(".env")).is_file():
        from dotenv import dotenv_values

        found += dotenv_values(stream=io.StringIO(_read_text(path))).items()
    found += os.environ.items()
    return {name: value.strip() for name, value in found if value and value.strip()}


class Catalog:
    """The shipped providers and those of `folder`, as `environment` sets them up."""

    def __init__(self, environment: Mapping[str, str], folder: Path | None = None) -> None:
        self._environment = environment
        self._by_name = read_providers([shipped("providers"), *([folder] if folder else [])])
        self.providers: tuple[Provider, ...] = tuple(self._by_name[name] for name in sorted(self._by_name))
        self._by_prefix = {alias: it for it in self.providers for alias in (it.name, *it.aliases)}
        self._by_prefix |= {it.prefix: it for it in self.providers}

    def named(self, name: str) -> Provider:
        """The provider with this file name, prefix or alias."""
        word = name.strip().lower()
        if provider := self._by_name.get(word) or self._by_prefix.get(word):
            return provider
        hint = " Give a model's id to --models." if "/" in name else suggestion(name, self._by_name)
        raise InputError(f"Unknown provider {name!r}.{hint} The providers are {', '.join(self._by_name)}.")

    def ready(self, provider: Provider) -> bool:
        """Whether `--providers all` includes it. The embedded model is only the fallback, so it is not."""
        return provider.prefix != EMBEDDED and not self.missing(provider)

    def missing(self, provider: Provider) -> list[str]:
        """The variables to set before the provider's default models can be called."""
        missing = self._missing_credentials(provider, provider.key_variables, provider.key_optional)
        if provider.needs_base and not (self._first(provider.base_variables) or provider.base_url):
            missing += provider.base_variables[:1] or ["base_url"]
        if not self.default_models(provider):
            missing += provider.model_variables[:1] or ["models"]
        return missing

    def default_models(self, provider: Provider) -> list[str]:
        """The ids that `--providers` runs: those of its model variable, else those of its file."""
        variable = self._first(provider.model_variables)
        names = self._value(variable).replace(",", " ").split() if variable else provider.models
        return [f"{provider.prefix}/{name.removeprefix(provider.prefix + '/')}" for name in names]

    def model(
        self,
        id: str,
        *,
        api_base: str | None = None,
        price: Price | None = None,
        key_variable: str | None = None,
        window: int | None = None,
    ) -> Model:
        """The model with this litellm id. It needs no key: `Model.missing` says what sending would need."""
        provider, name = self._split(id.strip())
        route = provider.litellm_prefix
        address = self._address(provider, api_base)
        endpoint = address.url if address and (provider.local or address.url != provider.own_url) else None
        options = {
            option: self._value(variable)
            for option, variables in provider.option_variables.items()
            if (variable := self._first(variables))
        }
        if address and address.api_version:
            options["api_version"] = address.api_version

        key_variables = (key_variable,) if key_variable else provider.key_variables
        own_server = endpoint is not None and route not in _CLOUDS and bool(api_base or is_loopback(endpoint))
        keyless = not key_variable and (provider.key_optional or own_server)
        missing = self._missing_credentials(provider, key_variables, keyless)
        if provider.needs_base and address is None:
            missing += provider.base_variables[:1] or ["base_url"]
        found = self._first(key_variables)
        if not found and provider.instead_of_key and not missing:
            key_variables = provider.option_variables[provider.instead_of_key[0]]

        model = Model(
            id=f"{provider.prefix}/{name}",
            provider=provider,
            endpoint=endpoint,
            key=self._value(found) if found else None,
            key_variable=found or next(iter(key_variables), None),
            missing=tuple(missing),
            options=options,
            login=address.login if address else None,
        )
        settings = {**provider.model_defaults, **provider.model_settings.get(name, {})}
        return _described(model, settings | ({"window": window} if window else {}), price)

    def _value(self, variable: str) -> str:
        return self._environment.get(variable, "").strip()

    def _first(self, variables: Iterable[str]) -> str | None:
        return next(filter(self._value, variables), None)

    def _missing_credentials(
        self, provider: Provider, key_variables: tuple[str, ...], keyless: bool
    ) -> list[str]:
        def unset(options: Iterable[str]) -> list[str]:
            choices = (provider.option_variables[option] for option in options)
            return [variables[0] for variables in choices if not self._first(variables)]

        missing: list[str] = []
        if not (keyless or self._first(key_variables)):
            missing = unset(provider.instead_of_key)
            if len(missing) == len(provider.instead_of_key):
                missing = list(key_variables[:1])
        return missing + unset(provider.required_options)

    def _address(self, provider: Provider, api_base: str | None) -> Address | None:
        route = provider.litellm_prefix
        if route == EMBEDDED:
            return None
        if api_base:
            return read_address(api_base, "--api-base", route)
        if variable := self._first(provider.base_variables):
            return read_address(self._value(variable), variable, route)
        url = provider.base_url or (provider.own_url if provider.local else None)
        return read_address(url, f"base_url in {provider.name}.toml", route) if url else None

    def _split(self, id: str) -> tuple[Provider, str]:
        prefix, slash, name = id.partition("/")
        if not slash:
            prefix, name = models.prefix_for_bare(id) or "", id
        if not (prefix and name and id.isprintable()):
            hint = f" For its default model, use --providers {id}." if id in self._by_name else ""
            raise InputError(f"Unknown model {id!r}. Write PROVIDER/NAME, such as openai/gpt-6-luna.{hint}")
        provider = self._by_prefix.get(prefix.lower()) or self._without_file(prefix.lower(), id)
        if provider.litellm_prefix != EMBEDDED and not models.has_prefix(provider.litellm_prefix):
            raise InputError(
                f"{provider.name}.toml: litellm has no prefix {provider.litellm_prefix}. "
                'For a server that speaks OpenAI\'s format, write route = "hosted_vllm".'
            )
        return provider, models.resolve_alias(provider.litellm_prefix, name)

    def _without_file(self, prefix: str, id: str) -> Provider:
        if not models.has_prefix(prefix):
            hint = suggestion(prefix, self._by_prefix) or suggestion(prefix, models.listed_prefixes())
            raise InputError(
                f"Unknown provider {prefix!r} in the model {id!r}.{hint} "
                "The providers command lists them; a model on your own server is hosted_vllm/NAME."
            )
        stem = re.sub(r"\W", "_", prefix).upper()
        other = _OTHER_KEY_VARIABLES.get(prefix)
        return Provider(
            name=prefix,
            prefix=prefix,
            title=prefix,
            key_variables=(f"{stem}_API_KEY", *([other] if other else [])),
            base_variables=(f"{stem}_API_BASE",),
            limits=Limits(concurrency=64),
            start_concurrency=8,
        )


def _described(model: Model, settings: Mapping[str, Any], price: Price | None) -> Model:
    """`model` with its sizes, abilities and price: from its provider's file first, then litellm's table."""
    route = model.provider.litellm_prefix
    row: PriceRow = {}
    if like := settings.get("like"):
        prefix, _, name = like.partition("/")
        if not (row := models.find_row(prefix, name)):
            raise InputError(f"{model.provider.name}.toml: like = {like!r} is not in litellm's price table.")
    elif not model.provider.local and not model.provider.route:
        row = models.find_row(route, model.name)
    if price is None and "price" in settings:
        price = Price.flat(**settings["price"])
    if price is None:
        regional = route == "vertex_ai" and model.options.get("vertex_location", "global") != "global"
        uplift = row.get("regional_endpoint_uplift_multiplier", 1.0) if regional else 1.0
        price = FREE if model.is_local else Price.from_row(row, uplift=uplift)
    window = settings.get("window") or row.get("max_input_tokens") or None
    max_output = settings.get("max_output") or row.get("max_output_tokens") or None
    caps = (settings.get("max_tokens", _MAX_TOKENS), max_output, window and max(1, window // 4))
    discounted = price is not None and price.discounts_prefix
    may_reason = settings.get("reasons", row.get("supports_reasoning", not row))
    return replace(
        model,
        window=window and int(window),
        max_output=max_output and int(max_output),
        max_tokens=int(min(filter(None, caps))),
        price=price,
        limits=Limits(settings.get("concurrency"), settings.get("rpm"), settings.get("tpm")),
        supports_tools=settings.get("supports_tools", row.get("supports_function_calling")),
        supports_schema=settings.get("supports_schema", row.get("supports_response_schema")),
        json_mode=settings.get("json_mode", model.json_mode),
        json_with_tools=settings.get("json_with_tools", model.json_with_tools),
        supports_streaming=settings.get("supports_streaming", row.get("supports_native_streaming", True)),
        stream_above=settings.get("stream_above", model.stream_above),
        reasons=settings.get("reasons", bool(row.get("supports_reasoning"))),
        reasoning_reserve=settings.get("reasoning_reserve", 0) if may_reason else 0,
        cache_min_tokens=row.get("prompt_cache_min_tokens", _CACHE_MIN_TOKENS) if discounted else None,
        explicit_cache=discounted and (route == "anthropic" or "claude" in model.name.lower()),
        timeout_s=settings.get("timeout_s", model.timeout_s),
    )


def _read_text(path: Path) -> str:
    """A `.env` file's text, however an editor or PowerShell encoded it."""
    try:
        return with_line_feeds(decode(path.read_bytes(), path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
