"""The task as the peers see it. Their scoring is lighter than ours: exact codes, one level, no intervals."""

import json
from pathlib import Path

ROLE = "You are a hospital physician."


def read_cases(path):
    with Path(path).open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def prompt(case):
    wanted = case.get("wanted", "diagnoses as ICD-10-CM codes")
    return f"{case['note']}\n\nList this patient's {wanted}, one on each line."


def f1(reply, gold):
    codes = {line.removeprefix("- ") for line in reply.splitlines()}
    return 2 * len(codes & set(gold)) / (len(codes) + len(gold))


def process_results(case, replies):
    """lm-eval's hook for scoring one case."""
    return {"case_f1": f1(replies[0], case["gold"]["diagnoses"])}
