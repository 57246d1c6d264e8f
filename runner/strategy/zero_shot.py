"""The benchmark's own way: ask once. With `--shots`, examples come first."""

from runner.ask.outcomes import Ask
from runner.prompting.record import ADMISSION
from runner.scoring.answers import Answer
from runner.strategy.conversation import conclude
from runner.strategy.setup import Brief


async def zero_shot(brief: Brief, ask: Ask) -> Answer:
    setup, messages = brief.setup, brief.opening()
    shared = None if brief.examples else setup.prompts.record(brief.record.only(ADMISSION))
    reply = await ask(messages, shared_prefix=shared, **setup.variant.parameters)
    return await conclude(messages, reply, brief.task, ask, setup, **setup.variant.parameters)
