"""The `parse` command: show how an answer is read."""

import json
import sys

from runner.cli.options import Json, TaskName
from runner.errors import InputError

_MAX_BYTES = 16_000_000


def parse(
    task: TaskName,
    as_json: Json = False,
) -> None:
    """Read a model's answer from stdin, and print its outcome and items.

    Example: echo "1. Sepsis (A41.9)" | python -m runner parse diagnoses
    """
    from runner import parsing
    from runner.tasks import as_task
    from runner.text import decode, printable

    known_task = as_task(task)
    if sys.stdin is None:
        raise InputError("There is no standard input. Pipe the answer in.")
    if sys.stdin.isatty():
        print("Paste the answer, then press Ctrl-D (Ctrl-Z and Enter on Windows).", file=sys.stderr)
    data = sys.stdin.buffer.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise InputError(f"The input is over {_MAX_BYTES // 1_000_000} MB. Give one answer at a time.")
    parsed = parsing.parse(decode(data, "The input"), known_task)
    if as_json:
        items = [{"code": item.code, "phrase": item.phrase} for item in parsed.items]
        print(json.dumps({"outcome": parsed.outcome, "items": items}))
        return
    count = len(parsed.items)
    meanings = {
        "list": f"{count} item{'' if count == 1 else 's'}",
        "none": "the answer says that nothing is needed",
        "refusal": "the answer declines",
        "unreadable": "no list was found, so a run would reprompt",
    }
    print(f"{parsed.outcome}: {meanings[parsed.outcome]}")
    width = max((len(item.code or "") for item in parsed.items), default=0)
    for item in parsed.items:
        code = f"{item.code or '-':<{width}}  " if width else ""
        print(f"  {code}{printable(item.phrase or '')}".rstrip())
