"""Ways to get an answer from a model. Each is a coroutine over `ask`."""

from dataclasses import replace

from runner.ask.asker import Asker, ContextOverflow, Unanswered
from runner.cases import Case
from runner.errors import InputError
from runner.prompting.record import parts_for
from runner.prompting.truncation import fit
from runner.scoring.answers import Answer
from runner.strategy.conversation import Conversation
from runner.strategy.setup import Setup
from runner.tasks import Task

__all__ = ["Answer", "Setup", "answer"]

_KEPT_AFTER_OVERFLOW = 0.75
_LEAST_CHARS = 200


async def answer(case: Case, task: Task, ask: Asker, *, setup: Setup) -> Answer:
    """Run the setup's strategy on a record that fits, starting again with less after each overflow."""
    record = whole_record = setup.record_for(case, task)
    examples = whole_examples = setup.examples_for(task, case)
    room = setup.room_chars(record, turns=setup.strategy.turns, examples=examples)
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
            result = await Conversation(case, task, record, examples, ask, setup).answer()
        except ContextOverflow:
            longest = max([record.chars, *(each.record.chars for each in examples)])
            if longest <= _LEAST_CHARS:
                raise Unanswered(
                    "Even a very short record overflows the model's window. Lower --max-tokens."
                ) from None
            room = int(longest * _KEPT_AFTER_OVERFLOW)
        else:
            return replace(result, truncated=bool(record.only(parts_for(task)).truncated))
