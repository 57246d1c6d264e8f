"""A reply's layout, and what it says once read."""

from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["list", "none", "refusal", "unreadable"]


@dataclass(frozen=True, slots=True)
class Item:
    """One decision: a written code (normalised, but perhaps invented or padded), a phrase, or both."""

    code: str | None
    phrase: str | None


@dataclass(frozen=True, slots=True)
class Parsed:
    """Only the outcome `list` has items. `none` is a clear statement that nothing is needed."""

    outcome: Outcome
    items: tuple[Item, ...] = ()


@dataclass(slots=True)
class Node:
    """A line, a table's row or a JSON value, without marker or markup, and what stands under it."""

    text: str
    children: list["Node"] = field(default_factory=list)
    marked: bool = False
    """Whether layout makes it an entry: it has a marker, or is a heading, a row or an element."""
    bold: int = 0
    """How many characters at its start are emphasised."""
    struck: bool = False
