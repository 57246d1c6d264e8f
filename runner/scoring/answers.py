"""An answer, before and after it is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from runner.parsing import Item
from runner.scoring.counts import Counts
from runner.tasks import Task

AnswerOutcome = Literal["list", "none", "refusal", "unreadable", "filtered", "reasoning"]
"""`filtered`: the provider blocked it. `reasoning`: even a raised cap went wholly on reasoning."""


@dataclass(frozen=True, slots=True)
class Answer:
    outcome: AnswerOutcome
    items: Sequence[Item]
    text: str
    cut_off: bool = False
    reprompts: int = 0
    truncated: bool = False
    samples: Sequence[Sequence[Item]] = ()
    """For a vote, each sample's items. `items` then holds them all."""


WRITTEN = "written"
"""The method of an item whose code is taken as written."""


class ScoredItem(NamedTuple):
    """An item and the codes that it stands for. It is stored as a JSON list in this order.

    Scoring version 1 stored the first five fields alone.
    """

    written: str | None
    """The code as the model wrote it."""
    phrase: str | None
    codes: Sequence[str]
    method: str
    similarity: float
    by_words: Sequence[str] | None = None
    """What the phrase alone stands for. None if there is no phrase, or it was not matched."""
    by_code: Sequence[str] | None = None
    """What the written code alone stands for. None if there is no valid one."""
    flags: Mapping[str, str | None] | None = None
    """Which of `items.FLAGS` apply, each with the code that it concerns, if one is known."""

    @property
    def invented(self) -> bool:
        """Whether the written code does not exist."""
        return bool(self.written) and self.by_code is None and self.method != WRITTEN


@dataclass(frozen=True, slots=True)
class ScoredAnswer:
    label: str
    task: Task
    case_id: str
    repeat: int
    outcome: AnswerOutcome
    text: str
    """The reply that was scored: `parse(text, task, cut_off=cut_off)` gives its items if the outcome is
    `list`. Any other outcome is an empty prediction."""
    items: Sequence[ScoredItem]
    counts: Counts
    first_counts: Counts
    """The score before any reprompt: that of an empty prediction if there was one."""
    turns: Sequence[str] = ()
    """The keys of the requests behind it, in order. Answers may share some."""
    reprompts: int = 0
    truncated: bool = False
    cut_off: bool = False
    uncorrected_counts: Counts | None = None
    """The score without corrections, if the answer has a phrase that one changed."""
