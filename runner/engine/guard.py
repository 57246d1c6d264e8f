"""Keep restricted records on this machine, unless the user has named who may have them."""

from collections.abc import Collection

from runner.errors import InputError
from runner.provider.catalog import Catalog
from runner.provider.model import Model

NOTICE = "https://physionet.org/news/post/llm-responsible-use"
_WHY = (
    "PhysioNet's agreement forbids sending credentialed records to an outside service unless you have "
    f"verified zero retention, no training and no human review: {NOTICE}"
)
_BATCH = ":batch"


def read_consent(names: Collection[str], catalog: Catalog) -> frozenset[str]:
    """Provider names as their files have them. Consent to `NAME:batch` includes `NAME`."""
    consent = set()
    for written in map(str.lower, names):
        name = written.removesuffix(_BATCH)
        if name == "all":
            raise InputError("--allow-restricted takes each provider by name, once you have verified it.")
        provider = catalog.named(name).name
        consent |= {provider, provider + written[len(name) :]}
    return frozenset(consent)


def may_receive(model: Model, consent: Collection[str]) -> bool:
    return model.is_local or model.provider.name in consent


def refusal(model: Model) -> InputError:
    name = model.provider.name
    if model.provider.local:
        reason = "it is not served from this machine's loopback address"
    elif model.endpoint:
        reason = f"{name} is not a local provider (at any address it may be a proxy to an outside service)"
    else:
        reason = f"{name} is an outside service"
    return InputError(
        f"The data is restricted, so it cannot go to {model.id}: {reason}. {_WHY} "
        f"If you have, add --allow-restricted {name}. Nothing was sent."
    )


def left_out(names: Collection[str]) -> str:
    return (
        f"The data is restricted, so these providers are left out: {', '.join(names)}. {_WHY} "
        "Add --allow-restricted NAME for each that you have verified."
    )


def stays_live(model: Model, consent: Collection[str]) -> bool:
    """Without its own consent, Gemini's batch API is passed over where others' are refused.

    The first release ran Gemini live under `--batch`, and its commands must keep working.
    """
    return model.provider.batch == "gemini" and model.provider.name + _BATCH not in consent


def check_batch(model: Model, consent: Collection[str]) -> None:
    if (name := model.provider.name + _BATCH) not in consent:
        raise InputError(
            f"The data is restricted, and --batch would store it with {model.provider.name} for weeks. "
            f"{_WHY} If your agreement covers batch uploads too, add --allow-restricted {name}. "
            "Nothing was sent."
        )
