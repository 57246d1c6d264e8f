"""The requests of one answer, each with the parameters of its target."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from runner.ask.decisions import Decisions
from runner.digest import digest
from runner.parsing import without_reasoning
from runner.provider.call import Failure, Message, ProviderReply, Request
from runner.provider.model import Model

_RAISE_FACTOR = 4

ReplyTo = Callable[[Request, str | None], Awaitable[ProviderReply | Failure]]
"""Given a request and the prefix that it shares with others, its reply or its prompt's lasting failure."""


class ContextOverflow(Exception):
    """The prompt is too long for the model."""


class Unanswered(Exception):
    """This request got no reply. Its case is not scored, and the others go on."""


class Stopped(Exception):
    """Nothing more is being sent for this answer."""


class Deferred(Exception):
    """A request is in a batch job, or queued for one. Its answer is begun again when that job has ended."""

    def __init__(self, key: str, job: str | None = None) -> None:
        super().__init__(key)
        self.key, self.job = key, job


@dataclass(frozen=True)
class Target:
    """A model, and the parameters that every request to it carries."""

    model: Model
    parameters: Mapping[str, Any]

    def with_own(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters to send. A request's `own` go over the target's, and None takes one away."""
        kept = {name: value for name, value in self.parameters.items() if name not in own}
        return kept | {name: value for name, value in own.items() if value is not None}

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
    repeats: int = 1
    """The run's. Further samples take the numbers of further repeats, and so share their replies."""

    def __post_init__(self) -> None:
        self._turns: list[tuple[int, str, ProviderReply]] = []
        self._calls = 0
        self.overflowed: list[str] = []
        """The key of each request that was too long."""

    @property
    def turns(self) -> list[str]:
        """The key of each request that got a reply, in the order asked, to show the conversation."""
        return [key for _, key, _ in sorted(self._turns, key=lambda turn: turn[0])]

    async def __call__(
        self,
        messages: Sequence[Message],
        parameters: Mapping[str, Any] | None = None,
        *,
        sample: int = 0,
        shared_prefix: str | None = None,
    ) -> ProviderReply:
        """The model's reply. A prompt that the provider blocks gives one that ends in `content_filter`.

        `parameters` go over the target's, and None takes one away. `shared_prefix` is the start of the last
        message that the case's other tasks also send. It can lower the bill, and never changes the answer.
        """
        model, sent = self.target.model, self.target.with_own(parameters or {})
        request = Request(
            model.id, model.endpoint, tuple(messages), sent, self.repeat + sample * self.repeats
        )
        reply = await self._once(request, shared_prefix if self.shares_prefix else None)
        if reply is None:
            raise ContextOverflow
        if (
            reply.finish == "length"
            and (cap := self.target.raised_cap) > sent["max_tokens"]
            and self.decisions.decide(request.key, "raise cap", wanted=spent_on_reasoning(reply))
        ):
            return await self._once(replace(request, parameters={**sent, "max_tokens": cap}), None) or reply
        return reply

    def should_reprompt(self, reply: ProviderReply, *, unreadable: bool, part: str | None = None) -> bool:
        """Whether to reprompt after `reply`: `unreadable`, unless an earlier parser has already decided.

        A decision on a `part` of the reply is kept apart, so that it never binds a row that reads the whole.
        """
        key = self.key_of(reply) if part is None else digest([self.key_of(reply), part])
        return self.decisions.decide(key, "reprompt", wanted=unreadable)

    def key_of(self, reply: ProviderReply) -> str:
        return next(key for _, key, each in self._turns if each is reply)

    async def _once(self, request: Request, prefix: str | None) -> ProviderReply | None:
        if not self.is_wanted():
            raise Stopped
        number = self._calls = self._calls + 1
        outcome = await self.reply_to(request, prefix)
        if outcome is Failure.OVERFLOW:
            self.overflowed.append(request.key)
            return None
        reply = outcome if isinstance(outcome, ProviderReply) else ProviderReply("", "content_filter")
        self._turns.append((number, request.key, reply))
        return reply


def spent_on_reasoning(reply: ProviderReply) -> bool:
    """Whether the output cap ran out before the answer began."""
    return reply.finish == "length" and not reply.tool_calls and not without_reasoning(reply.text).strip()
