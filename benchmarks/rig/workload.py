"""Invented cases whose prompts come to about 10 KB."""

import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tests.rigs.decisions import INVENTED

_NOTE_WORDS = 1400
_WORDS = (
    "patient admitted with fever cough dyspnea edema chest pain denies nausea history of hypertension "
    "diabetes creatinine elevated started on furosemide improved overnight exam notable for crackles and "
    "was stable"
)
_GOLD = "I10 E11.9 I50.23 N17.9 J18.9 E78.5 I48.91 K21.9 D64.9 N39.0 I25.10 J44.1 A41.9 E87.1"


def long_note(opening: str) -> str:
    """`opening`, then filler that it seeds, so that no two notes share a prompt or a prefix."""
    words = random.Random(opening).choices(_WORDS.split(), k=_NOTE_WORDS)
    return "\n".join([opening, *(" ".join(words[at : at + 14]) + "." for at in range(0, len(words), 14))])


def long_cases(count: int) -> Iterator[dict[str, Any]]:
    for number in range(count):
        gold = random.Random(number).sample(_GOLD.split(), 5)
        note = long_note(f"Invented admission {number}.")
        yield {"id": f"c{number}", "patient": f"p{number}", "note": note, "gold": {"diagnoses": gold}}


def four_task_cases(count: int) -> Iterator[dict[str, Any]]:
    gold = {task: [code for _, code in items[:5]] for task, items in INVENTED.items()}
    for number, case in enumerate(long_cases(count)):
        profile = {"age": 20 + number % 70, "sex": "FM"[number % 2]}
        yield {**case, "profile": profile, "gold": gold | case["gold"]}


def write_cases(path: Path, cases: Iterable[dict[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(case) + "\n" for case in cases)
    return path
