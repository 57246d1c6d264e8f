"""What a simulation puts in place of the replies that have not been bought."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from typing import Any

from runner.engine.answers import ScoringWorker
from runner.provider.call import Message, ProviderReply
from runner.provider.reply import read_reply
from runner.strategy.setup import Strategy
from runner.strategy.tools import DEFINITIONS, SEARCH
from runner.tasks import Task

_TOOL_TURNS = 2
_ANSWER = json.dumps({"items": [{"code": "", "name": f"typical item {n}"} for n in range(20)]})
_LINES = "\n".join(f"- Typical item number {n} of a list of twenty" for n in range(20))
_CALL = {"id": "1", "type": "function", "function": {"name": SEARCH, "arguments": '{"query": "typical"}'}}


def _reply(**message: object) -> ProviderReply:
    return read_reply({"choices": [{"message": {"role": "assistant", **message}, "finish_reason": "stop"}]})


_IN_JSON, _IN_LINES, _SEARCHING = _reply(content=_ANSWER), _reply(content=_LINES), _reply(tool_calls=[_CALL])


class Placeholders:
    """Typical replies and tool results, for one unit at a time."""

    def __init__(self, strategy: Strategy, tools: ScoringWorker) -> None:
        self._strategy, self._tools = strategy, tools
        self.turns = 0
        """How many replies, one after another, the unit has had. Set it to 0 for the next unit."""

    async def reply(self, messages: Sequence[Message], parameters: Mapping[str, Any]) -> ProviderReply:
        turn = self.turns + 1
        if not self._strategy.is_sequential:
            await asyncio.sleep(0)  # Requests that are made together are all seen before any has its reply.
        self.turns = max(self.turns, turn)
        if (
            DEFINITIONS[0] in (parameters.get("tools") or ())
            and not parameters.get("tool_choice")
            and sum("tool_calls" in each for each in messages) < _TOOL_TURNS
        ):
            return _SEARCHING
        return _IN_LINES if self._strategy.is_own and not parameters.get("response_format") else _IN_JSON

    async def use_tool(self, task: Task, name: str, argument: str) -> str:
        if not self.turns:  # Nothing made up has gone into the argument.
            return await self._tools.use_tool(task, name, argument)
        return self._tools.stored_tool_result(task, name, argument) or _LINES
