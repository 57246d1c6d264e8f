"""Work out which models a run evaluates, and what each is sent: its window, output cap and parameters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from runner.ask.asker import Target
from runner.engine import guard
from runner.engine.settings import ModelSettings, Settings
from runner.errors import InputError
from runner.provider.arguments import check_names
from runner.provider.catalog import Catalog
from runner.provider.model import EMBEDDED, Limits, Model
from runner.provider.prices import Price
from runner.store import Store, replies
from runner.store.caps import store_cap
from runner.strategy.baselines import BASELINES

_SIZES = ("window", "max_output", "max_tokens")
_LEAST_PROMPT_TOKENS = 256
_GIVE_PRICE = "Give it with --price IN,OUT (USD per million tokens) or in the provider's file."


@dataclass
class ChosenModels:
    models: dict[str, tuple[Model, ModelSettings]] = field(default_factory=dict)
    """By id, each with the settings that were given for it alone."""
    row_names: dict[str, list[str]] = field(default_factory=dict)
    """The named rows of each model that has any, by its id."""
    baselines: list[str] = field(default_factory=list)
    consent: frozenset[str] = frozenset()
    notices: list[str] = field(default_factory=list)
    keyless: bool = False
    """No provider was ready, so the embedded model stands in."""


def choose_models(settings: Settings, environment: Mapping[str, str], *, restricted: bool) -> ChosenModels:
    if not (settings.providers or settings.models):
        _check_rows_name_models(settings)
    if not (settings.providers or settings.models or settings.rows):
        raise InputError("Say what to evaluate: --providers all, --providers NAME or --models LITELLM_ID.")
    catalog = Catalog(environment, settings.providers_dir)
    chosen = ChosenModels(consent=guard.read_consent(settings.allow_restricted, catalog))
    own = {catalog.model(name).id: values for name, values in settings.model.items()}
    left_out: dict[str, None] = {}
    names = _names(settings, catalog, chosen)
    if settings.rows:
        names |= _assign_rows(settings, names, catalog, chosen)
    for name, by_name in names.items():
        if name.startswith("baseline/"):
            if name not in BASELINES:
                raise InputError(f"Unknown model {name!r}. The baselines are {' and '.join(BASELINES)}.")
            chosen.baselines.append(name)
            continue
        values = own.get(catalog.model(name).id, ModelSettings())
        price = values.price or settings.price
        model = catalog.model(
            name,
            api_base=values.api_base or settings.api_base,
            key_variable=values.key_variable or settings.key_variable,
            price=price and Price.flat(*price),
            window=values.window or settings.window,
        )
        if not restricted or guard.may_receive(model, chosen.consent):
            chosen.models[model.id] = (model, values)
        elif by_name:
            raise guard.refusal(model)
        else:
            left_out[model.provider.name] = None
    if unused := [name for name in own if name not in chosen.models]:
        chosen.notices.append(f"These have settings, but are not in this run: {', '.join(unused)}.")
    if left_out:
        chosen.notices.append(guard.left_out(left_out))
    _check_one_provider(settings, chosen)
    return chosen


def _names(settings: Settings, catalog: Catalog, chosen: ChosenModels) -> dict[str, bool]:
    """Each model's name, and whether the user asked for it by name rather than through `all`."""
    names: dict[str, bool] = {}
    providers = [name.lower() for name in settings.providers]
    if "all" in providers:
        ready = [provider for provider in catalog.providers if catalog.ready(provider)]
        if not ready and not settings.models:
            chosen.keyless = True
            ready = [catalog.named(EMBEDDED)]
            chosen.notices.append(
                "No API key was found, in the environment or in ./.env, so a small model is evaluated in "
                "this process instead. It shows how a run works; its scores will be poor."
            )
        names |= {name: False for provider in ready for name in catalog.default_models(provider)}
    for name in providers:
        if name in ("all", "baseline", "baselines"):
            names |= dict.fromkeys(BASELINES, True)
            continue
        provider = catalog.named(name)
        if not (defaults := catalog.default_models(provider)):
            raise InputError(
                f"{provider.name} has no default model. Set {' and '.join(catalog.missing(provider))}, "
                f"or use --models {provider.prefix}/NAME."
            )
        names |= dict.fromkeys(defaults, True)
    return names | dict.fromkeys(settings.models, True)


def _check_rows_name_models(settings: Settings) -> None:
    for name, row in settings.rows.items():
        if row.model is None:
            raise InputError(f"Row {name!r} has no model. Give it one, or list `models` for all such rows.")


