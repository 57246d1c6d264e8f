"""A provider as its file describes it, and a model with everything needed to call it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from runner.provider.endpoint import is_loopback
from runner.provider.prices import Price

EMBEDDED = "embedded"
AD_TOKEN = "azure_ad_token"
_SECRET_OPTION = re.compile("key|secret|token|credential|password")
JsonMode = Literal["schema", "object"]
BatchApi = Literal["openai", "azure", "anthropic", "gemini"]


@dataclass(frozen=True)
class Limits:
    """Ceilings. None is no ceiling: the limit is learned from the provider's replies."""

    concurrency: int | None = None
    rpm: float | None = None
    tpm: float | None = None


@dataclass(frozen=True)
class Provider:
    """One file of `providers/`, whose README explains each field."""

    name: str
    prefix: str
    """What its models' ids start with."""
    route: str = ""
    """The litellm prefix that calls go through, if it is not `prefix`."""
    title: str = ""
    aliases: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()
    key_optional: bool = False
    base_variables: tuple[str, ...] = ()
    base_url: str | None = field(default=None, repr=False)
    own_url: str | None = None
    needs_base: bool = False
    models: tuple[str, ...] = ()
    """The default models' names, without the prefix."""
    model_variables: tuple[str, ...] = ()
    option_variables: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    required_options: tuple[str, ...] = ()
    instead_of_key: tuple[str, ...] = ()
    local: bool = False
    limits: Limits = Limits()
    start_concurrency: int = 16
    tpm_counts_cap: bool = False
    stream_options: bool = True
    batch: BatchApi | None = None
    model_defaults: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Settings for all its models, such as `window` and `price`."""
    model_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)
    """Settings for single models, by name."""

    @property
    def litellm_prefix(self) -> str:
        return self.route or self.prefix


@dataclass(frozen=True)
class Model:
    id: str
    """Always with its provider's prefix, and with litellm's aliases resolved."""
    provider: Provider
    endpoint: str | None = None
    """The base URL without credentials, or None for the provider's own."""
    key: str | None = field(default=None, repr=False)
    key_variable: str | None = None
    """The variable to name when the key is wrong."""
    window: int | None = None
    """Tokens of input and output together, or None if unknown."""
    max_output: int | None = None
    max_tokens: int = 8192
    """The output cap to send unless the user gives one."""
    price: Price | None = None
    limits: Limits = Limits()
    """This model's own ceilings, beside its provider's."""
    supports_tools: bool | None = None
    supports_schema: bool | None = None
    json_mode: JsonMode = "schema"
    """`object` if it can be held to JSON, but not to a schema."""
    json_with_tools: bool = True
    supports_streaming: bool = True
    stream_above: int = 8192
    """The largest output cap that is sent without streaming."""
    reasons: bool = False
    reasoning_reserve: int = 0
    """Tokens to reserve beyond the output cap, where that cap leaves out reasoning."""
    cache_min_tokens: int | None = None
    """The shortest prefix that the provider caches, or None if it discounts none."""
    explicit_cache: bool = False
    """Whether a prefix is cached only when it is marked."""
    timeout_s: float = 600.0
    missing: tuple[str, ...] = ()
    """The variables that must be set before anything is sent."""
    options: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    """Further arguments for litellm, such as a region or cloud credentials."""
    login: str | None = field(default=None, repr=False)
    """The `user:password` that the base URL held."""

    @property
    def name(self) -> str:
        """The provider's own name for the model."""
        return self.id.partition("/")[2]

    @property
    def litellm_id(self) -> str:
        return f"{self.provider.litellm_prefix}/{self.name}"

    @property
    def ad_token(self) -> str | None:
        """The Azure AD token to send, if there is no key."""
        token = None if self.key else self.options.get(AD_TOKEN)
        return token and token.removeprefix("Bearer ")

    @property
    def secrets(self) -> tuple[str, ...]:
        """What must never be shown or stored."""
        cloud = (value for option, value in self.options.items() if _SECRET_OPTION.search(option))
        password = (self.login or "").partition(":")[2]
        return tuple(filter(None, (self.key, password, *cloud, self.ad_token)))

    @property
    def is_local(self) -> bool:
        """Whether a prompt stays on this machine.

        A commercial prefix on loopback may be a proxy, and a local Ollama relays its `cloud` models to
        Ollama's service. HTTP_PROXY does not count, because the client exempts loopback from it.
        """
        if self.provider.litellm_prefix == EMBEDDED:
            return True
        relayed = self.name.strip().lower().endswith((":cloud", "-cloud"))
        return self.provider.local and is_loopback(self.endpoint) and not relayed
