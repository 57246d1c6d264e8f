"""Score one answer's items against gold."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from runner import parsing
from runner.codes import Vocabulary, load_vocabulary
from runner.digest import digest
from runner.matching import Match, Matcher
from runner.parsing import Item
from runner.scoring.answers import Answer, ScoredAnswer, ScoredItem
from runner.scoring.counts import Counts, count
from runner.tasks import Task

VERSION = "1"
WRITTEN = "written"
_NO_PHRASE = Match((), "none", 0.0)


class Score(NamedTuple):
    items: list[ScoredItem]
    counts: Counts


class Scorer:
    """One task's vocabulary and matcher. The matcher never sees gold."""

    def __init__(self, vocabulary: Vocabulary, matcher: Matcher) -> None:
        self.vocabulary = vocabulary
        self.matcher = matcher
        settings = {**matcher.identity, "parser": parsing.VERSION, "scoring": VERSION}
        self.id = digest([settings, vocabulary.task, vocabulary.checksum])[:16]
        self.description: dict[str, Any] = {
            **settings,
            "id": self.id,
            "tree": vocabulary.pool.tree,
            "levels": list(vocabulary.levels),
        }

    def phrases(self, items: Sequence[Item]) -> list[str]:
        """The phrases that need the matcher. Scoring items with none of them never blocks."""
        return [item.phrase for item in items if item.phrase and not self._valid_code(item)]

    def score(self, items: Sequence[Item], gold: Collection[str]) -> Score:
        phrases = list(dict.fromkeys(self.phrases(items)))
        matches = dict(zip(phrases, self.matcher.match(phrases), strict=True)) if phrases else {}
        scored = []
        for item in items:
            if code := self._valid_code(item):
                scored.append(ScoredItem(code, item.phrase, (code,), WRITTEN, 1.0))
            else:
                match = matches[item.phrase] if item.phrase else _NO_PHRASE
                scored.append(
                    ScoredItem(item.code, item.phrase, match.codes, match.method, round(match.similarity, 3))
                )
        predicted = {code for item in scored for code in item.codes}
        unmatched = {(item.phrase or item.written or "").casefold() for item in scored if not item.codes}
        return Score(scored, count(predicted, len(unmatched), gold, self.vocabulary))

    def score_answer(
        self,
        answer: Answer,
        gold: Collection[str],
        *,
        label: str,
        case_id: str,
        repeat: int = 0,
        turns: Sequence[str] = (),
    ) -> ScoredAnswer:
        """An answer with its score, as it is stored. It may block unless `phrases(answer.items)` is empty."""
        score = self.score(answer.items, gold)
        first = self.score((), gold) if answer.reprompts else score
        return ScoredAnswer(
            label, self.vocabulary.task, case_id, repeat, answer.outcome, answer.text, score.items,
            score.counts, first.counts, turns, answer.reprompts, answer.truncated, answer.cut_off,
        )  # fmt: skip

    def _valid_code(self, item: Item) -> str | None:
        return item.code if item.code and self.vocabulary.is_valid(item.code) else None


def load_scorer(task: Task, dataset: Path | None, matcher_name: str, embedding_model: str) -> Scorer:
    """The scorer for a dataset's folder. Raises InputError now if its matcher cannot be had."""
    vocabulary = load_vocabulary(task, dataset)
    matcher = Matcher(vocabulary, name=matcher_name, embedding_model=embedding_model)
    matcher.check()
    return Scorer(vocabulary, matcher)