def _assign_rows(
    settings: Settings, names: Collection[str], catalog: Catalog, chosen: ChosenModels
) -> dict[str, bool]:
    """Give each row to its own model, or to each of `names`. Returns the names that rows ask for.

    Models that are chosen by a flag replace the run file's, and so leave out the rows of any other.
    """
    listed = dict.fromkeys(catalog.model(name).id for name in names if not name.startswith("baseline/"))
    by_flag = settings.flags.get("models") or settings.flags.get("providers")
    asked_for: dict[str, bool] = {}
    left_out = []
    for name, row in settings.rows.items():
        if row.model and row.model.startswith("baseline/"):
            raise InputError(f"Row {name!r}: a baseline has no variants. List {row.model} under `models`.")
        models = [catalog.model(row.model).id] if row.model else list(listed)
        if not models or (by_flag and models[0] not in listed):
            left_out.append(name)
            continue
        asked_for |= {row.model: True} if row.model else {}
        for model in models:
            chosen.row_names.setdefault(model, []).append(name)
    if left_out:
        chosen.notices.append(f"These rows are left out, having no model in this run: {', '.join(left_out)}.")
    return asked_for


def _check_one_provider(settings: Settings, chosen: ChosenModels) -> None:
    """One address or key for several providers would hand each one's key to the others."""
    for name in ("api_base", "key_variable"):
        sharing = {model.provider.name for model, own in chosen.models.values() if not getattr(own, name)}
        if getattr(settings, name) and (len(sharing - {EMBEDDED}) > 1 or chosen.keyless):
            raise InputError(
                f"--{name.replace('_', '-')} needs the models of one provider, and these are of "
                f"{', '.join(sorted(sharing))}. Name one with --models, or give each its own with --config."
            )


def make_target(model: Model, own: ModelSettings, settings: Settings, store: Store) -> Target:
    model = _with_first_sizes(model, own.window or settings.window, store)
    cap = own.max_tokens or settings.max_tokens or model.max_tokens
    cap = min(cap, model.max_output or cap)
    if model.window and model.window - cap < _LEAST_PROMPT_TOKENS:
        raise InputError(
            f"{model.id} has a window of {model.window} tokens, and an output cap of {cap} leaves no room "
            "for the prompt. Lower --max-tokens, or raise --window."
        )
    parameters = {**settings.params, **own.params, "max_tokens": cap}
    check_names(model, parameters)
    if settings.budget is not None:
        check_priced(model, "--budget")
    if (settings.budget is not None or store_cap(store)) and not (own.price or settings.price):
        _check_service_tier(model, parameters)
    limits = Limits(*(getattr(own, name) or getattr(model.limits, name) for name in vars(model.limits)))
    timeout_s = own.timeout or settings.timeout or model.timeout_s
    return Target(replace(model, limits=limits, timeout_s=timeout_s), parameters)


def provider_limits(model: Model, settings: Settings) -> Limits:
    """The ceilings that a provider's models share: flags over its file."""
    limits = model.provider.limits
    return Limits(*(getattr(settings, name) or value for name, value in vars(limits).items()))


def _with_first_sizes(model: Model, window: int | None, store: Store) -> Model:
    """Sizes that come from litellm's table stay as first seen. Otherwise an upgrade would change prompts
    and caps, and so every cache key. Sizes that the user or a provider file declares take effect at once."""
    in_file = {**model.provider.model_defaults, **model.provider.model_settings.get(model.name, {})}
    declared = [
        model.endpoint,
        window,
        {name: in_file[name] for name in (*_SIZES, "like") if name in in_file},
    ]
    sizes = replies.pinned_sizes(store, model.id, declared)
    if sizes and model.window and not sizes["window"]:  # The table has gained the model.
        replies.forget_unused_sizes(store, model.id)
        sizes = replies.pinned_sizes(store, model.id, declared)
    if sizes is None:
        sizes = {name: getattr(model, name) for name in _SIZES}
        if not store.read_only:
            replies.pin_sizes(store, model.id, declared, sizes)
    return replace(model, **sizes)


def check_priced(model: Model, budget: str) -> None:
    if model.price is None:
        raise InputError(
            f"{budget} needs a price, and that of {model.id} is unknown. {_GIVE_PRICE} "
            "For a new model, try providers --update-prices."
        )


def _check_service_tier(model: Model, parameters: dict[str, Any]) -> None:
    tier = parameters.get("extra_body", {}).get("service_tier")
    if tier not in (None, "default", "flex", "standard_only"):
        raise InputError(
            f"A budget needs a price, and service_tier changes that of {model.id}. {_GIVE_PRICE}"
        )
