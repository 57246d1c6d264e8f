from dataclasses import replace

import pytest

from runner.cases import Dataset, load_dataset
from runner.codes import load_vocabulary
from runner.tasks import TASKS


def test_sample_is_marked_as_invented_and_covers_every_task():
    sample = load_dataset("sample")
    assert [entry.tasks for entry in sample.entries] == [TASKS] * 8
    assert "model-written" in sample.notice
    assert "no basis for ranking models" in sample.notice
    assert not sample.restricted


@pytest.mark.parametrize("task", TASKS)
def test_every_gold_code_is_a_leaf_of_the_built_in_pool(task):
    vocabulary = load_vocabulary(task)
    codes = {code for case in load_dataset("sample") for code in case.gold[task]}
    assert codes - vocabulary.pool.titles.keys() == set()
    if task == "prescriptions":
        assert {len(code) for code in codes} == {5}
    else:
        assert [code for code in codes if vocabulary.descendants(code)] == []


def test_only_the_samples_gold_may_change_under_its_checksum():
    """Stored answers are found by the checksum, so another record needs another `SAMPLE_CHECKSUM`."""
    records = [replace(case, gold={"diagnoses": ("I10",)}) for case in load_dataset("sample")]
    assert Dataset.from_cases(records).checksum.startswith("1e0e0443e1593dfa")
