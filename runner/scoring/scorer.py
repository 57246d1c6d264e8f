"""Score one answer's items against gold."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from runner import parsing
from runner.codes import Vocabulary, load_vocabulary
from runner.digest import digest
from runner.matching import Match, Matcher
from runner.matching.match import FLUSH
from runner.matching.version import version as matcher_version
from runner.parsing import Item
from runner.scoring.answers import WRITTEN, Answer, ScoredAnswer, ScoredItem
from runner.scoring.corrections import Corrections, corrected
from runner.scoring.counts import Counts, Gold
from runner.scoring.items import Notation, credit_listed_gold, distinct_unmatched, only, resolve
from runner.scoring.label_set import LabelSet
from runner.scoring.vote import majority
from runner.tasks import Task

__all__ = ["WRITTEN", "Score", "Scorer", "is_current", "load_scorer"]

VERSION = "2"
"""Changes whenever the same items and matches could be counted differently."""


class Score(NamedTuple):
    items: list[ScoredItem]
    counts: Counts


class Scorer:
    """One task's vocabulary and matcher. No match depends on gold."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        matcher: Matcher,
        notation: Notation = "both",
        labels: LabelSet | None = None,
        corrections: Corrections | None = None,
    ) -> None:
        self.labels = labels
        self.corrections = corrections
        self.vocabulary = vocabulary
        self.matcher = matcher
        self._notation = notation
        settings: dict[str, Any] = {"parser": parsing.VERSION, "scoring": VERSION, "notation": notation}
        settings = matcher.identity | settings
        settings |= labels.describe() if labels else {}
        settings |= corrections.describe() if corrections else {}
        self.id = digest([settings, vocabulary.task, vocabulary.checksum])[:16]
        self.description: dict[str, Any] = {
            **settings,
            "id": self.id,
            "tree": vocabulary.pool.tree,
            "levels": list(vocabulary.levels),
        }

    def adjusted(self, labels: LabelSet | None, corrections: Corrections | None) -> "Scorer":
        """This scorer with these in place of its own."""
        return Scorer(self.vocabulary, self.matcher, self._notation, labels, corrections)

    def phrases(self, items: Sequence[Item]) -> list[str]:
        """The texts that need the matcher. Scoring items with none of them never blocks."""
        return self._texts(self._with_valid_codes(items))

    def match_ahead(self, answers: Iterable[Sequence[Item]]) -> None:
        """Match many answers' phrases in one call, which reads the cache once. The matcher remembers them."""
        self.matcher.match([phrase for items in answers for phrase in self.phrases(items)])

    def score(self, items: Sequence[Item], gold: Collection[str]) -> Score:
        """The items keep all their codes, whether those are in the label set or not."""
        return self._score(items, gold, self.corrections)

    def _score(self, items: Sequence[Item], gold: Collection[str], corrections: Corrections | None) -> Score:
        read = self._with_valid_codes(items)
        listed = self.labels.codes if self.labels else gold
        resolves_codes = self.matcher.resolves_codes and bool(read)
        texts = list(dict.fromkeys([*self._texts(read), *(listed if resolves_codes else ())]))
        matches = dict(zip(texts, self.matcher.match(texts), strict=True)) if texts else {}
        scored = []
        for item, code in read:
            by_code = (
                None if code is None else matches[code] if resolves_codes else Match((code,), "code", 1.0)
            )
            by_words = matches[item.phrase] if item.phrase and self._reads_words(code) else None
            if by_words and corrections and (codes := corrections.of(item.phrase or "")) is not None:
                by_words = corrected(by_words, self._standing_for(codes))
            scored.append(resolve(item, code, by_code, by_words, self.vocabulary))
        if resolves_codes:
            scored = credit_listed_gold(scored, listed, matches.__getitem__)
        scored = [item for item in scored if item.method != FLUSH]
        return self._counted(scored, gold)

    def _counted(self, scored: list[ScoredItem], gold: Collection[str]) -> Score:
        predicted = {code for item in scored for code in item.codes}
        unmatched = distinct_unmatched(item.phrase or item.written for item in scored if not item.codes)
        return Score(scored, Gold(gold, self.vocabulary, self.labels).count(predicted, unmatched))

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
        score = self._score_whole(answer, gold, self.corrections)
        first = self.score((), gold) if answer.reprompts else score
        uncorrected = None
        if (own := self.corrections) and any(own.of(item.phrase or "") is not None for item in answer.items):
            plain = self._score_whole(answer, gold, None)
            uncorrected = plain.counts if plain != score else None
        return ScoredAnswer(
            label, self.vocabulary.task, case_id, repeat, answer.outcome, answer.text, score.items,
            score.counts, first.counts, turns, answer.reprompts, answer.truncated, answer.cut_off,
            uncorrected,
        )  # fmt: skip

    def _score_whole(self, answer: Answer, gold: Collection[str], corrections: Corrections | None) -> Score:
        if not answer.samples:
            return self._score(answer.items, gold, corrections)
        samples = [self._score(each, gold, corrections).items for each in answer.samples]
        return self._counted(majority(samples), gold)

    def _standing_for(self, codes: Sequence[str]) -> list[str]:
        """A correction's codes count as written ones do: a panel's stands for its tests."""
        if not self.matcher.resolves_codes:
            return list(codes)
        return list(dict.fromkeys(code for match in self.matcher.match(codes) for code in match.codes))

    def _with_valid_codes(self, items: Sequence[Item]) -> list[tuple[Item, str | None]]:
        read_code = self.vocabulary.read_code
        return [(item, read_code(item.code) if item.code else None) for item in only(items, self._notation)]

    def _texts(self, read: Sequence[tuple[Item, str | None]]) -> list[str]:
        phrases = [item.phrase for item, code in read if item.phrase and self._reads_words(code)]
        return phrases + [code for _, code in read if code and self.matcher.resolves_codes]

    def _reads_words(self, code: str | None) -> bool:
        """The paper's rule takes a valid code as written, whatever stands beside it."""
        return code is None or self.matcher.name != "nearest"


def load_scorer(
    task: Task, dataset: Path | None, matcher_name: str, embedding_model: str, notation: Notation = "both"
) -> Scorer:
    """The scorer for a dataset's folder. Raises InputError now if its matcher cannot be had."""
    vocabulary = load_vocabulary(task, dataset)
    matcher = Matcher(vocabulary, name=matcher_name, embedding_model=embedding_model)
    matcher.check()
    return Scorer(vocabulary, matcher, notation)


def is_current(description: Mapping[str, Any]) -> bool:
    """Whether a stored `Scorer.description` is of today's parser, matcher and counting."""
    versions = {"parser": parsing.VERSION, "version": matcher_version(), "scoring": VERSION}
    return all(description.get(part) == version for part, version in versions.items())
