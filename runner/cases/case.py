"""One admission, its entry in a dataset, and the seeded order of entries."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from runner.tasks import Task


@dataclass(frozen=True, slots=True)
class Case:
    """A validated case. It belongs to the tasks in its `gold`, whose codes are normalised and not empty."""

    id: str
    patient: str
    """The case's own id where the data names no patient."""
    gold: Mapping[Task, tuple[str, ...]]
    profile: Mapping[str, str | int | float] = field(default_factory=dict)
    note: str = ""
    labs: str = ""
    radiology: str = ""
    history: tuple[str, ...] = ()
    """Earlier diagnoses, most recent first: each an ICD-10-CM code, a code then its title, or a title."""
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    restricted: bool = False


@dataclass(frozen=True, slots=True)
class CaseEntry:
    """What a dataset keeps in memory about each case, so that its text can stay on disk."""

    id: str
    patient: str
    tasks: tuple[Task, ...]
    restricted: bool


def shuffled(entries: Iterable[CaseEntry], seed: int) -> list[CaseEntry]:
    """A shuffle by hash: the same on every Python, for every task and for any order of the file's rows."""
    return sorted(entries, key=lambda entry: hashlib.sha256(f"{seed}:{entry.id}".encode()).digest())
