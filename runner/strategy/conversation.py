"""One run of a strategy: its requests, the reprompts that they need, and its answer."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, TypeVar

from runner.ask.asker import Asker, ContextOverflow, Unanswered, spent_on_reasoning
from runner.cases import Case
from runner.parsing import parse
from runner.prompting.record import ADMISSION, Record
from runner.provider.call import Message, ProviderReply
from runner.scoring.answers import Answer, AnswerOutcome
from runner.scoring.listed import listed, voted
from runner.strategy.arguments import checked_messages, checked_parameters
from runner.strategy.failures import Misuse, StrategyFailed, explain
from runner.strategy.question import Example, Reply, Vote, as_object
from runner.strategy.returned import as_items
from runner.strategy.setup import Setup
from runner.tasks import TASKS, Task

MOST_ASKS = 200
"""For one answer. A loop that asks the same again gets the same reply, and would never end."""
_Result = TypeVar("_Result")

# The quote reads one placeholder reply for every case, and a workflow's later steps reread its earlier ones.
_parse = lru_cache(maxsize=256)(parse)


class _Ended(BaseException):
    """What a strategy sees when its answer cannot go on. `except Exception` does not catch it."""


@dataclass(frozen=True)
class _Turn:
    messages: list[Message]
    parameters: Mapping[str, Any]
    sample: int
    reply: ProviderReply
    answer: Answer | None = None
    """Once it needs no more reprompts."""
    task: Task | None = None


def read_answer(reply: ProviderReply, task: Task, reprompts: int = 0) -> Answer:
    cut_off = reply.finish == "length"
    outcome: AnswerOutcome
    if reply.finish == "content_filter":
        outcome = "filtered"
    elif reply.refused:
        outcome = "refusal"
    elif spent_on_reasoning(reply):
        outcome = "reasoning"
    else:
        parsed = _parse(reply.text, task, cut_off=cut_off)
        return Answer(parsed.outcome, parsed.items, reply.text, cut_off, reprompts)
    return Answer(outcome, (), reply.text, cut_off, reprompts)


class Conversation:
    """Stands between a strategy and the engine, and trusts the strategy with nothing.

    What ends an answer (a stop, an overflow, a request with no reply) is kept here and raised once the
    strategy is over, whatever it caught. Each request is a task that the strategy cannot cancel, so a
    reply that is paid for is stored.
    """

    def __init__(
        self, case: Case, task: Task, record: Record, examples: Sequence[Example], asker: Asker, setup: Setup
    ) -> None:
        self._case, self._task, self._record, self._examples = case, task, record, examples
        self._asker, self._setup = asker, setup
        self._turns: dict[Reply, _Turn] = {}
        self._work: list[asyncio.Task[Any]] = []
        self._endings: list[Exception] = []
        self._asks = 0
        self._is_over = False

    async def answer(self) -> Answer:
        answer, failure = None, None
        try:
            try:
                answer = await self._read(await self._call_strategy())
            except BaseException as error:
                task = asyncio.current_task()
                if isinstance(error, KeyboardInterrupt | GeneratorExit) or (
                    isinstance(error, asyncio.CancelledError) and task and task.cancelling()
                ):
                    raise
                failure = error
            self._is_over = True
            if unfinished := [work for work in self._work if not work.done()]:
                await asyncio.wait(unfinished)
        finally:
            self._is_over = True
            for work in self._work:
                work.cancel()
        if self._endings:  # A stop or a fault comes first, then what a shorter record may mend.
            raise min(self._endings, key=lambda it: (isinstance(it, Unanswered), type(it) is ContextOverflow))
        if failure is None:
            assert answer is not None
            return answer
        if not self._setup.strategy.is_own:
            raise failure
        raise StrategyFailed(f"its strategy failed: {explain(failure)}") from None

    async def _call_strategy(self) -> object:
        """The strategy gets plain functions, since a method would lead to the engine, and so to gold."""

        async def ask(
            messages: str | Sequence[Message],
            *,
            sample: int = 0,
            expect: Task | None = None,
            **parameters: Any,
        ) -> Reply:
            return await self._ask(messages, sample, expect, parameters)

        async def use_tool(name: str, argument: str) -> str:
            assert self._setup.use_tool is not None
            return await self._protected(partial(self._setup.use_tool, self._task, name, argument))

        question = self._setup.question(self._case, self._task, self._record, self._examples, use_tool)
        return await self._setup.strategy.function(question, ask)

    async def _ask(self, messages: object, sample: int, expect: Task | None, given: dict[str, Any]) -> Reply:
        self._asks += 1
        if self._asks > MOST_ASKS and not self._endings:
            why = f"it called ask over {MOST_ASKS} times. For another reply to the same request, pass sample="
            self._endings.append(StrategyFailed(f"its strategy failed: {why}"))
        await self._check_not_ended()
        if type(sample) is not int or not 0 <= sample < 1_000_000 or expect not in (None, *TASKS):
            raise Misuse(f"ask: sample is a whole number from 0, and expect is one of {', '.join(TASKS)}")
        sent = checked_messages(messages)
        parameters = self._setup.variant.parameters | checked_parameters(given, self._asker.target)

        async def take_turn() -> _Turn:
            prefix = self._shared_prefix(sent, parameters)
            reply = await self._asker(sent, parameters, sample=sample, shared_prefix=prefix)
            turn = _Turn(sent, parameters, sample, reply)
            return await self._conclude(turn, expect) if expect else turn

        turn = await self._protected(take_turn)
        history = [*checked_messages(turn.messages), _assistant_turn(turn)]
        reply = Reply(turn.reply.text, turn.reply.finish, turn.reply.tool_calls, history)
        self._turns[reply] = turn
        return reply

    async def _check_not_ended(self) -> None:
        if self._endings or self._is_over:
            await asyncio.sleep(0)  # A loop that catches everything must not hold up the other answers.
            raise asyncio.CancelledError if self._is_over else _Ended

    async def _protected(self, work: Callable[[], Awaitable[_Result]]) -> _Result:
        if self._setup.strategy.is_sequential:
            return await work()

        async def keeping_ending() -> _Result | None:
            try:
                return await work()
            except Exception as ending:
                self._endings.append(ending)
                return None

        await self._check_not_ended()
        self._work.append(task := asyncio.create_task(keeping_ending()))
        if (result := await asyncio.shield(task)) is None:
            raise _Ended
        return result

    def _shared_prefix(self, messages: Sequence[Message], parameters: Mapping[str, Any]) -> str | None:
        """The admission, where it opens a first request as it does those of the case's other tasks."""
        setup, content = self._setup, messages[-1].get("content")
        if not self._asker.shares_prefix or setup.strategy.whole_stay or "tools" in parameters:
            return None
        prefix = setup.prompts.record(self._record.only(ADMISSION))
        return (
            prefix if len(messages) <= 2 and isinstance(content, str) and content.startswith(prefix) else None
        )

    async def _conclude(self, turn: _Turn, task: Task, part: str | None = None) -> _Turn:
        """Reprompt until a reply holds a list. `part` is what the strategy kept of the first reply."""
        setup, parameters, reprompts = self._setup, turn.parameters, 0
        if parameters.get("tools"):
            # Some providers reject a conversation that has tool turns in it unless the tools are defined.
            parameters = {**parameters, "tool_choice": "none"}
        while True:
            answer = read_answer(turn.reply if part is None else _part_of(turn.reply, part), task, reprompts)
            unreadable = answer.outcome == "unreadable"
            if reprompts >= setup.reprompts or not self._asker.should_reprompt(
                turn.reply, unreadable=unreadable, part=part
            ):
                return replace(turn, answer=answer, task=task)
            reprompts, part = reprompts + 1, None
            follow_up = setup.prompts.reprompt(task, reprompts, answer_format=setup.variant.answer_format)
            messages = [*turn.messages, _text_turn(turn.reply), {"role": "user", "content": follow_up}]
            reply = await self._asker(messages, parameters, sample=turn.sample)
            turn = _Turn(messages, parameters, turn.sample, reply)

    async def _read(self, returned: object) -> Answer:
        if isinstance(returned, Vote):
            return await self._read_vote(returned)
        if not isinstance(returned, str | Reply):
            return listed(as_items(returned, self._task))
        text = returned if isinstance(returned, str) else returned.text
        if (turn := self._turns.get(returned) if isinstance(returned, Reply) else None) is None:
            turn = self._source_of(text)
        if turn is None:
            return read_answer(ProviderReply(text), self._task)
        part = None if text.strip() == turn.reply.text.strip() else text
        if part is not None or turn.task != self._task:
            turn = await self._protected(partial(self._conclude, turn, self._task, part))
        assert turn.answer is not None
        return turn.answer

    async def _read_vote(self, vote: Vote) -> Answer:
        """A sample that is refused or stays unreadable has no vote."""
        if not vote.answers or any(isinstance(each, Vote) for each in vote.answers):
            raise Misuse("a vote needs one or more replies, texts or lists")
        answers = await asyncio.gather(*map(self._read, vote.answers))
        if not (cast := [each for each in answers if each.outcome in ("list", "none")]):
            return answers[0]
        return replace(voted([each.items for each in cast]), reprompts=sum(it.reprompts for it in answers))

    def _source_of(self, text: str) -> _Turn | None:
        """The turn whose reply is `text`, or holds it. The choice does not depend on which came first."""
        text = text.strip()
        return max(
            (turn for turn in self._turns.values() if text in turn.reply.text),
            key=lambda turn: (
                text == turn.reply.text.strip(),
                len(turn.messages),
                -turn.sample,
                self._asker.key_of(turn.reply),
            ),
            default=None,
        )


def _part_of(reply: ProviderReply, text: str) -> ProviderReply:
    cut_off = reply.finish == "length" and reply.text.rstrip().endswith(text.rstrip())
    return ProviderReply(text, "length" if cut_off else "stop")


def _text_turn(reply: ProviderReply) -> Message:
    """Providers reject an empty turn."""
    return {"role": "assistant", "content": reply.text if reply.text.strip() else "(no answer)"}


def _assistant_turn(turn: _Turn) -> Message:
    reply = turn.reply
    if turn.answer or not (reply.tool_calls and turn.parameters.get("tools")):
        return _text_turn(reply)
    return {**reply.message, "tool_calls": list(map(_readable, reply.message.get("tool_calls", ())))}


def _readable(made: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Providers reject a conversation whose earlier call has arguments that are not a JSON object."""
    if as_object(made["function"].get("arguments", "")) is not None:
        return made
    return {**made, "function": {**made["function"], "arguments": "{}"}}
