"""A label set: the codes of one task within which gold and predictions are both scored."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runner.codes.editions import successors
from runner.tasks import Task


@dataclass(frozen=True)
class LabelSet:
    task: Task
    codes: frozenset[str]
    checksum: str = ""
    """Of all the labels that were given, for this task and others."""

    def label_of(self, code: str) -> str | None:
        """The narrowest label that `code` is, subdivides, or took over from in a later edition.

        >>> labels = LabelSet("diagnoses", frozenset({"I50", "I50.9", "F32.9"}))
        >>> [labels.label_of(code) for code in ("I50.9", "I50.23", "F32.A", "F32")]
        ['I50.9', 'I50', 'F32.9', None]
        """
        if self.task == "labs":  # A LOINC code does not spell its place in the hierarchy.
            return code if code in self.codes else None
        starts = (code[:length] for length in range(len(code), 0, -1))
        return next(filter(None, map(self._by_start.get, starts)), None)

    def within(self, codes: Iterable[str]) -> list[str]:
        """The distinct labels that `codes` count as, in their order."""
        return list(dict.fromkeys(filter(None, map(self.label_of, codes))))

    def describe(self) -> dict[str, Any]:
        """Its part of a scorer's description."""
        return {"labels": self.checksum, "label_codes": sorted(self.codes)}

    @cached_property
    def _by_start(self) -> dict[str, str]:
        later = successors(self.task)
        by_start = {new: code for code in sorted(self.codes) for new in later.get(code, ())}
        return by_start | {code: code for code in self.codes}


def labels_in(description: Mapping[str, Any], task: Task) -> LabelSet | None:
    """The label set of a stored `Scorer.description`."""
    if "labels" not in description:
        return None
    return LabelSet(task, frozenset(description["label_codes"]), description["labels"])


def within(labels: LabelSet | None, codes: Iterable[str]) -> list[str]:
    return labels.within(codes) if labels else list(dict.fromkeys(codes))
