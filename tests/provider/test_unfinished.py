from dataclasses import replace

import pytest

from runner.provider.call import Failure, ProviderReply, Usage
from runner.provider.model import Model, Provider
from runner.provider.reply import read_reply
from runner.provider.unfinished import unfinished

SERVED = Model("x/m", Provider("x", "x"), endpoint="http://127.0.0.1:1/v1", window=200_000)


@pytest.mark.parametrize(
    ("model", "usage", "overflows"),
    [
        (SERVED, Usage(4094, 2), True),
        (SERVED, Usage(7000, 1192), True),
        (SERVED, Usage(9000, 8100), False),  # About the cap.
        (SERVED, Usage(700, 1348), False),  # The answer is what is long.
        (SERVED, Usage(7000, 2048), False),  # A server's own cap.
        (SERVED, None, False),
        (replace(SERVED, endpoint=None), Usage(4094, 2), False),  # Far from a window that is certain.
        (replace(SERVED, endpoint=None), Usage(199_990, 10), True),
        (replace(SERVED, endpoint=None, provider=Provider("x", "x", local=True)), Usage(4094, 2), True),
    ],
)
def test_length_far_below_the_cap_is_an_overflow_if_the_prompt_can_be_the_cause(model, usage, overflows):
    error = unfinished(model, ProviderReply("- I", "length", usage=usage), 8192)
    assert (error and error.failure) == (Failure.OVERFLOW if overflows else None)


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "abort", "ERROR", "end_turn"])
def test_the_providers_own_finish_reason_tells_an_interruption(reason):
    choice = {"finish_reason": "stop", "provider_specific_fields": {"native_finish_reason": reason}}
    error = unfinished(SERVED, read_reply({"choices": [choice]}), 8192)
    assert (error and error.failure) == (None if reason == "end_turn" else Failure.TRANSIENT)


def test_the_embedded_model_ending_a_loop_is_no_overflow():
    model = Model("embedded/m", Provider("embedded", "embedded", local=True), window=1000)
    looped, filled = (ProviderReply("- I", "length", usage=Usage(prompt, 40)) for prompt in (400, 960))
    assert unfinished(model, looped, 256) is None
    assert unfinished(replace(model, window=None), looped, 256) is None
    assert unfinished(model, filled, 256).failure == Failure.OVERFLOW
