"""What an answer says, once read."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["list", "none", "refusal", "unreadable"]


@dataclass(frozen=True, slots=True)
class Item:
    """One decision: a written code (normalised, but perhaps invented), a phrase, or both."""

    code: str | None
    phrase: str | None


@dataclass(frozen=True, slots=True)
class Parsed:
    """Only the outcome `list` has items. `none` is a clear statement that nothing is needed."""

    outcome: Outcome
    items: tuple[Item, ...] = ()
