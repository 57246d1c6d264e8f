"""A majority vote among several samples of one answer."""

from collections import Counter
from collections.abc import Sequence

from runner.scoring.answers import ScoredItem


def majority(samples: Sequence[Sequence[ScoredItem]]) -> list[ScoredItem]:
    """The codes that more than half of the samples give, each with the first item that gave it.

    An item that stands for no code is voted on by its words, and so can still count as a wrong answer.
    """
    votes = Counter(choice for items in samples for choice in {it for item in items for it in _choices(item)})
    winners = {choice for choice, count in votes.items() if 2 * count > len(samples)}
    kept = []
    for item in (item for items in samples for item in items):
        if won := [choice for choice in _choices(item) if choice in winners]:
            winners.difference_update(won)
            kept.append(item._replace(codes=won) if item.codes else item)
    return kept


def _choices(item: ScoredItem) -> Sequence[str]:
    return item.codes or [f"unmatched {(item.phrase or item.written or '').casefold()}"]
