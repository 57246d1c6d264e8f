"""The sentences at the top of a report."""

from collections.abc import Iterator, Mapping, Sequence

from runner.report.content import OVERALL
from runner.results.standings import Standing
from runner.text import listed

_MOST_NAMED = 3


def findings(leaderboards: Mapping[str, Sequence[Standing]], names: Mapping[str, str]) -> Iterator[str]:
    """What the first leaderboard with a score shows."""
    ranked = [(name, lines) for name, lines in leaderboards.items() if lines and lines[0].ranks]
    if not ranked:
        yield "There is no score: no case and no answer has a code of the label set."
        return
    board, lines = ranked[0]
    best, where = lines[0], "over all tasks" if board == OVERALL else f"on {board}"
    f1, others = best.figures.micro_f1, sum(bool(line.ranks) for line in lines) - 1 - len(best.equal_to)
    first = [names[label] for label in (best.figures.row.label, *best.equal_to)]
    if best.equal_to:
        who = listed(first) if len(first) <= _MOST_NAMED else f"{len(first)} rows"
        yield f"{who} tie {'for the highest' if others else 'in'} micro F1 {where}: {f1.value:.3f}."
    else:
        interval = f" (95% interval {f1.ci[0]:.3f} to {f1.ci[1]:.3f})" if f1.ci else ""
        claim = f"has the highest micro F1 {where}:" if others else f"has a micro F1 {where} of"
        yield f"{first[0]} {claim} {f1.value:.3f}{interval}."
    leaders, they = lines[: len(first)], "They" if best.equal_to else "It"
    close = [names[label] for label in best.tied_with if all(label in line.tied_with for line in leaders)]
    if close:
        whom = listed(close, "or") if len(close) < _MOST_NAMED else f"{len(close)} others"
        yield f"{they} cannot be told apart from {whom}."
    elif others and all(set(line.tied_with) <= set(line.equal_to) for line in leaders):
        yield f"{they} can be told apart from every other row."
    verdicts = [line.beats_baseline for line in lines if line.beats_baseline is not None]
    if verdicts and not any(verdicts):
        yield "No model is shown to beat the best baseline."
    elif len(verdicts) > 1:
        verb = "beat" if sum(verdicts) > 1 else "beats"
        yield f"{sum(verdicts)} of {len(verdicts)} models {verb} the best baseline."
