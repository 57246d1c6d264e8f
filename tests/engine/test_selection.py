"""The order of a run's units, set against plainly sorting them."""

import random

import pytest

from runner.cases import Dataset
from runner.cases.case import shuffled
from runner.engine.selection import Selection, Unit, Units
from runner.tasks import TASKS
from tests.rigs.workbench import invented_cases


@pytest.mark.parametrize("seed", range(25))
def test_units_are_in_order_and_each_is_found(seed):
    chance = random.Random(seed)
    cases = list(invented_cases(chance.randint(1, 12), TASKS))
    for case in cases:
        case["gold"] = {task: case["gold"][task] for task in chance.sample(TASKS, chance.randint(1, 4))}
    dataset = Dataset.from_cases(cases)
    limit, repeats, shards = chance.choice([None, 1, 4]), chance.randint(1, 3), chance.randint(1, 3)
    shard = chance.randrange(shards)

    order = shuffled(dataset.entries, seed)
    whole = {task: [entry.id for entry in order if task in entry.tasks] for task in TASKS}
    selected = [
        Unit(task, position, case_id, repeat)
        for task in TASKS
        for position, case_id in enumerate(whole[task][:limit])
        for repeat in range(repeats)
    ]
    is_limited = any(ids[:limit] != ids for ids in whole.values())
    ranks = {entry.id: rank for rank, entry in enumerate(order)}
    expected = [unit for unit in selected if unit.position % shards == shard]
    expected.sort(key=lambda unit: unit.position if is_limited else ranks[unit.case_id])

    selection = Selection(dataset, (), seed=seed, limit=limit)
    units = Units(selection, repeats, (shard, shards))
    assert list(units) == expected
    assert list(map(units.index, expected)) == list(range(len(units)))
    asked = [
        (task, id, repeat) for task in selection.cases for id in [*ranks, "absent"] for repeat in range(4)
    ]
    assert {units.find(*each) for each in asked} == {None, *expected}
    for case_id in ranks:
        assert selection.count_tasks(case_id) == len({it.task for it in selected if it.case_id == case_id})
