"""A stand-in model provider on 127.0.0.1, for tests and benchmarks.

It speaks the chat formats of OpenAI (with its Responses API, and Azure's and vLLM's paths), Anthropic,
Gemini, Ollama, Cohere and Bedrock, and the batch APIs of OpenAI, Azure, Anthropic and Gemini. It follows
their published formats, and shares no code with `runner`. All but Cohere and Bedrock stream when asked. What
a provider is known to refuse is refused (`rules.py`).

    with Loopback(latency_s=0.05, rpm=1200) as server:
        subprocess.run([...], env=os.environ | server.env("openai", "anthropic"))
        server.seen          # a Seen for each chat request and batch row, in order of arrival
        server.bill_usd      # what the provider would charge; server.bills has it by model
        server.max_in_flight
        server.jobs          # a Job for each batch job

`server.url` and `server.url + "/v1"` both serve as `--api-base`. Models are named as the provider sees
them, without litellm's prefix. Every field of `Options` is a keyword of `Loopback` and an attribute that
can be set while it runs: `server.fault_rate = 0.2`.

`answer(seen)` decides each reply, and runs on the server's thread. It returns text, an `Answer` or a `Fault`:

    Loopback(answer=lambda seen: Fault("503") if seen.number < 3 else "- I10")

The default, `default_answer`, lists valid codes for the task that the prompt names, chosen by a hash of the
messages. A token is four characters, and a reply is cut at the request's output cap. A request is billed
when it is accepted, so also if the client leaves or the reply is then broken (see `FAULTS`).

As a separate process, `python -m tests.rigs.loopback --port 0 --latency-s 0.05` prints its URL. Each
simple option is a flag. `GET /stats` gives counts and charges; `POST /reset` clears them, and sets any
options in its JSON body.
"""

from tests.rigs.loopback.answers import FAULTS, PASSING_FAULTS, Answer, Fault, Seen, default_answer
from tests.rigs.loopback.batches import Job
from tests.rigs.loopback.options import Options
from tests.rigs.loopback.server import Loopback

__all__ = [
    "FAULTS", "PASSING_FAULTS", "Answer", "Fault", "Job", "Loopback", "Options", "Seen", "default_answer",
]  # fmt: skip
