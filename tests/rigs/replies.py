"""Replies with the items that they hold, and what it is to read one exactly."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path

from runner.parsing import Item, Parsed
from tests.rigs.labelled import is_held_out

OWN = Path(__file__).parent.parent / "parsing" / "answers"


@dataclass(frozen=True)
class Reply:
    id: str
    group: str
    """The model that wrote it, or its shape."""
    task: str
    text: str
    expected: Parsed

    @property
    def held_out(self):
        return is_held_out(self.id)


def read_replies(path):
    """From JSON lines. An item is a phrase, or an object with a code and a phrase."""
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        Reply(
            row["id"],
            row.get("model") or row["shape"],
            row["task"],
            row["text"],
            Parsed(row.get("outcome", "list"), tuple(dict.fromkeys(map(_item, row["items"])))),
        )
        for row in rows
    ]


def _item(label):
    return Item(None, label) if isinstance(label, str) else Item(label["code"], label["phrase"])


def own_replies():
    """The regression cases. A label is an outcome, or a list of "CODE=phrase", "CODE=" and "phrase"."""
    replies = []
    for path in sorted(OWN.glob("*.toml")):
        task = path.name.partition(".")[0]
        for at, (shape, text, label) in enumerate(tomllib.loads(path.read_text(encoding="utf-8"))["answers"]):
            expected = (
                Parsed(label) if isinstance(label, str) else Parsed("list", tuple(map(_labelled, label)))
            )
            replies.append(Reply(f"{task}-{at}-{shape}", shape, task, text, expected))
    return replies


def _labelled(label):
    code, _, phrase = label.partition("=") if "=" in label.split(" ")[0] else ("", "", label)
    return Item(code or None, phrase or None)


def is_exact(found, expected):
    """The right outcome, and each item in order with no extras. Codes are equal, and phrases but for case."""
    return _agree(found, expected, str.__eq__)


def names_each_item(found, expected):
    """As `is_exact`, but one phrase need only contain the other: for labels that are bare names."""
    return _agree(found, expected, lambda a, b: not b or (a and (a in b or b in a)))


def is_silently_wrong(found, expected, is_right=is_exact):
    """Misread with an outcome that brings no reprompt."""
    return found.outcome != "unreadable" and not is_right(found, expected)


def _agree(found, expected, same):
    return (
        found.outcome == expected.outcome
        and len(found.items) == len(expected.items)
        and all(
            ours.code == theirs.code and same(_plain(ours.phrase), _plain(theirs.phrase))
            for ours, theirs in zip(found.items, expected.items, strict=True)
        )
    )


def _plain(phrase):
    return " ".join((phrase or "").lower().replace("\u2011", "-").split())
