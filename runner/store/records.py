"""What the store says about a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from runner.tasks import Task

ZERO_SHOT = "zero-shot"
TABLE = "table-"
"""How the id of a table over several runs starts. It is a name for files, and is not stored."""
REVIEW = "review-"
"""How the id of a model's review of phrases starts. It is stored as a run is, and never listed with them."""

State = Literal["running", "complete", "incomplete", "interrupted"]


@dataclass(frozen=True)
class LeaderboardRow:
    """A line of the leaderboard: one model asked in one way."""

    model: str
    variant: str
    """`zero-shot`, or what differs from it, such as `agent, 3 shots`."""
    tasks: tuple[Task, ...]

    @property
    def label(self) -> str:
        return self.model if self.variant == ZERO_SHOT else f"{self.model} [{self.variant}]"

    @property
    def is_baseline(self) -> bool:
        return self.model.startswith("baseline/")


@dataclass(frozen=True)
class Run:
    id: str
    created_at: float
    identity: Mapping[str, Any]
    """What the id is a checksum of: `data` and `prompts` (checksums), `tasks`, `reprompts`, `repeats`,
    `variants`, and `models` (by id: `endpoint`, `parameters`, `window`, `max_output`).
    A run with named rows also has `rows` (by label: `prompts`, `variant`, `examples`, `parameters`), and
    its `models` have no parameters."""
    rows: tuple[LeaderboardRow, ...]
    data_name: str
    data_path: str
    notice: str | None = None
    restricted: bool = False

    @property
    def repeats(self) -> int:
        return int(self.identity.get("repeats", 1))

    @property
    def data_label(self) -> str:
        """The data's name with the start of its checksum, since two datasets may share a name."""
        return f"{self.data_name} ({self.identity['data'][:8]})"

    def settings_of(self, row: LeaderboardRow) -> dict[str, Any]:
        """The model's entry in the identity, with the `prompts` and `examples` that `row` was asked with.

        In a run with named rows it has the row's `parameters`, and its `variant` too.
        """
        shared = {name: self.identity.get(name) for name in ("prompts", "examples")}
        model = self.identity.get("models", {}).get(row.model, {})
        return {**shared, **model, **self.identity.get("rows", {}).get(row.label, {})}


@dataclass(frozen=True)
class Invocation:
    """One command's work on a run. A run's figures are those of its latest invocation."""

    id: str
    run: str
    started_at: float
    state: State
    owner: str
    """If this process is dead and the state is `running`, it was killed."""
    command: str
    """The command that resumes it."""
    settings: Mapping[str, Any]
    """`seed`, `limit`, `shard` ([index, count]), `precision`, `batch`, `budget_usd`, `allow_restricted`,
    `layout` (how the data's file is read), `version`, and `needs_usd`: the largest
    reservation of a `request` that is left, and what the whole `run` is likely to need."""
    scorers: Mapping[Task, Mapping[str, Any]]
    """Each task's `Scorer.description`. Its `id` picks the answers."""
    sizes: Mapping[Task, int]
    """Cases drawn for each task. `--precision` may have cut the stored selection shorter."""
    prices: Mapping[str, Any]
    problems: Sequence[str] = field(default_factory=list)
    result: str | None = None
    """The id of the cases and scores that it ended with. None until it has ended."""
    scored: int = 0
    """How many cases that result has scored, summed over rows and tasks."""

    @property
    def shard(self) -> tuple[int, int]:
        index, count = self.settings.get("shard") or (0, 1)
        return index, count


@dataclass(frozen=True)
class Reference:
    """What an id names: a run as it now stands, with its latest invocation, or one invocation's result."""

    run: Run
    invocation: Invocation
    result: str | None = None

    @property
    def id(self) -> str:
        return self.result or self.run.id
