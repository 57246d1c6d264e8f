"""Read and check provider files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from runner.errors import InputError
from runner.provider.model import BatchApi, JsonMode, Limits, Provider
from runner.text import suggestion
from runner.toml_files import read_toml

# Each description completes the message "KEY must be ...".
_Name = Annotated[str, Field(pattern=r"^\S+$")]
_Variable = Annotated[str, Field(pattern=r"^\w+$")]
_Rate = Annotated[float | None, Field(ge=0)]
_Text = Annotated[str | None, Field(min_length=1, description="text in quotes")]
_Word = Annotated[str | None, Field(pattern=r"^[\w.-]+$", description="one word in quotes, with no slash")]
_Names = Annotated[list[_Name] | None, Field(description='a list of names, such as ["a", "b"]')]
_Variables = Annotated[
    list[_Variable] | None, Field(description='a list of variable names, such as ["MY_KEY"]')
]
_Flag = Annotated[bool | None, Field(description="true or false")]
_Count = Annotated[int | None, Field(gt=0, description="a whole number above zero")]
_Amount = Annotated[float | None, Field(gt=0, description="a number above zero")]


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _Price(_Table):
    input: _Rate
    output: _Rate
    cached: _Rate = None
    cache_write: _Rate = None


class _ModelSettings(_Table):
    """What may be said of one model, or at the top of a file of them all."""

    window: _Count = None
    max_output: _Count = None
    max_tokens: _Count = None
    timeout_s: _Amount = None
    supports_tools: _Flag = None
    supports_schema: _Flag = None
    json_mode: JsonMode | None = Field(None, description='"schema" or "object"')
    json_with_tools: _Flag = None
    supports_streaming: _Flag = None
    stream_above: int | None = Field(None, ge=0, description="a whole number of tokens, or 0 for always")
    reasons: _Flag = None
    reasoning_reserve: _Count = None
    like: _Text = None
    price: _Price | None = Field(
        None, description="USD per million tokens, such as { input = 0.1, output = 0.5 }"
    )


class _ModelTable(_ModelSettings):
    concurrency: _Count = None
    rpm: _Amount = None
    tpm: _Amount = None


class _File(_ModelTable):
    """Its own keys, but for `model`, are fields of `Provider`."""

    prefix: _Word = None
    route: _Word = None
    title: _Text = None
    aliases: _Names = None
    key_variables: _Variables = None
    key_optional: _Flag = None
    base_variables: _Variables = None
    base_url: _Text = None
    own_url: _Text = None
    needs_base: _Flag = None
    models: _Names = None
    model_variables: _Variables = None
    required_options: _Names = None
    instead_of_key: _Names = None
    local: _Flag = None
    start_concurrency: _Count = None
    tpm_counts_cap: _Flag = None
    stream_options: _Flag = None
    batch: BatchApi | None = Field(None, description='"openai", "azure", "anthropic" or "gemini"')
    option_variables: dict[str, Annotated[list[_Variable], Field(min_length=1)]] = Field(
        {}, description="a table of lists of variable names"
    )
    model: dict[str, dict[str, Any]] = Field({}, description='a table for each model, headed [model."NAME"]')


def read_providers(folders: Iterable[Path]) -> dict[str, Provider]:
    """Providers by name. A later folder's file changes only the keys that it gives of an earlier one's."""
    merged: dict[str, dict[str, Any]] = {}
    paths: dict[str, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder of provider files.")
        for path in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]")):
            name = path.stem.lower()
            earlier, given = merged.get(name, {}), _read_file(path)
            tables = {key: earlier.get(key, {}) | given.get(key, {}) for key in ("option_variables", "model")}
            merged[name], paths[name] = earlier | given | tables, path
    providers: dict[str, Provider] = {}
    owners: dict[str, str] = {}
    for name, fields in merged.items():
        provider = providers[name] = _provider(name, fields, paths[name])
        if (owner := owners.setdefault(provider.prefix, name)) != name:
            raise InputError(
                f"{paths[name]}: the prefix {provider.prefix} belongs to {owner}.toml. "
                f'To call another server in the same way, write route = "{provider.prefix}" instead.'
            )
    return providers


def _read_file(path: Path) -> dict[str, Any]:
    fields = read_toml(path)
    _check(fields, _File, f"{path}")
    for name, settings in fields.get("model", {}).items():
        _check(settings, _ModelTable, f'{path}, [model."{name}"]')
    return fields


def _check(fields: Mapping[str, Any], table: type[_Table], place: str) -> None:
    """The values are used as they were written: pydantic's copies would turn a price of 0 into 0.0."""
    try:
        table.model_validate(fields)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        if key not in table.model_fields:
            raise InputError(f"{place}: unknown key {key}.{suggestion(key, table.model_fields)}") from None
        raise InputError(f"{place}: {key} must be {table.model_fields[key].description}.") from None


def _provider(name: str, fields: Mapping[str, Any], path: Path) -> Provider:
    if name in ("all", "baseline") or fields.get("prefix") == "baseline":
        raise InputError(f"{path}: the names all and baseline are reserved.")
    options = {option: tuple(variables) for option, variables in fields["option_variables"].items()}
    for key in ("required_options", "instead_of_key"):
        if unknown := set(fields.get(key, ())) - options.keys():
            raise InputError(f"{path}: {key} names {min(unknown)}, which is not in [option_variables].")
    own = fields.keys() - {"model", *_ModelTable.model_fields}
    given: dict[str, Any] = {
        key: tuple(fields[key]) if isinstance(fields[key], list) else fields[key] for key in own
    }
    given = {"prefix": name, "title": name} | given | {"option_variables": options}
    return Provider(
        name=name,
        limits=Limits(fields.get("concurrency"), fields.get("rpm"), fields.get("tpm")),
        model_defaults={key: fields[key] for key in _ModelSettings.model_fields if key in fields},
        model_settings=fields["model"],
        **given,
    )
