"""A model's decisions, each with its words and its code, written out as answers in several notations."""

import json
import random
from dataclasses import dataclass, replace

from runner.parsing import parse
from runner.scoring.counts import f1, pooled

NOTATIONS = {
    "words": "{words}",
    "words (code)": "{words} ({code})",
    "code - words": "{code} - {words}",
    "codes": "{code}",
}


@dataclass(frozen=True)
class Decisions:
    """For one case and task."""

    data: str
    id: str
    task: str
    items: tuple[tuple[str, str | None], ...]
    """(words, code)"""

    def text(self, notation):
        """A decision with no code is written in words."""
        lines = (
            NOTATIONS[notation].format(words=words, code=code) if code else words
            for words, code in self.items
        )
        return "\n".join(f"- {line}" for line in lines) or "None needed."

    def degraded(self, share, others):
        """With `share` of the decisions replaced from `others`. A larger share replaces those and more."""
        chance = random.Random(f"{self.id} {self.task}")
        draws = [(chance.random(), chance.choice(others)) for _ in self.items]
        pairs = zip(self.items, draws, strict=True)
        return replace(self, items=tuple(other if draw < share else item for item, (draw, other) in pairs))


def read_decisions(path):
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        Decisions(
            row["data"], row["id"], row["task"], tuple((it["words"], it["code"]) for it in row["items"])
        )
        for row in rows
    ]


def counts_of(scorer, texts, golds):
    """[tp, fp, fn] for each level, summed over answers, from their text."""
    answers = [parse(text, scorer.vocabulary.task).items for text in texts]
    scorer.matcher.match([phrase for items in answers for phrase in scorer.phrases(items)])
    counts = [scorer.score(items, gold).counts for items, gold in zip(answers, golds, strict=True)]
    return [pooled(level) for level in zip(*counts, strict=True)]


def micro_f1(counts):
    return f1(*pooled(counts))
