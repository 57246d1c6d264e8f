"""Rank rows, and say which of them the data cannot tell apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.results.figures import Figures
from runner.results.pairs import Pair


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

    @property
    def place(self) -> str:
        """`3`, or `2-4` for a row that is tied."""
        return "-".join(map(str, dict.fromkeys(self.ranks or ())))


def rank(figures: Iterable[Figures], pairs: Sequence[Pair]) -> list[Standing]:
    """One table's rows, best first, given the pairs of that table."""
    ordered = sorted(figures, key=lambda each: (each.micro_f1.value is None, -(each.micro_f1.value or 0)))
    ranked = [each for each in ordered if each.micro_f1.value is not None]
    places = {each.row.label: place for place, each in enumerate(ranked, 1)}
    wins = {(pair.a, pair.b) for pair in pairs if pair.differs}
    baseline = next((each.row.label for each in ranked if each.row.is_baseline), None)
    standings = []
    for each in ranked:
        label = each.row.label
        close = [other for other in places if (label, other) not in wins and (other, label) not in wins]
        beats = None if baseline is None or each.row.is_baseline else (label, baseline) in wins
        tied = tuple(other for other in close if other != label)
        standings.append(Standing(each, (places[close[0]], places[close[-1]]), tied, beats))
    return standings + [Standing(each, None, (), None) for each in ordered[len(ranked) :]]
