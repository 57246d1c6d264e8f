"""The admission as one conversation: labs, procedures, prescriptions, then results and diagnoses.

Each task replays the conversation up to its own step. The steps before it are the same requests for
every task of the case, so each is paid for once.
"""

from runner.ask.outcomes import Ask
from runner.prompting.record import ADMISSION, RESULTS
from runner.provider.call import Message
from runner.scoring.answers import Answer
from runner.strategy.conversation import conclude
from runner.strategy.setup import Brief
from runner.tasks import Task

STEPS: dict[Task, tuple[str, ...]] = {
    "labs": ADMISSION,
    "procedures": (),
    "prescriptions": (),
    "diagnoses": RESULTS,
}
"""Each step, with the parts of the record that it reveals."""


async def workflow(brief: Brief, ask: Ask) -> Answer:
    setup = brief.setup
    messages: list[Message] = [{"role": "system", "content": setup.prompts.role}]
    for step, parts in STEPS.items():
        revealed = setup.prompts.record(brief.record.only(parts)) if parts else ""
        messages.append({"role": "user", "content": revealed + setup.instruction(step)})
        reply = await ask(messages, **setup.variant.parameters)
        answer = await conclude(messages, reply, step, ask, setup, **setup.variant.parameters)
        if step == brief.task:
            break
    return answer
