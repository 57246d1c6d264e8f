"""What a strategy sees of `ask`."""

from collections.abc import Sequence
from typing import Any, Protocol

from runner.parsing import without_reasoning
from runner.provider.call import Message, Reply


class Ask(Protocol):
    async def __call__(
        self, messages: Sequence[Message], *, shared_prefix: str | None = None, **parameters: Any
    ) -> Reply:
        """The model's reply. A prompt that the provider blocks gives one that ends in `content_filter`.

        `shared_prefix` is the start of the last message that the case's other tasks also send. It can
        lower the bill, and never changes the answer.
        """

    def should_reprompt(self, reply: Reply, *, unreadable: bool) -> bool:
        """Whether to reprompt after `reply`: `unreadable`, unless an earlier parser has already decided."""


class ContextOverflow(Exception):
    """The prompt is too long for the model."""


class Unanswered(Exception):
    """This request got no answer. Its case is not scored, and the others go on."""


class Stopped(Exception):
    """Nothing more is being sent to this model."""


def spent_on_reasoning(reply: Reply) -> bool:
    """Whether the output cap ran out before the answer began."""
    return reply.finish == "length" and not reply.tool_calls and not without_reasoning(reply.text).strip()
