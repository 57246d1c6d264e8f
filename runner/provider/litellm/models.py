"""litellm's facts about models and prefixes, read from its JSON files without importing it."""

import re
from contextlib import suppress
from functools import cache

from runner.provider.litellm import library
from runner.provider.litellm.price_table import PriceRow, bundled_rows, read_bundled, rows

_FAMILIES = (
    (re.compile(r"(ft:)?(gpt-|chatgpt-|o\d)"), "openai"),
    (re.compile(r"claude-"), "anthropic"),
    (re.compile(r"gemini-"), "gemini"),
    (re.compile(r"grok-"), "xai"),
)


def _prefix_of(row: PriceRow) -> str:
    return str(row.get("litellm_provider", "")).removesuffix("_converse").partition("-")[0]


@cache
def listed_prefixes() -> frozenset[str]:
    """The prefixes that litellm's files name, which are nearly all."""
    found = {_prefix_of(row) for row in bundled_rows().values()}
    with suppress(OSError, KeyError):  # Without these lists, `has_prefix` is only slower.
        found.update(read_bundled("llms/openai_like/providers.json"))
        found.update(read_bundled("provider_endpoints_support_backup.json")["providers"])
    return frozenset(found - {""})


def has_prefix(prefix: str) -> bool:
    """Whether litellm knows the prefix. One that its files do not name costs an import."""
    if prefix in listed_prefixes():
        return True
    with library.configured() as litellm:
        return prefix in litellm.provider_list


def resolve_alias(prefix: str, name: str) -> str:
    """The model that litellm would send for `name`. An alias changes meaning with litellm's releases."""
    for key in (f"{prefix}/{name}", name):
        target = bundled_rows().get(key, {}).get("alias_of")
        if target and _prefix_of(bundled_rows().get(target, {})) == prefix:
            return str(target).removeprefix(f"{prefix}/")
    return name


def find_row(prefix: str, name: str) -> PriceRow:
    """The table's row for exactly this model, or an empty one. A look-alike's price is never borrowed."""
    if prefix == "bedrock":
        name = name.removeprefix("converse/").removeprefix("invoke/")
    if row := rows().get(f"{prefix}/{name}"):
        return row
    row = rows().get(name, {})
    return row if _prefix_of(row) == prefix else {}


def prefix_for_bare(name: str) -> str | None:
    """The prefix that a name such as `gpt-6-luna` implies."""
    for pattern, prefix in _FAMILIES:
        if pattern.match(name):
            return prefix
    row = rows().get(name, {})
    return _prefix_of(rows().get(row.get("alias_of", ""), row)) or None
