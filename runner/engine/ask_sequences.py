"""What one of our strategies asks when each reply is a typical one. It is the same for every model.

So a quote renders, hashes and measures a prompt once, however many models it goes to.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, cast

from runner import strategy
from runner.ask.asker import Asker, Target
from runner.ask.sender import estimate_message_tokens
from runner.cases import Case
from runner.digest import canonical, checksum
from runner.engine.answers import ScoringWorker
from runner.engine.placeholders import Placeholders
from runner.provider.call import Message, ProviderReply, plain_text
from runner.strategy.setup import Setup
from runner.tasks import Task


class MeasuredPrompt(NamedTuple):
    """All that a quote needs to know of a request's messages."""

    hashes: list[str]
    tokens: int
    chars: int
    json_bytes: int
    """Between the brackets of their canonical JSON."""
    assistant_turns: int


class MeasuredAsk(NamedTuple):
    """One call of a strategy's `ask`."""

    prompt: MeasuredPrompt
    parameters: Mapping[str, Any]
    sample: int


class AskSequence(NamedTuple):
    asks: list[MeasuredAsk]
    turns: int
    """How many of them come one after another."""


def measure(messages: Sequence[Message]) -> MeasuredPrompt:
    measured = [
        _measure_text(each["role"], text) if (text := plain_text(each)) else _measure(each)
        for each in messages
    ]
    hashes, tokens, chars, sizes = zip(*measured, strict=True)
    assistant_turns = [each["role"] for each in messages].count("assistant")
    return MeasuredPrompt(list(hashes), sum(tokens), sum(chars), sum(sizes) + len(sizes) - 1, assistant_turns)


@lru_cache(maxsize=128)  # The role, the examples and a conversation's earlier turns come again.
def _measure_text(role: str, content: str) -> tuple[str, int, int, int]:
    return _measure({"role": role, "content": content})


def _measure(message: Message) -> tuple[str, int, int, int]:
    text = canonical(message)
    return checksum(text), estimate_message_tokens(message), len(str(message.get("content") or "")), len(text)


class AskSequences:
    """The sequences of one case at a time, for the rows whose setups differ only in the model's sizes."""

    def __init__(self, setup: Setup, tools: ScoringWorker) -> None:
        self._placeholders = Placeholders(setup.strategy, tools)
        self._shared = _unsized(setup)
        self._whole = replace(self._shared, use_tool=self._placeholders.use_tool)
        self._tightest = setup
        self._case: Case | None = None
        self._fits: dict[Task, bool] = {}
        self._sequences: dict[tuple[Task, int | None, int | None], AskSequence] = {}

    def join(self, setup: Setup) -> bool:
        """Take on a row, if its setup is of this kind."""
        if _unsized(setup) != self._shared:
            return False
        both = (setup, self._tightest)
        self._tightest = replace(
            self._tightest,
            prompt_chars=min((it.prompt_chars for it in both if it.prompt_chars is not None), default=None),
            max_tokens=max(it.max_tokens or 0 for it in both),
        )
        return True

    async def of(self, case: Case, task: Task, setup: Setup, target: Target) -> AskSequence:
        """A record that some model needs cut has a sequence for each size of model."""
        if case is not self._case:
            self._case, self._fits, self._sequences = case, {}, {}
        if (fits := self._fits.get(task)) is None:
            fits = self._fits[task] = self._fits_every_model(case, task)
        key = (task, None, None) if fits else (task, setup.prompt_chars, setup.max_tokens)
        if key not in self._sequences:
            self._placeholders.turns = 0
            recorder = _Recorder(target, self._placeholders, [])
            sized = self._whole if fits else replace(setup, use_tool=self._placeholders.use_tool)
            await strategy.answer(case, task, cast(Asker, recorder), setup=sized)
            self._sequences[key] = AskSequence(recorder.asks, self._placeholders.turns)
        return self._sequences[key]

    def _fits_every_model(self, case: Case, task: Task) -> bool:
        setup = self._tightest
        if setup.prompt_chars is None:
            return True
        record = setup.record_for(case, task)
        examples = setup.examples_for(task, case)
        room = setup.room_chars(record, turns=setup.strategy.turns, examples=examples)
        return room is None or room >= max([record.chars, *(each.record.chars for each in examples)])


def _unsized(setup: Setup) -> Setup:
    return replace(setup, prompt_chars=None, max_tokens=None)


@dataclass
class _Recorder:
    """As much of an `Asker` as our strategies use."""

    target: Target
    placeholders: Placeholders
    asks: list[MeasuredAsk]
    shares_prefix = False

    async def __call__(
        self, messages: Sequence[Message], parameters: Mapping[str, Any], *, sample: int, **_: object
    ) -> ProviderReply:
        self.asks.append(MeasuredAsk(measure(messages), parameters, sample))
        return await self.placeholders.reply(messages, parameters)

    def should_reprompt(self, _reply: ProviderReply, *, unreadable: bool, **_: object) -> bool:
        return unreadable
