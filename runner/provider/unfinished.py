"""Tell the replies that were paid for and are no answer: interrupted, or stopped by the window."""

from runner.provider.call import CallError, Failure, ProviderReply
from runner.provider.model import EMBEDDED, Model

_LEAST_SERVER_CAP = 256


def unfinished(model: Model, reply: ProviderReply, cap: int) -> CallError | None:
    """The failure that a reply to a request with this output cap amounts to, if any."""
    if reply.finish == "interrupted":
        return CallError(Failure.TRANSIENT, "The provider interrupted its reply.")
    if reply.finish == "length" and _filled_the_window(model, reply, cap):
        return CallError(Failure.OVERFLOW, "The prompt left no room in the window for the answer.")
    return None


def _filled_the_window(model: Model, reply: ProviderReply, cap: int) -> bool:
    """llama.cpp and Ollama accept a prompt that leaves no room, and stop far below the cap."""
    if reply.usage is None:
        return False
    prompt, written = reply.usage.input_tokens, reply.usage.output_tokens
    if written >= min(cap / 2, prompt):  # An answer longer than its prompt is what filled the window.
        return False
    if model.provider.litellm_prefix == EMBEDDED:  # It also ends an answer that repeats itself.
        return model.window is not None and prompt + written >= model.window
    if written >= _LEAST_SERVER_CAP and (written.bit_count() == 1 or written % 500 == 0):
        return False  # A round number is a server's own, lower cap.
    # Only at a hosted provider's own address is the window sure to be the one that we know.
    known = model.endpoint is None and not model.provider.local and model.window
    return not (known and prompt + written < known / 2)
