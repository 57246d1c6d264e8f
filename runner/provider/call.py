"""One call to a model: what goes out, what comes back, and how it can fail."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, lru_cache
from typing import Any

from runner.digest import canonical, checksum, digest

Message = Mapping[str, Any]
"""A chat message in OpenAI's format."""


@dataclass(frozen=True)
class Request:
    """Everything that changes an answer, and nothing else: the cache key is made of all its fields."""

    model: str
    endpoint: str | None
    """The base URL without credentials, or None for the provider's own."""
    messages: tuple[Message, ...]
    parameters: Mapping[str, Any]
    """Each parameter sent: always `max_tokens`, and `tools`, `response_format`, `temperature`... if used."""
    repeat: int = 0

    @cached_property
    def message_hashes(self) -> list[str]:
        return [
            _text_hash(each["role"], text) if (text := plain_text(each)) else digest(each)
            for each in self.messages
        ]

    @cached_property
    def key(self) -> str:
        return key_maker(self.model, self.endpoint, self.parameters)(self.message_hashes, self.repeat)


def plain_text(message: Message) -> str | None:
    """The content of a message that has only a role and text."""
    text = message.get("content")
    return text if len(message) == 2 and "role" in message and isinstance(text, str) else None


@lru_cache(maxsize=128)  # Every model is sent the same messages, and a conversation repeats its own.
def _text_hash(role: str, content: str) -> str:
    return digest({"role": role, "content": content})


def key_maker(
    model: str, endpoint: str | None, parameters: Mapping[str, Any]
) -> Callable[[Sequence[str], int], str]:
    """From message hashes and a repeat to the `digest` of [model, endpoint, hashes, parameters, repeat]."""
    head, tail = canonical([model, endpoint])[:-1], canonical(parameters)

    def key(message_hashes: Sequence[str], repeat: int) -> str:
        hashes = '"' + '","'.join(message_hashes) + '"' if message_hashes else ""
        return checksum(f"{head},[{hashes}],{tail},{repeat}]")

    return key


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens billed. Input includes cache reads and writes, and output includes reasoning."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, so perhaps malformed."""


@dataclass(frozen=True, slots=True)
class ProviderReply:
    """A stored reply, read whatever the provider. A strategy sees part of it, as `runner.Reply`."""

    text: str
    finish: str = "stop"
    """`stop`, `length`, `tool_calls`, `content_filter`, or `interrupted` by a fault of the provider's."""
    refused: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage | None = None
    """None if the provider reported no usage."""
    reported_cost_usd: float | None = None
    """The provider's own figure for the charge, where it gives one."""
    model_version: str | None = None
    message: Message = field(default_factory=dict)
    """The assistant's turn as it must be sent back to go on after tool calls, signatures included."""


@dataclass(frozen=True, slots=True)
class Quota:
    """What a response's headers say about rate limits. None is "not said"."""

    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    retry_after_s: float | None = None
    """How long to send nothing: Retry-After, or the time to the reset of a limit with nothing left."""
    requested_tokens: int | None = None
    """What a refusal says that the request counts against the token quota."""
    used_up: bool = False
    """Whether the response shows a limit with too little left, so that a refusal is no chance one."""


class Failure(Enum):
    """Why a call gave no answer, sorted by what to do next."""

    TRANSIENT = "transient"  # Retry.
    UNREACHABLE = "unreachable"  # No connection was made. Retry.
    RATE_LIMIT = "rate limit"  # Slow down, then retry.
    SERVER_FULL = "server full"  # The requests in flight do not fit together. Send fewer, then retry.
    ABOVE_QUOTA = "above quota"  # It is larger than a whole minute's tokens. Name the cap that would fit.
    OVERFLOW = "overflow"  # Shorten the record.
    FILTERED = "filtered"  # Score as empty, and go on.
    REJECTED = "rejected"  # This request is at fault. Leave its case unanswered, and go on.
    FAILED_GENERATION = "failed generation"  # The model's output is at fault. Read it as a reply.
    STREAMING = "streaming"  # It had to be streamed, or could not be. Retry the other way.
    BAD_KEY = "bad key"  # Stop the provider.
    NO_CREDIT = "no credit"  # Stop the provider.
    UNKNOWN_MODEL = "unknown model"  # Stop the model.
    BAD_PARAMETER = "bad parameter"  # Stop the model.
    DAILY_QUOTA = "daily quota"  # Stop the model.


class CallError(Exception):
    """A failed call. Its message is safe to show and to store: it holds no key and no record text."""

    def __init__(
        self, failure: Failure, message: str, *, maybe_billed: bool = False, quota: Quota | None = None
    ) -> None:
        super().__init__(message)
        self.failure = failure
        self.maybe_billed = maybe_billed
        self.quota = quota or Quota()


class NotFoundError(CallError):
    """The provider says that it has no such batch job, file or API. It may be wrong."""

    def __init__(self, message: str) -> None:
        super().__init__(Failure.UNKNOWN_MODEL, message)
