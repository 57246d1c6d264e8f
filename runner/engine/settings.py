"""A run's options, validated once, whether they come from flags, a TOML file or Python."""

import difflib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
)

from runner import limits
from runner.cases.layout import Layout
from runner.errors import InputError
from runner.provider.arguments import RESERVED_PARAMETERS
from runner.tasks import Task, as_task

_ROW_NAME_CHARS = 60


def split_words(value: object) -> object:
    """Lists may be written with commas, and a repeated entry counts once."""
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        return value
    return tuple(dict.fromkeys(word.strip() for part in parts for word in part.split(",") if word.strip()))


def _strategies(value: object) -> object:
    """Names, which may be written with commas, and functions."""
    found: list[object] = []
    for part in value if isinstance(value, list | tuple) else [value]:
        if not (isinstance(part, str) or callable(part)):
            raise ValueError("give a strategy's name, FILE.py:NAME, MODULE:NAME, or in Python a function")
        found += [word.strip() for word in part.split(",")] if isinstance(part, str) else [part]
    return tuple(each for number, each in enumerate(found) if each != "" and each not in found[:number])


def _pair(separator: str, form: str) -> BeforeValidator:
    def split(value: object) -> object:
        parts = value.replace("$", "").split(separator) if isinstance(value, str) else value
        if not isinstance(parts, list | tuple) or len(parts) != 2:
            raise ValueError(f"write it as {form}")
        return parts

    return BeforeValidator(split)


def _parameters(value: object) -> object:
    if isinstance(value, list | tuple):
        pairs = [str(each).partition("=") for each in value]
        if not all(name.strip() and equals for name, equals, _ in pairs):
            raise ValueError("write each as KEY=VALUE")
        value = {name.strip(): _json_or_text(text) for name, _, text in pairs}
    if isinstance(value, Mapping):
        nested = value.get("extra_body")
        if reserved := RESERVED_PARAMETERS & {*value, *(nested if isinstance(nested, Mapping) else ())}:
            hint = " Use --max-tokens" if min(reserved).startswith("max_") else " See --help for its option"
            raise ValueError(f"{min(reserved)} cannot be set this way.{hint}")
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("values must be JSON: numbers, text, true or false, lists or tables") from None
    return value


def _json_or_text(text: str) -> object:
    try:
        return json.loads({"True": "true", "False": "false"}.get(text, text))
    except ValueError:
        return text
    except RecursionError:
        raise ValueError(limits.TOO_DEEP) from None


def _columns(value: Any) -> object:
    try:
        return Layout.of(value).as_json()["columns"]
    except InputError as error:
        raise ValueError(str(error).removeprefix("--columns: ").removesuffix(".")) from None


def _named_rows(value: object) -> object:
    """Rows are tables by name, or a list of tables that each have a `name`."""
    if isinstance(value, list | tuple):
        if not all(isinstance(row, Mapping) and isinstance(row.get("name"), str) for row in value):
            raise ValueError("each row needs a name. Write it as [rows.NAME]")
        named = {row["name"]: {key: it for key, it in row.items() if key != "name"} for row in value}
        if len(named) < len(value):
            raise ValueError("two rows have the same name")
        value = named
    for name, row in value.items() if isinstance(value, Mapping) else ():
        if not isinstance(row, Mapping | RowSettings):
            raise ValueError("each row is a table. Write it as [rows.NAME]")
        is_plain = isinstance(name, str) and name.isprintable() and name == " ".join(name.split())
        if not (is_plain and 0 < len(name) <= _ROW_NAME_CHARS and set(name).isdisjoint("[]")):
            raise ValueError(
                f"a row's name is 1 to {_ROW_NAME_CHARS} printable characters, with no square bracket or "
                f"spare space, and {ascii(name)[:80]} is not"
            )
    return value


WordList = Annotated[tuple[str, ...], BeforeValidator(split_words)]
Strategies = Annotated[tuple[str | Callable[..., Any], ...], BeforeValidator(_strategies)]
Positive = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0)]
Money = Annotated[float, Field(ge=0, le=1e9)]
Prices = Annotated[tuple[Money, Money], _pair(",", "IN,OUT in USD per million tokens, such as 0.10,0.50")]
Part = Literal["profile", "note", "labs", "radiology", "history"]
Parts = Annotated[tuple[Part, ...], BeforeValidator(split_words)]
Parameters = Annotated[dict[str, Any], BeforeValidator(_parameters)]
Turns = Annotated[int, Field(ge=1, le=50)]
Shots = Annotated[int, Field(ge=0, le=200)]


class ModelSettings(BaseModel):
    """What may differ from one model to the next."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    api_base: str | None = None
    key_variable: str | None = None
    price: Prices | None = None
    max_tokens: Positive | None = None
    window: Positive | None = None
    concurrency: Positive | None = None
    rpm: Rate | None = None
    tpm: Rate | None = None
    timeout: Rate | None = None
    params: Parameters = {}

    @field_validator("key_variable")
    @classmethod
    def _not_a_key(cls, value: str | None) -> str | None:
        """The name appears in messages, so a key that was put in its place must go no further."""
        if value and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", value):
            raise ValueError("give the name of the variable that holds the key, such as MY_API_KEY")
        return value


_Settings = TypeVar("_Settings", bound=ModelSettings)


class RowSettings(BaseModel):
    """What may differ from one named row to the next. What a row leaves out is as in the rest of the run."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    model: Annotated[str, Field(min_length=1)] | None = None
    prompts: Path | None = None
    params: Parameters = {}
    max_tokens: Positive | None = None
    strategy: Annotated[Strategies, Field(min_length=1, max_length=1)] | None = None
    turns: Turns | None = None
    shots: Shots | None = None
    examples: Literal["random", "similar"] | None = None
    example_model: str | None = None
    without: Parts | None = None
    format: Literal["text", "json"] | None = None

    def over(self, settings: _Settings) -> _Settings:
        """The run's settings, or a model's, with this row's in their place."""
        own = {name: value for name, value in self if value is not None and name != "model"}
        own["params"] = settings.params | self.params
        return settings.model_copy(update={name: own[name] for name in own.keys() & vars(settings).keys()})


