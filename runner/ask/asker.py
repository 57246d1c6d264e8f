"""`ask` itself: turn messages into a request, and its outcome into a reply."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.ask.decisions import Decisions
from runner.ask.outcomes import ContextOverflow, spent_on_reasoning
from runner.provider.call import Failure, Message, Reply, Request
from runner.provider.model import Model
from runner.provider.reply import read_reply
from runner.store.replies import StoredReply

_RAISE_FACTOR = 4

Obtain = Callable[[Request, str | None], Awaitable[StoredReply | Failure]]
"""Given a request and the prefix that it shares with others, its outcome."""


@dataclass(frozen=True)
class Target:
    """A model, and the parameters that every request to it carries."""

    model: Model
    parameters: Mapping[str, Any]

    @property
    def raised_cap(self) -> int:
        """The cap for the one further try that a reply gets when its first went wholly on reasoning."""
        cap: int = self.parameters["max_tokens"]
        half_window = self.model.window and self.model.window // 2
        return max(cap, min(filter(None, (_RAISE_FACTOR * cap, self.model.max_output, half_window))))


class Asker:
    """The `ask` of one answer. It keeps the key of each request, so that the conversation can be shown."""

    def __init__(self, target: Target, obtain: Obtain, decisions: Decisions, repeat: int) -> None:
        self._target, self._obtain, self._decisions, self._repeat = target, obtain, decisions, repeat
        self._replies: list[Reply] = []
        self.turns: list[str] = []

    async def __call__(
        self, messages: Sequence[Message], *, shared_prefix: str | None = None, **parameters: Any
    ) -> Reply:
        sent = {**self._target.parameters, **parameters}
        reply = await self._once(messages, sent, shared_prefix)
        if reply is None:
            raise ContextOverflow
        if (
            reply.finish == "length"
            and (cap := self._target.raised_cap) > sent["max_tokens"]
            and self._decisions.decide(self._key_of(reply), "raise cap", wanted=spent_on_reasoning(reply))
        ):
            return await self._once(messages, {**sent, "max_tokens": cap}, None) or reply
        return reply

    def should_reprompt(self, reply: Reply, *, unreadable: bool) -> bool:
        return self._decisions.decide(self._key_of(reply), "reprompt", wanted=unreadable)

    def _key_of(self, reply: Reply) -> str:
        return next(key for key, each in zip(self.turns, self._replies, strict=True) if each is reply)

    async def _once(
        self, messages: Sequence[Message], parameters: Mapping[str, Any], prefix: str | None
    ) -> Reply | None:
        model = self._target.model
        request = Request(model.id, model.endpoint, tuple(messages), parameters, self._repeat)
        outcome = await self._obtain(request, prefix)
        if outcome is Failure.OVERFLOW:
            return None
        self.turns.append(request.key)
        reply = read_reply(outcome.raw) if isinstance(outcome, StoredReply) else Reply("", "content_filter")
        self._replies.append(reply)
        return reply
