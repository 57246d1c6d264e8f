"""What a strategy is given."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from runner.cases import Case
from runner.prompting.record import SECTIONS, Record, record_of
from runner.prompting.templates import Prompts
from runner.provider.call import Message
from runner.store.records import ZERO_SHOT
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


@dataclass(frozen=True)
class Variant:
    """How a model is asked. The defaults are the benchmark's."""

    strategy: str = ZERO_SHOT
    tool_turns: int = 0
    shots: int = 0
    without: tuple[str, ...] = ()
    answer_format: str = "text"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"response_format": RESPONSE_FORMAT} if self.answer_format == "json" else {}


@dataclass(frozen=True)
class Example:
    """A training case and its right answer."""

    patient: str
    record: Record
    answer: str


@dataclass(frozen=True)
class Setup:
    prompts: Prompts
    variant: Variant = Variant()
    reprompts: int = 0
    prompt_chars: int | None = None
    """What the model's window allows, if that is known."""
    max_tokens: int | None = None
    examples: Mapping[Task, Sequence[Example]] = field(default_factory=dict)
    use_tool: UseTool | None = None

    def record(self, case: Case, parts: Collection[str]) -> Record:
        return record_of(case, [part for part in parts if part not in self.variant.without])

    def instruction(self, task: Task) -> str:
        variant = self.variant
        return self.prompts.instruction(
            task, answer_format=variant.answer_format, tool_turns=variant.tool_turns
        )

    def examples_for(self, task: Task, patient: str) -> list[Example]:
        others = [example for example in self.examples.get(task, ()) if example.patient != patient]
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


@dataclass(frozen=True)
class Question:
    """One question, with its record and examples already cut to fit. There is no gold of the case in it."""

    task: Task
    record: Record
    examples: Sequence[Example]
    setup: Setup

    def opening(self) -> list[Message]:
        """The role, each example as an exchange, then the record with the instruction."""
        prompts, instruction = self.setup.prompts, self.setup.instruction(self.task)
        messages: list[Message] = [{"role": "system", "content": prompts.role}]
        for example in self.examples:
            messages.append({"role": "user", "content": prompts.record(example.record) + instruction})
            messages.append({"role": "assistant", "content": example.answer})
        return [*messages, {"role": "user", "content": prompts.record(self.record) + instruction}]
