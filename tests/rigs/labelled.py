"""Phrases that others labelled with codes, each file in a working half and a held-out half."""

import csv
import hashlib
from dataclasses import dataclass

from runner.parsing import parse


def is_held_out(text):
    return hashlib.sha256(text.encode()).digest()[0] % 2 == 1


@dataclass(frozen=True)
class Labelled:
    phrase: str
    accepted: tuple[str, ...]
    """A shorter code is a prefix, but LOINC codes match whole."""

    @property
    def held_out(self):
        return is_held_out(self.phrase)

    def is_right(self, task, codes, depth=None):
        """Only the first code counts, so that giving many cannot help. `depth` cuts the accepted codes."""
        if not codes:
            return False
        if task == "labs":
            return codes[0] in self.accepted
        return codes[0].startswith(tuple(code[:depth] for code in self.accepted))


def read_labelled(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [Labelled(row["phrase"], tuple(row["codes"].split("|"))) for row in csv.DictReader(file)]


def read_lines(scorer, lines):
    """Each line's scored items, as the only line of a numbered list: through the parser and the matcher."""
    answers = [parse(f"1. {line}", scorer.vocabulary.task).items for line in lines]
    scorer.match_ahead(answers)
    return [scorer.score(items, ()).items for items in answers]


def codes_of(items):
    return [code for item in items for code in item.codes]
