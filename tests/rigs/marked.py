"""Runs whose every text carries a mark, so that a store's files can be searched for it."""

import json
import re
import subprocess
from pathlib import Path

import runner
from tests.rigs.loopback import Answer, Fault
from tests.rigs.workbench import case_number, invented_cases


def marked_data(bench, mark, **fields):
    """A dataset with `mark` in each record, example, id, patient and group. Its notes span several pages."""
    (folder := bench.folder / f"data-of-{mark[:2]}").mkdir()
    for split, numbers in (("test", slice(0, 6)), ("train", slice(6, 9))):
        cases = [
            case
            | {
                "id": f"{mark}-{case['id']}",
                "patient": f"{mark}-{case['patient']}",
                "groups": {"ward": [f"{mark}-ward"]},
                "note": f"case-{case['id'][1:]}. " + f"{mark}-{split} " * 400,
            }
            for case in invented_cases(9, **fields)[numbers]
        ]
        bench.write(cases, folder / f"{split}.jsonl")
    return folder


def marked_answer(seen):
    """Repeat the record's mark and the model's name. Each of the first five cases takes another path."""
    mark, number = re.findall(r"(\w+)-test", seen.prompt)[-1], case_number(seen)
    said, last = f"{mark}-reply-of-{seen.model}", seen.messages[-1]
    if number == 0 and seen.prompt.count(f"{mark}-test") == 400:
        return Fault("overflow")
    if number == 1 and "case-1." in last["content"]:
        return Answer(f"{said} is what I think.\n\nI would have to think about that some more.")
    if number == 2:
        return Fault("filter")
    if "tools" in seen.body and last["role"] != "tool":
        query = {"ALPHAMARK": "cholera", "BETAMARK": "anthrax"}[mark]
        return Answer(said, tool_calls=[("search_codes", {"query": query})])
    return Answer(json.dumps({"items": [{"code": "I10", "name": ""}], "comment": said}))


def table_of(run=None, cache="cache"):
    return runner.load_results(run, cache=cache).as_json()


def files_holding(folder, text):
    return [path.name for path in Path(folder).rglob("*") if path.is_file() and text.encode() in read(path)]


def read(path):
    """Through another process, since closing a file here would drop this one's SQLite locks on it."""
    return subprocess.run(["cat", path], capture_output=True, check=True).stdout
