"""An answer, before and after it is scored."""

from collections.abc import Sequence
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


class ScoredItem(NamedTuple):
    """An item and the codes that it stands for. It is stored as a JSON list in this order."""

    written: str | None
    """The code as the model wrote it. It is an invented one unless `method` is `written`."""
    phrase: str | None
    codes: Sequence[str]
    method: str
    similarity: float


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
