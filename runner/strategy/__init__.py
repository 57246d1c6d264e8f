"""Ways to get an answer from a model. Each is a coroutine over `ask`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from runner.ask.asker import Asker, ContextOverflow, Unanswered
from runner.cases import Case
from runner.errors import InputError
from runner.prompting.record import PARTS, parts_for
from runner.prompting.truncation import fit
from runner.scoring.answers import Answer
from runner.store.records import ZERO_SHOT
from runner.strategy.builtin import agent, workflow, zero_shot
from runner.strategy.setup import Question, Setup
from runner.tasks import Task

__all__ = ["STRATEGIES", "Answer", "Setup", "answer"]

STRATEGIES: dict[str, Callable[[Question, Asker], Awaitable[Answer]]] = {
    ZERO_SHOT: zero_shot,
    "agent": agent,
    "workflow": workflow,
}
_KEPT_AFTER_OVERFLOW = 0.75
_LEAST_CHARS = 200


async def answer(case: Case, task: Task, ask: Asker, *, setup: Setup) -> Answer:
    """Run the setup's strategy on a record that fits, starting again with less after each overflow."""
    # A workflow's steps are one conversation, so each must be cut as the whole of it would be.
    whole_stay = setup.variant.strategy == "workflow"
    record = whole_record = setup.record(case, PARTS if whole_stay else parts_for(task))
    examples = whole_examples = setup.examples_for(task, case.patient)
    room = setup.room_chars(record, turns=4 if whole_stay else 1, examples=examples)
    if room is not None and room < min(record.chars, _LEAST_CHARS):
        raise InputError(
            f"A model's window leaves no room for the record of case {case.id}. "
            "Lower --max-tokens or --shots, or raise --window."
        )
    while True:
        if room is not None:
            record = fit(whole_record, room)
            examples = [replace(each, record=fit(each.record, room)) for each in whole_examples]
        try:
            result = await STRATEGIES[setup.variant.strategy](Question(task, record, examples, setup), ask)
        except ContextOverflow:
            longest = max([record.chars, *(each.record.chars for each in examples)])
            if longest <= _LEAST_CHARS:
                raise Unanswered(
                    "Even a very short record overflows the model's window. Lower --max-tokens."
                ) from None
            room = int(longest * _KEPT_AFTER_OVERFLOW)
        else:
            return replace(result, truncated=bool(record.only(parts_for(task)).truncated))
