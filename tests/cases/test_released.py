"""A dataset that a release built must open in every later one, and give the same prompts and scores.

`released/format-N` is a build of the invented hospital, in dataset format N. Format 2 was built with
`--drugs`, and its pool of drugs is cut down to five classes. Never regenerate one.
"""

import hashlib
import json
from pathlib import Path

import pytest

import runner
from runner.cases import manifest
from runner.codes import pool
from runner.tasks import TASKS

BUILDS = Path(__file__).parent / "released"
CHECKSUMS = {1: "f71e35984b61218b", 2: "f735af4b399e62a2"}
PROMPTS = "3f04c60a56c3ea29"
DRUGS = {
    1: ("- Aspirin 81 mg\n- Furosemide", 3),
    2: ("- Mystery 5 mg\n- Aspirin by mouth\n- Lasix", 2),
}
"""An answer for case 12 in which the pool's own names or rows decide, and the classes that it gets right."""

every_format = pytest.mark.parametrize("version", range(1, manifest.FORMAT + 1))


@every_format
def test_it_is_the_same_data_with_the_same_prompts(bench, version):
    cases = runner.load_cases(BUILDS / f"format-{version}")
    assert cases.restricted and cases.checksum.startswith(CHECKSUMS[version])
    assert bench.evaluate(data=cases, allow_restricted="openai")["complete"]
    prompts = "".join(sorted(seen.prompt for seen in bench.server.seen))
    assert hashlib.sha256(prompts.encode()).hexdigest().startswith(PROMPTS)


@every_format
def test_its_pools_keep_their_checksums_and_read_its_drugs(version):
    folder = BUILDS / f"format-{version}"
    checksums = json.loads((folder / "manifest.json").read_text("utf-8"))["files"]
    for task in TASKS:
        assert pool.read_pool(pool.pool_file(folder, task)).checksum == checksums[f"pools/{task}.json"]
    answer, right = DRUGS[version]
    [row] = runner.score_texts({"12": answer}, folder, task="prescriptions").rows()
    assert (row["level_4_tp"], row["level_4_fp"]) == (right, 0)


def test_there_is_a_pool_of_each_format():
    found = {json.loads(path.read_bytes())["format"] for path in BUILDS.glob("*/pools/*.json")}
    assert found == set(range(1, pool.FORMAT + 1))
