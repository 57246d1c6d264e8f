"""Where a summary's figures came from, be it of a run, a result or a table over several."""

from runner.results.row_identity import Identity, row_identity
from runner.results.summary import Summary
from runner.store.records import LeaderboardRow, Reference

_MOST_CITED = 3


def references_of(summary: Summary) -> list[Reference]:
    """The earliest first."""
    if summary.table:
        return list(reversed(summary.table.references))
    return [Reference(summary.run, summary.invocation, summary.result)]


def citation(summary: Summary, *, whole: bool = False) -> str:
    """Such as `result 3f9a01c2d4-81c2aa`. Unless `whole`, many runs are given by their table's name."""
    references = references_of(summary)
    if len(references) > _MOST_CITED and not whole:
        return f"{summary.id} of {len(references)} runs"
    kind = "result" if all(each.result for each in references) else "run"
    return f"{kind}{'s' * (len(references) > 1)} {', '.join(each.id for each in references)}"


def identity_of(summary: Summary, row: LeaderboardRow) -> Identity:
    """It has `answers` if the row was imported, and `variant` if a model was asked for it."""
    identity: Identity = (
        summary.run.identity["rows"][row.label] if summary.table else row_identity(summary.run, row)
    )
    return identity
