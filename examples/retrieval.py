"""Draft a list, look each entry up in the code system, and let the model choose among what was found."""

import asyncio

CHOOSE = """These codes were found for your list:

{candidates}

Give your final list, one code on each line. Use these codes where they fit."""


async def answer(question, ask):
    draft = await ask(question.messages, expect=question.task)
    phrases = [item.phrase for item in question.items(draft) if item.phrase]
    if not phrases:
        return draft
    found = await asyncio.gather(*(question.search_codes(phrase) for phrase in phrases))
    choose = CHOOSE.format(candidates="\n\n".join(found))
    final = await ask([*draft.messages, {"role": "user", "content": choose}])
    return final.text
