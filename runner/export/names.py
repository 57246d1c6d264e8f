"""What a paper calls each row."""

from collections import Counter
from collections.abc import Iterable

from runner.store.records import LeaderboardRow

_BASELINES = {
    "baseline/frequent": "Baseline: commonest codes",
    "baseline/history": "Baseline: patient history",
}


def display_names(rows: Iterable[LeaderboardRow]) -> dict[str, str]:
    """By label. A model keeps its provider and path only where two rows would otherwise read alike."""
    names = {row.label: _display_name(row) for row in rows}
    uses = Counter(names.values())
    return {label: name if uses[name] == 1 else label for label, name in names.items()}


def _display_name(row: LeaderboardRow) -> str:
    model = _BASELINES.get(row.model) or row.model.rpartition("/")[2] or row.model
    return model if row.label == row.model else f"{model} ({row.variant})"
