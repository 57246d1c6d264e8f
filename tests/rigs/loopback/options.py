"""The server's settings."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.rigs.loopback.answers import PASSING_FAULTS, default_answer


@dataclass(kw_only=True)
class Options:
    answer: Callable = default_answer
    latency_s: float = 0.0
    """The wait before an accepted request's reply. Refusals come at once."""
    model_latency_s: dict = field(default_factory=dict)
    key: str | None = None
    """The key to require. A wrong one is echoed in the 401."""
    compress: bool = False
    """Whether chat replies are gzipped."""
    idle_timeout_s: float | None = None
    """As a gateway: an unstreamed reply that takes longer is billed, and a 504 comes in its place."""
    window: int | None = None
    """Tokens of prompt and output cap together, above which a request overflows."""
    window_ends_reply: bool = False
    """As llama.cpp and Ollama: any prompt that fits is accepted, and its reply ends at the window."""
    shared_window: int | None = None
    """As llama-server: once the active requests hold more tokens than this together, they all fail."""

    rpm: float | None = None
    tpm: float | None = None
    """Counts the prompt and the reply; the prompt and the output cap if `tpm_counts_cap`.

    A request that counts more than this alone is always refused.
    """
    tpm_counts_cap: bool = False
    quota_period_s: float = 1.0
    """Each period admits its share of the minute's quota. Refused requests use none."""
    sliding: bool = True
    """Whether the period is the one just past, or a fixed one on the clock."""
    quota_per_model: bool = True
    announce: bool = True
    """Whether replies carry rate-limit headers. Gemini's never do."""
    retry_after: bool = True
    """Whether a 429 says how long to wait."""
    retry_after_s: float | None = None
    """The wait to ask for, in place of the true one."""

    fault_rate: float = 0.0
    fault_kinds: tuple = PASSING_FAULTS
    seed: int = 0

    price: tuple = (0.10, 0.50)
    """USD per million input and output tokens. Batch rows cost half."""
    model_price: dict = field(default_factory=lambda: {"gemini-3.5-flash-lite": (0.30, 2.50)})
    prefix_cache: bool = False
    """Bill a prefix that an answered request had at a tenth, and storing one at 1.25 times (not Gemini)."""
    cache_min_tokens: int = 1024

    batch_delay_s: float = 0.0
    """How long a job runs. Lower it to end the jobs that are running."""
    batch_failure: str | None = None
    """An error code with which new jobs fail whole: OpenAI's `token_limit_exceeded`, Gemini's `EXPIRED`."""
    batch_results_outlive_job: bool = False
    """Whether Gemini keeps a deleted job's results file. Its reference does not say."""
    on_create: Callable | None = None
    """Called with each new `Job`. It may return a `Fault`, which replaces the response; the job stands."""
    refuse_create: Callable | None = None
    """Called before a job is made. It may return a `Fault`, and then there is no job."""
    batch_listing_delay_s: float = 0.0
    """How long a new job is left out of listings."""
    batch_queue_rows: int | None = None
    """The most rows in running jobs. Azure and Gemini refuse a further job; OpenAI's is made, and fails."""
    on_upload: Callable | None = None
    """Called with each new file's id. It may return a `Fault`, to replace the response; the file stands."""
    refuse_batch_call: Callable | None = None
    """Called with the method and path of any call to a batch API. It may return a `Fault`."""
    page_size: int = 100
    """The most jobs in one page of a listing."""

    keep_bodies: bool = True
    """False forgets each request's messages, body and headers once it is answered, to save memory."""
