"""The strategies that `--strategy` names. They use only what a user's own strategy is given."""

import asyncio

from runner.prompting.record import ADMISSION, RESULTS
from runner.strategy.question import Ask, Question, Reply, Vote
from runner.tasks import Task

STEPS: dict[Task, tuple[str, ...]] = {
    "labs": ADMISSION,
    "procedures": (),
    "prescriptions": (),
    "diagnoses": RESULTS,
}
"""Each step, with the parts of the record that it reveals."""
CALLS_PER_TURN = 16


async def zero_shot(question: Question, ask: Ask) -> Reply:
    """The benchmark's own way: ask once. With `--shots`, examples come first."""
    return await ask(question.messages)


async def chain_of_thought(question: Question, ask: Ask) -> Reply:
    """Ask for reasoning, then for the list. Two turns keep what was only considered out of the answer."""
    *earlier, last = question.messages
    think, conclude = (question.template("chain-of-thought", step=step) for step in ("reason", "answer"))
    opening = [*earlier, {"role": "user", "content": f"{last['content']}\n\n{think}"}]
    reasoning = await ask(opening, response_format=None)
    if reasoning.finish == "content_filter":
        return reasoning
    return await ask([*reasoning.messages, {"role": "user", "content": conclude}])


async def self_consistency(question: Question, ask: Ask, *, votes: int) -> Vote:
    """Ask several times, and keep the codes that most of the samples give."""
    return question.vote(await asyncio.gather(*(ask(question.messages, sample=n) for n in range(votes))))


async def workflow(question: Question, ask: Ask) -> Reply:
    """The admission as one conversation: labs, procedures, prescriptions, then results and diagnoses.

    Each task replays the conversation up to its own step. The steps before it are the same requests for
    every task of the case, so each is paid for once.
    """
    messages = question.messages[:1]
    for step, parts in STEPS.items():
        content = (question.record(*parts) if parts else "") + question.instruction(step)
        reply = await ask([*messages, {"role": "user", "content": content}], expect=step)
        if step == question.task:
            break
        messages = reply.messages
    return reply


async def agent(question: Question, ask: Ask, *, turns: int) -> Reply:
    """Let the model look codes up before it answers."""
    messages = question.messages
    for _ in range(turns):
        reply = await ask(messages, tools=question.tools)
        if not reply.tool_calls:
            return reply
        messages = reply.messages
        for number, call in enumerate(reply.tool_calls):
            too_many = f"Error: at most {CALLS_PER_TURN} calls are run in one turn."
            result = await question.run_tool(call) if number < CALLS_PER_TURN else too_many
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    messages.append({"role": "user", "content": question.template("reprompt", format="text", attempt=0)})
    return await ask(messages, tools=question.tools, tool_choice="none")
