"""What the server saw, and what it can be told to reply."""

import random
import zlib
from dataclasses import dataclass, field

FAULTS = {
    # kind: whether the request is billed
    "500": False,
    "502": False,  # An HTML page.
    "503": False,
    "529": False,
    "504": True,  # The gateway gave up on a model that answered, so set a latency.
    "cut": True,  # 200 with half of the JSON.
    "empty": True,  # 200 with no choices.
    "drop": True,  # The connection is closed with no reply.
    "hang": True,  # No reply until the client leaves or the server stops.
    "redirect": False,  # 307 to the same address.
    "rate_limit": False,
    "bad_key": False,
    "forbidden": False,
    "no_credit": False,
    "daily_quota": False,
    "unknown_model": False,
    "overflow": False,
    "above_quota": False,  # Larger than a whole minute's tokens: 413 on Groq's path, else 429.
    "cache_full": False,  # llama-server's, to every active request.
    "filter": False,
    "bad_parameter": False,
    "bad_request": False,
    "queue_full": False,  # A batch job's creation only.
    "expired": False,  # Batch rows only.
}
PASSING_FAULTS = ("500", "502", "503", "cut", "empty", "drop")

_CODES = {
    "ICD-10-CM": "I10 E11.9 I50.23 N17.9 J18.9 E78.5 I48.91 K21.9 D64.9 N39.0 I25.10 J44.1 A41.9 E87.1",
    "ICD-10-PCS": "02HV33Z 0BH17EZ 5A1945Z 30233N1 0DJ08ZZ 4A023N7 B2111ZZ 0W9G3ZZ 0DTJ4ZZ 5A1D70Z",
    "LOINC": "2160-0 2951-2 2823-3 718-7 777-3 6690-2 2345-7 3094-0 2075-0 1742-6 6301-6 4544-3",
    "ATC": "C03CA B01AB N02BE A02BC C07AB C10AA J01DD A10AB N02AA A06AB B01AC C09AA",
}


@dataclass(frozen=True)
class Answer:
    text: str = ""
    finish: str = "stop"
    """`stop`, `length`, `content_filter`, or in OpenAI's format any word: `insufficient_system_resource`."""
    tool_calls: tuple = ()
    """Pairs of a tool's name and its arguments, as a dict or as JSON text."""
    reasoning_tokens: int = 0
    """Spent from the output cap before any text."""
    refusal: str | None = None
    usage: bool = True
    """Whether the reply reports its usage."""
    cost_usd: float | None = None
    """A charge to report in the usage, as OpenRouter does."""


@dataclass(frozen=True)
class Fault:
    kind: str
    """A key of `FAULTS`."""
    message: str | None = None
    """Replaces the provider's usual wording."""
    status: int | None = None
    body: object = None
    """With `status`, the whole response."""
    midway: bool = False
    """Whether a stream begins, and is billed, before it carries this error."""

    def __post_init__(self):
        if self.kind not in FAULTS:
            raise ValueError(f"unknown fault {self.kind!r}; choose from {', '.join(FAULTS)}")


@dataclass
class Seen:
    """One chat request or batch row."""

    api: str
    """`openai`, `azure`, `anthropic`, `gemini`, `ollama`, `cohere` or `bedrock`."""
    model: str
    messages: list
    """In OpenAI's format whatever the API, each `content` as one string."""
    body: dict
    max_tokens: int | None = None
    marked_prefix: str | None = None
    """The prompt up to its last `cache_control` mark."""
    number: int = 0
    time: float = 0.0
    """`time.monotonic()` on arrival."""
    ended: float | None = None
    path: str = ""
    headers: dict = field(default_factory=dict)
    key: str | None = None
    batch: bool = False
    streamed: bool = False
    status: int | None = None
    """None until it is answered, and 0 if the connection is dropped or left hanging."""
    fault: str | None = None
    billed: bool = False
    cost_usd: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def prompt(self):
        """The text of all the messages."""
        return "\n".join(message["content"] for message in self.messages)


def count_tokens(text):
    return (len(text) + 3) // 4


def default_answer(seen):
    """Three to six valid codes of the system that the prompt names last."""
    asked = "\n".join(message["content"] for message in seen.messages if message["role"] != "assistant")
    codes = _CODES[max(_CODES, key=asked.rfind)].split()
    chance = random.Random(zlib.crc32(asked.encode(errors="replace")))
    return "\n".join(f"- {code}" for code in chance.sample(codes, chance.randint(3, 6)))