class Settings(ModelSettings):
    """Each field is the flag of the same name. docs/commands.md explains them."""

    providers: WordList = ()
    models: WordList = ()
    model: dict[str, ModelSettings] = {}
    rows: Annotated[dict[str, RowSettings], BeforeValidator(_named_rows)] = {}
    providers_dir: Path | None = None
    data: str | Path = "sample"
    columns: Annotated[dict[str, list[str]], BeforeValidator(_columns)] = {}
    long: bool = False
    vocab: Path | None = None
    tasks: Annotated[tuple[Task, ...], BeforeValidator(split_words)] = ()
    limit: Positive | None = None
    seed: int = 0
    shard: Annotated[tuple[int, Positive], _pair("/", "I/N, with I from 0 to N-1")] | None = None
    cache: Path = Path("cache")
    strategy: Annotated[Strategies, Field(min_length=1)] = ("zero-shot",)
    turns: Turns = 5
    shots: Shots = 0
    examples: Literal["random", "similar"] = "random"
    example_model: str | None = None
    without: Parts = ()
    format: Literal["text", "json"] = "text"
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    reprompts: Annotated[int, Field(ge=0, le=10)] = 2
    reprompt_again: bool = False
    ask_again: bool = False
    prompts: Path | None = None
    matcher: str = "clinical"
    embedding_model: str | None = None
    labels: Path | tuple[str, ...] | None = None
    corrections: Path | None = None
    budget: Money | None = None
    precision: Annotated[float, Field(gt=0, lt=0.5)] | None = None
    batch: bool = False
    resubmit: bool = False
    patience: Rate | None = None
    allow_restricted: WordList = ()

    _flags: dict[str, Any] = PrivateAttr(default_factory=dict)
    _votes: int = PrivateAttr(default=1)
    _is_review: bool = PrivateAttr(default=False)

    @property
    def votes(self) -> int:
        return self._votes

    @property
    def is_review(self) -> bool:
        return self._is_review

    def for_review(self) -> "Settings":
        """The cases are another run's phrases, and what is made of them is no result."""
        settings = self.model_copy()
        settings._is_review = True
        return settings

    def for_voting(self) -> "Settings":
        """The repeats are the samples of a vote, and so each case has one answer."""
        settings = self.model_copy(update={"repeats": 1})
        settings._votes = self.repeats
        return settings

    @property
    def flags(self) -> Mapping[str, Any]:
        """What was given beside a run file."""
        return self._flags

    @property
    def layout(self) -> Layout:
        return Layout.of(self.columns, self.long)

    @field_validator("tasks", mode="before")
    @classmethod
    def _known_tasks(cls, value: object) -> object:
        names = split_words(value)
        if not isinstance(names, tuple) or not all(isinstance(name, str) for name in names):
            return value
        return () if names == ("all",) else tuple(map(as_task, names))

    @field_validator("shard")
    @classmethod
    def _shard_in_range(cls, value: tuple[int, int] | None) -> tuple[int, int] | None:
        if value and not 0 <= value[0] < value[1]:
            raise ValueError(f"shards are numbered from 0 to {value[1] - 1}")
        return value


def validate_settings(values: Mapping[str, Any], *, file: Path | None = None) -> Settings:
    """Validate options. An error names the flag, or the key of `file`."""
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        place = [part for part in problem["loc"] if isinstance(part, str) and "[" not in part]
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden" and place[0] == "rows":
            message = _not_for_a_row(place[-1])
        elif problem["type"] == "too_long" and place[0] == "rows":
            message = "a row has one strategy. Give each of the others a row of its own"
        elif problem["type"] == "extra_forbidden":
            near = difflib.get_close_matches(place[-1], list(Settings.model_fields), 1)
            message = "there is no such setting" + (f" here. Did you mean {near[0]}?" if near else "")
        elif place == ["model"]:
            message = "this holds a table for each model. To name the models, write models"
        flag = "--" + {"params": "param"}.get(place[0], place[0]).replace("_", "-")
        flag = ".".join(place) if place[0] == "rows" else flag
        where = f"{file}, key {'.'.join(place)}" if file else flag
        raise InputError(f"{where}: {message[0].lower()}{message[1:]}{'.' * (message[-1] != '?')}") from None


def _not_for_a_row(key: str) -> str:
    if key in ModelSettings.model_fields:
        return 'the rows of a model share this. Put it in the model\'s table, [model."ID"]'
    if key in Settings.model_fields and key != "models":
        return "all rows share this. Put it at the top of the file, before the first table"
    return f"a row has no such setting. It may set {', '.join(RowSettings.model_fields)}"
