"""Invented answers in words or in codes, whose items repeat as a model's do."""

import random
from collections.abc import Callable
from functools import cache
from itertools import accumulate

from benchmarks.matching_speed import reworded
from runner.codes import SYSTEMS, load_vocabulary
from runner.tasks import TASKS, Task
from tests.rigs.decisions import INVENTED
from tests.rigs.loopback.answers import Seen

ITEMS: dict[Task, int] = {"diagnoses": 15, "procedures": 3, "labs": 12, "prescriptions": 12}
_KNOWN: dict[Task, int] = {"diagnoses": 30_000, "procedures": 2_000, "labs": 500, "prescriptions": 500}


@cache
def known_items(task: Task, *, words: bool) -> list[str]:
    """Everyday items first, then the pool's: diagnoses reworded, and the others by their titles."""
    chance, titles = random.Random(task), load_vocabulary(task).pool.titles
    codes = chance.sample(sorted(titles), min(_KNOWN[task], len(titles)))
    if not words:
        return [code for _, code in INVENTED[task]] + codes
    rest = reworded(_KNOWN[task], chance) if task == "diagnoses" else [titles[code] for code in codes]
    return [phrase for phrase, _ in INVENTED[task]] + rest


def answerer(*, words: bool, distinct: bool = False) -> Callable[[Seen], str]:
    """The stand-in's `answer`. Items are drawn by Zipf's law, or with `distinct` never twice."""
    items = {task: known_items(task, words=words) for task in TASKS}
    weights = {task: list(accumulate(1 / rank for rank in range(1, len(items[task]) + 1))) for task in TASKS}
    unused = {task: iter(items[task]) for task in TASKS}

    def answer(seen: Seen) -> str:
        prompt = seen.prompt
        task = max(TASKS, key=lambda task: prompt.rfind(SYSTEMS[task]))
        chance = random.Random(seen.model + prompt)
        chosen: set[str] = set()
        while len(chosen) < ITEMS[task]:
            drawn = chance.choices(items[task], cum_weights=weights[task])[0]
            chosen.add(next(unused[task]) if distinct else drawn)
        return "\n".join(f"- {item}" for item in sorted(chosen))

    return answer
