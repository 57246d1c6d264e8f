"""How one row of the leaderboard is asked."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from runner.cases import Case
from runner.prompting.record import PARTS, SECTIONS, Record, parts_for, record_of
from runner.prompting.templates import Prompts
from runner.store.records import ZERO_SHOT
from runner.strategy.builtin import zero_shot
from runner.strategy.question import Example, Question, StrategyFunction
from runner.tasks import TASKS, Task

_EARLIER_ANSWER_CHARS = 1000
_ITEM = {
    "type": "object",
    "properties": {"code": {"type": "string"}, "name": {"type": "string"}},
    "required": ["code", "name"],
    "additionalProperties": False,
}
_ITEMS = {
    "type": "object",
    "properties": {"items": {"type": "array", "items": _ITEM}},
    "required": ["items"],
    "additionalProperties": False,
}
RESPONSE_FORMAT = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": _ITEMS}}

UseTool = Callable[[Task, str, str], Awaitable[str]]
"""Given the task, a tool's name and its one argument, the text to show the model."""


async def _no_tools(_name: str, _argument: str) -> str:
    raise RuntimeError("The tools work only in a run.")


@dataclass(frozen=True)
class Variant:
    """How a model is asked. The defaults are the benchmark's."""

    strategy: str = ZERO_SHOT
    tool_turns: int = 0
    shots: int = 0
    without: tuple[str, ...] = ()
    answer_format: str = "text"
    checksum: str | None = None
    """Of a user's strategy, or of the template that one of ours adds."""
    votes: int | None = None
    example_model: str | None = None
    """The embedding model that chooses similar examples. With none, they are drawn by the seed."""

    @property
    def identity(self) -> dict[str, Any]:
        """Its part of a run's identity. A field that is None is left out, so adding one changes no id."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    @property
    def parameters(self) -> dict[str, Any]:
        return {"response_format": RESPONSE_FORMAT} if self.answer_format == "json" else {}


@dataclass(frozen=True)
class Strategy:
    name: str
    function: StrategyFunction
    checksum: str | None = None
    """Of its code, if it is a user's."""
    turns: int = 1
    """How many exchanges to leave room for in the model's window."""
    whole_stay: bool = False
    """Whether its tasks are steps of one conversation, so that the record must be cut alike for all."""
    is_sequential: bool = False
    """Whether it is known to ask one thing at a time and to catch nothing, and so needs no tasks."""

    @property
    def is_own(self) -> bool:
        return self.checksum is not None


@dataclass(frozen=True)
class Setup:
    prompts: Prompts
    variant: Variant = Variant()
    reprompts: int = 0
    prompt_chars: int | None = None
    """What the model's window allows, if that is known."""
    max_tokens: int | None = None
    examples: Mapping[Task, Sequence[Example]] = field(default_factory=dict)
    similar_examples: Callable[[Task, Case], list[Example]] | None = None
    use_tool: UseTool | None = None
    strategy: Strategy = field(default=Strategy(ZERO_SHOT, zero_shot, is_sequential=True))

    def record(self, case: Case, parts: Collection[str]) -> Record:
        return record_of(case, [part for part in parts if part not in self.variant.without])

    def record_for(self, case: Case, task: Task) -> Record:
        """All that the strategy may show for `task`, before any cut."""
        return self.record(case, PARTS if self.strategy.whole_stay else parts_for(task))

    def instruction(self, task: Task) -> str:
        variant = self.variant
        return self.prompts.instruction(
            task, answer_format=variant.answer_format, tool_turns=variant.tool_turns
        )

    def question(
        self,
        case: Case,
        task: Task,
        record: Record,
        examples: Sequence[Example] = (),
        use_tool: Callable[[str, str], Awaitable[str]] = _no_tools,
    ) -> Question:
        variant, shown = self.variant, record.only(parts_for(task))
        return Question(
            case.id, case.patient, task, shown, examples, self.prompts, variant.answer_format,
            variant.tool_turns, use_tool,
        )  # fmt: skip

    def examples_for(self, task: Task, case: Case) -> list[Example]:
        if self.similar_examples:
            return self.similar_examples(task, case)
        others = [example for example in self.examples.get(task, ()) if example.patient != case.patient]
        return others[: self.variant.shots]

    def room_chars(self, record: Record, *, turns: int, examples: Sequence[Example]) -> int | None:
        """What is left for the sections of each record, once all that stays whole is counted."""
        if self.prompt_chars is None:
            return None
        fixed = len(self.prompts.role) + self._frame_chars(record) + self._instruction_chars
        answer_chars = min(_EARLIER_ANSWER_CHARS, 3 * (self.max_tokens or _EARLIER_ANSWER_CHARS))
        fixed += (turns - 1) * (self._instruction_chars + answer_chars)
        for example in examples:
            fixed += self._frame_chars(example.record) + self._instruction_chars + len(example.answer)
        return (self.prompt_chars - fixed) // (1 + len(examples))

    def _frame_chars(self, record: Record) -> int:
        return len(self.prompts.record(Record(record.profile, dict.fromkeys(SECTIONS, "."))))

    @cached_property
    def _instruction_chars(self) -> int:
        # The longest, so that the tasks that share a record have it cut alike and still share it.
        return max(len(self.instruction(task)) for task in TASKS)
