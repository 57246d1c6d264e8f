"""Read a run's settings from its flags and its run file, if it has one. The flags win."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runner.engine.settings import Settings, split_words, validate_settings
from runner.errors import InputError
from runner.toml_files import read_toml

_PATHS = ("data", "cache", "prompts", "providers_dir", "vocab", "labels", "corrections")
_NOT_PATHS = {"data": ("sample", "mimic-demo", "codiesp"), "labels": ("none",), "corrections": ("none",)}


def read_settings(given: Mapping[str, Any], config: Path | None = None) -> Settings:
    """`given` holds the flags or keyword arguments, where None means "not given"."""
    given = {name: value for name, value in given.items() if value is not None}
    flags = validate_settings(given)
    if config is None:
        return flags
    merged = validate_settings(_read_run_file(config), file=config).model_dump(exclude_unset=True)
    rows = merged.get("rows", {}).values()
    rows_name_models = rows and all("model" in row for row in rows)
    if not (merged.get("models") or merged.get("providers") or rows_name_models):
        merged["models"] = list(merged.get("model", ()))
    if flags.models or flags.providers:
        merged |= {"models": (), "providers": ()}
    overrides = flags.model_dump(exclude_unset=True)
    for table in (merged, *merged.get("model", {}).values()):
        parameters = table.get("params", {}) | flags.params
        for name in overrides.keys() & table.keys():
            del table[name]
        table["params"] = parameters
    settings = validate_settings(overrides | merged, file=config)
    settings._flags = overrides
    return settings


def _read_run_file(config: Path) -> dict[str, Any]:
    if not config.is_file():
        raise InputError(f"--config: there is no file {config}.")
    values = _underscored(read_toml(config))
    for key in values.keys() & {"model", "rows"}:
        if isinstance(tables := values[key], dict):
            values[key] = {name: _inner_table(table, config) for name, table in tables.items()}
        elif isinstance(tables, list):
            values[key] = [_inner_table(table, config) for table in tables]
    return _with_paths(values, config)


def _inner_table(table: object, config: Path) -> object:
    return _with_paths(_underscored(table), config) if isinstance(table, dict) else table


def _with_paths(values: dict[str, Any], config: Path) -> dict[str, Any]:
    for name in _PATHS:  # A file's paths are relative to the file, so that it works from any folder.
        if isinstance(value := values.get(name), str) and value not in _NOT_PATHS.get(name, ()):
            values[name] = config.parent / Path(value).expanduser()
    if isinstance(given := values.get("strategy"), str | list):
        names = split_words(given)
        values["strategy"] = [_beside(config, name) for name in names] if isinstance(names, tuple) else given
    return values


def _beside(config: Path, strategy: str) -> str:
    is_file = re.search(r"\.py(:\w+)?$", strategy)
    return str(config.parent / Path(strategy).expanduser()) if is_file else strategy


def _underscored(table: Mapping[str, Any]) -> dict[str, Any]:
    """Keys may be spelt as the flags are."""
    return {
        {"param": "params", "row": "rows"}.get(key, key).replace("-", "_"): value
        for key, value in table.items()
    }
