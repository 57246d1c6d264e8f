"""Gather a run's distinct phrases, each with its match and the next candidates. Gold is never read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from runner.matching.match import OUTSIDE, UNRECORDED, Match
from runner.matching.matcher import LONGEST_PHRASE
from runner.results.correction_files import Correction
from runner.results.vocabularies import title_of
from runner.scoring.answers import WRITTEN, ScoredItem
from runner.scoring.corrections import phrase_key
from runner.scoring.listed import read_listed
from runner.scoring.scorer import Scorer
from runner.store.results import Scope
from runner.tasks import Task

CANDIDATES = 8
_HIGH, _MEDIUM = 0.95, 0.75

Titled = Mapping[str, str]
"""Codes with their titles, in order."""


@dataclass(frozen=True)
class SheetRow:
    task: Task
    phrase: str
    count: int = 0
    """How many items have the phrase."""
    deciding: int = 0
    """How many of them get their codes from it, and not from a written code."""
    ours: Titled = field(default_factory=dict)
    similarity: float = 0.0
    is_outside: bool = False
    """Whether it names a known test for which the data has no code."""
    candidates: Titled = field(default_factory=dict)
    corrected: Titled | None = None
    """None if the row is left as it is."""
    model_labelled: bool = False

    @property
    def confidence(self) -> str:
        if not self.ours:
            return "outside pool" if self.is_outside else "no match"
        return "high" if self.similarity >= _HIGH else "medium" if self.similarity >= _MEDIUM else "low"

    @property
    def doubt(self) -> float:
        return 0.0 if self.confidence in ("high", "outside pool") else 1 - self.similarity

    @property
    def is_doubtful(self) -> bool:
        """Whether it is worth a look: still uncorrected, not surely matched, and able to change a score."""
        return self.corrected is None and self.doubt * self.deciding > 0


def sheet_of(
    scopes: Sequence[Scope], scorers: Mapping[Task, Scorer], earlier: Iterable[Correction] = ()
) -> list[SheetRow]:
    """The rows, with the most at stake first. They carry the scorers' corrections, and `earlier` ones."""
    rows = {
        (scope.task, phrase_key(row.phrase)): row
        for scope in scopes
        for row in _rows(scope, scorers[scope.task])
    }
    for each in earlier:
        key = (each.task, phrase_key(each.phrase))
        rows[key] = replace(
            rows.get(key) or SheetRow(each.task, each.phrase),
            corrected=_titled(each.codes, scorers.get(each.task)),
            model_labelled=each.model_labelled,
        )
    return sorted(
        rows.values(), key=lambda row: (-row.deciding * row.doubt, -row.deciding, -row.count, row.phrase)
    )


def _rows(scope: Scope, scorer: Scorer) -> Iterator[SheetRow]:
    counts: Counter[str] = Counter()
    deciding: Counter[str] = Counter()
    for label in scope.labels:
        for answer in scope.answers(label):
            listed = read_listed(answer.text)  # Of a vote, only the items that won are stored.
            for item in scorer.score(listed.items, ()).items if listed and listed.samples else answer.items:
                if item.phrase and len(item.phrase) <= LONGEST_PHRASE:
                    counts[item.phrase] += 1
                    deciding[item.phrase] += _words_decide(item)
    spellings: dict[str, list[str]] = {}
    for phrase in sorted(counts, key=lambda phrase: (-counts[phrase], phrase)):
        spellings.setdefault(phrase_key(phrase), []).append(phrase)
    matches = dict(zip(counts, scorer.matcher.match(list(counts)), strict=True))
    for key, own in spellings.items():
        row = _row(own[0], [matches[phrase] for phrase in own], scorer)
        if scorer.corrections and (codes := scorer.corrections.codes.get(key)) is not None:
            marked = key in scorer.corrections.model_labelled
            row = replace(row, corrected=_titled(codes, scorer), model_labelled=marked)
        yield replace(row, count=sum(counts[it] for it in own), deciding=sum(deciding[it] for it in own))


def _words_decide(item: ScoredItem) -> bool:
    return item.method != WRITTEN and (item.by_code is None or item.codes != item.by_code)


def _row(phrase: str, matches: Sequence[Match], scorer: Scorer) -> SheetRow:
    """`matches` are those of its spellings, the commonest first. If they differ, so may its meaning."""
    match = matches[0]
    others = [code for other in matches for code in other.codes if code not in match.codes]
    found = [code for code, _ in scorer.matcher.search(phrase, CANDIDATES + len(match.codes))]
    offered = _titled([*others, *match.related[: CANDIDATES // 2], *found], scorer)
    candidates = [(code, title) for code, title in offered.items() if title and code not in match.codes]
    agreed = all(other.codes == match.codes for other in matches)
    return SheetRow(
        scorer.vocabulary.task,
        phrase,
        ours=_titled(match.codes, scorer),
        similarity=match.similarity if agreed else min(match.similarity, 0.5),
        is_outside=match.method in (OUTSIDE, UNRECORDED),
        candidates=dict(candidates[:CANDIDATES]),
    )


def _titled(codes: Iterable[str], scorer: Scorer | None) -> Titled:
    return {code: (title_of(code, scorer.vocabulary) if scorer else None) or "" for code in codes}
