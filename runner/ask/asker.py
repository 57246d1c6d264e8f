"""`ask`, which is all that a strategy sees of a model."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.ask.decisions import Decisions
from runner.parsing import without_reasoning
from runner.provider.call import Failure, Message, Reply, Request
from runner.provider.model import Model

_RAISE_FACTOR = 4

ReplyTo = Callable[[Request, str | None], Awaitable[Reply | Failure]]
"""Given a request and the prefix that it shares with others, its reply or its prompt's lasting failure."""


class ContextOverflow(Exception):
    """The prompt is too long for the model."""


class Unanswered(Exception):
    """This request got no reply. Its case is not scored, and the others go on."""


class Stopped(Exception):
    """Nothing more is being sent for this answer."""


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

    @property
    def is_free(self) -> bool:
        return self.model.price is not None and self.model.price.is_free


@dataclass
class Asker:
    """The `ask` of one answer."""

    target: Target
    reply_to: ReplyTo
    decisions: Decisions
    repeat: int
    shares_prefix: bool = False
    """Whether the run has other requests about the same case."""
    is_wanted: Callable[[], bool] = lambda: True
    """False once further turns would be paid for, and never scored."""

    def __post_init__(self) -> None:
        self._turns: list[tuple[str, Reply]] = []
        self.overflowed: list[str] = []
        """The key of each request that was too long."""

    @property
    def turns(self) -> list[str]:
        """The key of each request that got a reply, so that the conversation can be shown."""
        return [key for key, _ in self._turns]

    async def __call__(
        self, messages: Sequence[Message], *, shared_prefix: str | None = None, **parameters: Any
    ) -> Reply:
        """The model's reply. A prompt that the provider blocks gives one that ends in `content_filter`.

        `shared_prefix` is the start of the last message that the case's other tasks also send. It can
        lower the bill, and never changes the answer.
        """
        sent = {**self.target.parameters, **parameters}
        reply = await self._once(messages, sent, shared_prefix if self.shares_prefix else None)
        if reply is None:
            raise ContextOverflow
        if (
            reply.finish == "length"
            and (cap := self.target.raised_cap) > sent["max_tokens"]
            and self.decisions.decide(self._key_of(reply), "raise cap", wanted=spent_on_reasoning(reply))
        ):
            return await self._once(messages, {**sent, "max_tokens": cap}, None) or reply
        return reply

    def should_reprompt(self, reply: Reply, *, unreadable: bool) -> bool:
        """Whether to reprompt after `reply`: `unreadable`, unless an earlier parser has already decided."""
        return self.decisions.decide(self._key_of(reply), "reprompt", wanted=unreadable)

    def _key_of(self, reply: Reply) -> str:
        return next(key for key, each in self._turns if each is reply)

    async def _once(
        self, messages: Sequence[Message], parameters: Mapping[str, Any], prefix: str | None
    ) -> Reply | None:
        if not self.is_wanted():
            raise Stopped
        model = self.target.model
        request = Request(model.id, model.endpoint, tuple(messages), parameters, self.repeat)
        outcome = await self.reply_to(request, prefix)
        if outcome is Failure.OVERFLOW:
            self.overflowed.append(request.key)
            return None
        reply = outcome if isinstance(outcome, Reply) else Reply("", "content_filter")
        self._turns.append((request.key, reply))
        return reply


def spent_on_reasoning(reply: Reply) -> bool:
    """Whether the output cap ran out before the answer began."""
    return reply.finish == "length" and not reply.tool_calls and not without_reasoning(reply.text).strip()
