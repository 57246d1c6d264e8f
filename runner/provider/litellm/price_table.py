"""litellm's table of prices and windows: the bundled copy, under the rows that the user has added since."""

import importlib.util
import json
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.files import replacing
from runner.folders import home

PriceRow = Mapping[str, Any]

FORMAT = 1


def read_bundled(name: str) -> Any:
    """One of litellm's JSON files, read without importing it."""
    spec = importlib.util.find_spec("litellm")
    if spec is None or spec.origin is None:
        raise InputError("litellm is not installed. Run: pip install litellm")
    return json.loads((Path(spec.origin).parent / name).read_bytes())


@cache
def bundled_rows() -> Mapping[str, PriceRow]:
    table: dict[str, PriceRow] = read_bundled("model_prices_and_context_window_backup.json")
    return table


def rows() -> Mapping[str, PriceRow]:
    path = update_path()
    try:
        stat = path.stat()
    except OSError:
        return bundled_rows()
    return _with_update(path, (stat.st_ino, stat.st_mtime_ns))


def update_path() -> Path:
    return home() / "prices.json"


def read_update(path: Path) -> dict[str, PriceRow]:
    """The added rows. After an upgrade of litellm, only those of models that it does not list itself."""
    try:
        update = json.loads(path.read_bytes())
        if update["format"] != FORMAT:
            raise ValueError
        upgraded = update["litellm"] != version("litellm")
        return {
            id: dict(row) for id, row in update["rows"].items() if not (upgraded and id in bundled_rows())
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} cannot be read. Delete it, or run providers --update-prices.") from None


def save_update(added: Mapping[str, PriceRow]) -> None:
    path, update = update_path(), {"format": FORMAT, "litellm": version("litellm"), "rows": added}
    try:
        with replacing(path) as file:
            file.write(json.dumps(update).encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. CLIBENCH_HOME names its folder.") from None


@lru_cache(1)
def _with_update(path: Path, stamp: tuple[int, int]) -> Mapping[str, PriceRow]:
    return {**bundled_rows(), **read_update(path)}
