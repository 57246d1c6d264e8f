"""A code pool and its file format, which datasets and the compiled built-in pools share."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from runner.digest import canonical
from runner.errors import InputError
from runner.files import derived
from runner.folders import home
from runner.tasks import Task

FORMAT = 2
"""Format 2 adds `drug_rows`. A pool without them is still written as format 1, and keeps its checksum."""


@dataclass(frozen=True)
class Pool:
    """A whole vocabulary, never derived from gold."""

    tree: str
    """The hierarchy's name, shown with results."""
    titles: dict[str, str]
    """Every code, normalised, with its title."""
    names: dict[str, list[str]] = field(default_factory=dict)
    """Further names of a code: inclusion terms, a hospital's test labels, drug names."""
    paths: dict[str, list[str]] = field(default_factory=dict)
    """Coarse levels that a code does not spell: [chapter, block] by ICD-10-CM category, and
    [category, specimen, analyte] by LOINC code. Equal labels are one node, so qualify them."""
    checksum: str = field(default="", compare=False)
    """The SHA-256 of the pool's file, set on reading."""
    drug_rows: list[list[str]] | None = None
    """In an ATC pool, the user's own [name, route, class]. None where gold came from `names`, as a map."""

    def to_bytes(self) -> bytes:
        content = {"tree": self.tree, "titles": self.titles, "names": self.names, "paths": self.paths}
        if self.drug_rows is None:
            return canonical({"format": 1, **content}).encode()
        return canonical({"format": FORMAT, **content, "drug_rows": self.drug_rows}).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Pool":
        content = json.loads(data)
        if content["format"] > FORMAT:
            raise ValueError(f"its format, {content['format']}, needs a newer clibench-eval")
        return cls(
            content["tree"],
            content["titles"],
            content.get("names", {}),
            content.get("paths", {}),
            hashlib.sha256(data).hexdigest(),
            content.get("drug_rows"),
        )


def pool_file(dataset: Path, task: Task) -> Path:
    return dataset / "pools" / f"{task}.json"


def write_pool(dataset: Path, task: Task, pool: Pool) -> Path:
    """Save `pool` in a dataset's folder."""
    path = pool_file(dataset, task)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.write_bytes(pool.to_bytes())
    return path


def read_pool(path: Path) -> Pool:
    try:
        return Pool.from_bytes(path.read_bytes())
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a readable code pool ({error}). Build the dataset again.") from None


def compiled(name: str, compile_pool: Callable[[], Pool]) -> Pool:
    """A pool that is slow to make, kept in the user's cache folder. `name` must change when it would."""
    path = home() / "pools" / f"{name}.json"
    return derived(path, lambda: compile_pool().to_bytes(), Pool.from_bytes)
