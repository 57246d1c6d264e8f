"""Read a reply, and reprompt until it holds a list."""

from functools import lru_cache
from typing import Any

from runner.ask.asker import Asker, spent_on_reasoning
from runner.parsing import parse
from runner.provider.call import Message, Reply
from runner.scoring.answers import Answer, AnswerOutcome
from runner.strategy.setup import Setup
from runner.tasks import Task

# The quote reads one stand-in reply for every case, and a workflow's later steps reread its earlier ones.
_parse = lru_cache(maxsize=256)(parse)


def read_answer(reply: Reply, task: Task, reprompts: int = 0) -> Answer:
    cut_off = reply.finish == "length"
    outcome: AnswerOutcome
    if reply.finish == "content_filter":
        outcome = "filtered"
    elif reply.refused:
        outcome = "refusal"
    elif spent_on_reasoning(reply):
        outcome = "reasoning"
    else:
        parsed = _parse(reply.text, task, cut_off=cut_off)
        return Answer(parsed.outcome, parsed.items, reply.text, cut_off, reprompts)
    return Answer(outcome, (), reply.text, cut_off, reprompts)


async def conclude(
    messages: list[Message], reply: Reply, task: Task, ask: Asker, setup: Setup, **parameters: Any
) -> Answer:
    """The answer in `reply` or in the follow-ups that it needs. `messages` grows by every turn taken."""
    reprompts = 0
    while True:
        # Providers reject an empty turn.
        messages.append({"role": "assistant", "content": reply.text if reply.text.strip() else "(no answer)"})
        answer = read_answer(reply, task, reprompts)
        unreadable = answer.outcome == "unreadable"
        if reprompts >= setup.reprompts or not ask.should_reprompt(reply, unreadable=unreadable):
            return answer
        reprompts += 1
        follow_up = setup.prompts.reprompt(task, reprompts, answer_format=setup.variant.answer_format)
        messages.append({"role": "user", "content": follow_up})
        reply = await ask(messages, **parameters)
