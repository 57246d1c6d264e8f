"""From a provider's replies to the leaderboard: the better decisions win, whatever their notation."""

import random

from tests.rigs.decisions import INVENTED, Decisions, codes
from tests.rigs.ranking import MODELS, answering, degrees_in_order, numbered


def test_the_leaderboard_has_the_true_order(bench):
    chance = random.Random(0)
    right = {task: items[::2] for task, items in INVENTED.items()}
    decisions = [
        Decisions("invented", f"c{number}", task, tuple(chance.sample(items, 4)))
        for number in range(3)
        for task, items in right.items()
    ]
    gold = {each.id: {} for each in decisions}
    for each in decisions:
        gold[each.id][each.task] = sorted({code for _, it in each.items for code in codes(each.task, it)})
    bench.write([numbered({"id": case_id, "gold": tasks}) for case_id, tasks in gold.items()])
    bench.server.answer = answering(decisions, {task: items[1::2] for task, items in INVENTED.items()})
    overall = bench.evaluate(models=list(MODELS), price=(0.1, 0.5))["overall"]
    assert degrees_in_order(overall) == [degree for degree, _ in MODELS.values()]
    scores = [line["micro_f1"] for line in overall if line["model"] in MODELS]
    assert scores[0] == 1 and len(set(scores)) == 6
