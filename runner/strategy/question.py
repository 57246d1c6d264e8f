"""All that a strategy sees: the question, `ask` and its replies. docs/strategies.md is their manual."""

import copy
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from runner.parsing import Item, parse
from runner.prompting.record import PARTS, Record
from runner.prompting.templates import Prompts
from runner.provider.call import Message, ToolCall
from runner.strategy.failures import Misuse
from runner.strategy.tools import ARGUMENTS, CHILDREN, DEFINITIONS, SEARCH
from runner.tasks import Task

_ARGUMENT_CHARS = 200


@dataclass(frozen=True, eq=False)
class Reply:
    """What a model said."""

    text: str
    finish: str
    """`stop`, `length`, `tool_calls` or `content_filter`."""
    tool_calls: tuple[ToolCall, ...]
    messages: list[Message] = field(repr=False)
    """The conversation, ending in this reply. Add a turn to go on with it."""


class Ask(Protocol):
    async def __call__(
        self,
        messages: str | Sequence[Message],
        *,
        sample: int = 0,
        expect: Task | None = None,
        **parameters: Any,
    ) -> Reply:
        """The model's reply to chat messages in OpenAI's format, or to one user message.

        Equal requests have one reply, unless they differ in `sample`. With `expect`, the model is
        reprompted until its reply can be read as a list for that task. `parameters` go over the run's,
        and None takes one away.
        """


@dataclass(frozen=True)
class Vote:
    """An answer that is the majority of several."""

    answers: tuple[object, ...]


@dataclass(frozen=True)
class Example:
    """A training case and its right answer."""

    patient: str
    record: Record
    answer: str


@dataclass(frozen=True, eq=False)
class Question:
    """One task for one case, with the record already cut to fit. Nothing in it leads to the case's gold."""

    id: str
    patient: str
    task: Task
    _record: Record = field(repr=False)
    _examples: Sequence[Example] = field(repr=False)
    _prompts: Prompts = field(repr=False)
    _format: str = field(repr=False)
    _tool_turns: int = field(repr=False)
    _use_tool: Callable[[str, str], Awaitable[str]] = field(repr=False)

    @property
    def profile(self) -> dict[str, str | int | float]:
        return dict(self._record.profile)

    @property
    def note(self) -> str:
        return self._record.sections.get("note", "")

    @property
    def labs(self) -> str:
        return self._record.sections.get("labs", "")

    @property
    def radiology(self) -> str:
        return self._record.sections.get("radiology", "")

    @property
    def history(self) -> str:
        return self._record.sections.get("history", "")

    @property
    def messages(self) -> list[Message]:
        """The zero-shot prompt, as a new list: the role, any examples, then record and instruction."""
        prompts, instruction = self._prompts, self.instruction()
        messages: list[Message] = [{"role": "system", "content": prompts.role}]
        for example in self._examples:
            messages.append({"role": "user", "content": prompts.record(example.record) + instruction})
            messages.append({"role": "assistant", "content": example.answer})
        return [*messages, {"role": "user", "content": prompts.record(self._record) + instruction}]

    def record(self, *parts: str) -> str:
        """The record as the prompt shows it, or only some of its parts."""
        if not set(parts) <= set(PARTS):
            raise Misuse(f"a record's parts are {', '.join(PARTS)}")
        return self._prompts.record(self._record.only(parts or PARTS))

    def instruction(self, task: Task | None = None) -> str:
        """What follows the record in the prompt, for this task or another."""
        return self._prompts.instruction(
            task or self.task, answer_format=self._format, tool_turns=self._tool_turns
        )

    def template(self, name: str, **values: str | int) -> str:
        """A template of the run's prompts, rendered for this task."""
        usual = {"format": self._format, "tools": self._tool_turns > 0, "turns": self._tool_turns}
        return self._prompts.about(self.task, name, **usual | values)

    def items(self, answer: Reply | str) -> list[Item]:
        """The entries of a reply or a text, each with a `.code`, a `.phrase` or both."""
        if isinstance(answer, str):
            return list(parse(answer, self.task).items)
        return list(parse(answer.text, self.task, cut_off=answer.finish == "length").items)

    def vote(self, answers: Iterable[object]) -> Vote:
        """An answer to return: the codes that more than half of `answers` stand for."""
        return Vote(tuple(answers))

    async def search_codes(self, query: str) -> str:
        """The task's codes that best fit some words: a code and its title on each line."""
        return await self._use_tool(SEARCH, query.strip()[:_ARGUMENT_CHARS])

    async def list_children(self, code: str) -> str:
        """The codes one level below a code, in the same form."""
        return await self._use_tool(CHILDREN, code.strip()[:_ARGUMENT_CHARS])

    @property
    def tools(self) -> list[Mapping[str, Any]]:
        """The definitions of those two, for `ask(messages, tools=question.tools)`."""
        return list(copy.deepcopy(DEFINITIONS))

    async def run_tool(self, call: ToolCall) -> str:
        """The result of a model's call of one of `tools`. A malformed call gives an error to show it."""
        if call.name not in ARGUMENTS:
            return f"Error: there is no such tool. The tools are {' and '.join(ARGUMENTS)}."
        name = ARGUMENTS[call.name]
        value = (as_object(call.arguments) or {}).get(name)
        if not isinstance(value, str) or not value.strip() or len(value) > _ARGUMENT_CHARS:
            return f'Error: give the arguments as {{"{name}": "text of up to {_ARGUMENT_CHARS} characters"}}.'
        return await self._use_tool(call.name, value.strip())


def as_object(text: str) -> dict[str, object] | None:
    try:
        value = json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


StrategyFunction = Callable[[Question, Ask], Awaitable[object]]
