"""Rank rows, and say which of them the data cannot tell apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.results.figures import Figures
from runner.results.pairs import Pair
from runner.scoring.bootstrap import ROUNDING_ERROR


@dataclass(frozen=True)
class Standing:
    """A line of a leaderboard."""

    figures: Figures
    ranks: tuple[int, int] | None
    """The best and worst place of itself and the rows it is tied with. None if it has no score."""
    tied_with: tuple[str, ...]
    """The labels of the rows that it cannot be told apart from."""
    beats_baseline: bool | None
    """Whether it is shown to beat the best baseline. None for a baseline, or with none to compare with."""
    equal_to: tuple[str, ...] = ()
    """The labels of the rows with exactly its micro F1. They all have the same `ranks`."""

    @property
    def place(self) -> str:
        """`3`; `2-4` among rows that cannot be told apart; `=2`, or `=2-4` among more, in an exact tie."""
        if self.ranks is None:
            return ""
        best, worst = self.ranks
        span = f"{best}-{worst}" if worst - best > len(self.equal_to) else str(best)
        return f"={span}" if self.equal_to else span


def rank(figures: Iterable[Figures], pairs: Sequence[Pair]) -> list[Standing]:
    """One table's rows, best first, given the pairs of that table."""
    ordered = sorted(figures, key=lambda each: (each.micro_f1.value is None, -(each.micro_f1.value or 0)))
    ranked = [each for each in ordered if each.micro_f1.value is not None]
    places = {each.row.label: place for place, each in enumerate(ranked, 1)}
    wins = {(pair.a, pair.b) for pair in pairs if pair.differs}
    baseline = next((each.row.label for each in ranked if each.row.is_baseline), None)
    close = {
        label: [other for other in places if (label, other) not in wins and (other, label) not in wins]
        for label in places
    }
    standings = []
    for each in ranked:
        label = each.row.label
        equal = [other.row.label for other in ranked if _are_equal(each, other)]
        span = [places[other] for one in equal for other in close[one]]
        beats = None if baseline is None or each.row.is_baseline else (label, baseline) in wins
        tied, equal_to = (tuple(other for other in own if other != label) for own in (close[label], equal))
        standings.append(Standing(each, (min(span), max(span)), tied, beats, equal_to))
    return standings + [Standing(each, None, (), None) for each in ordered[len(ranked) :]]


def _are_equal(one: Figures, other: Figures) -> bool:
    return abs((one.micro_f1.value or 0) - (other.micro_f1.value or 0)) <= ROUNDING_ERROR
