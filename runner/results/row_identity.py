"""What makes a row of one run the same as a row of another, and how rows that differ are told apart."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from runner.digest import as_text, digest
from runner.store.records import ZERO_SHOT, LeaderboardRow, Run

Identity = Mapping[str, Any]

_WITHIN_A_MODEL = ("max_tokens", "endpoint", "window", "max_output")


def row_identity(run: Run, row: LeaderboardRow) -> Identity:
    """All that a row's answers depend on, beside the data. Rows with equal identities are one row."""
    if "answers" in run.identity:
        return {"model": row.model, "answers": run.identity["answers"], "repeats": 1}
    if row.is_baseline:
        return {"model": row.model, "repeats": 1}
    own = {"variant": _variant_of(run, row), **run.settings_of(row)}
    return {
        "model": row.model,
        **own,
        **{part: run.identity.get(part) for part in ("truncation", "reprompts")},
        "repeats": run.repeats,
        # A workflow's answer to one task sees its answers to the others.
        "tasks": list(row.tasks) if own["variant"]["strategy"] == "workflow" else None,
    }


def _variant_of(run: Run, row: LeaderboardRow) -> Mapping[str, Any]:
    """Without named rows, a run has a variant for each strategy, and a row's label starts with that."""
    listed = (each for each in run.identity.get("variants", ()) if isinstance(each, Mapping))
    variants = {each["strategy"]: each for each in listed}
    return variants.get(row.variant.split(", ")[0]) or variants.get(ZERO_SHOT) or {"strategy": row.variant}


def is_named(run: Run, row: LeaderboardRow) -> bool:
    """Whether the row is of a run with named rows, where a label need not show its settings."""
    return row.label in run.identity.get("rows", ())


@dataclass(frozen=True)
class _Asked:
    row: LeaderboardRow
    named: bool
    parts: Mapping[str, str]
    """The settings that its label does not show, as a label would."""


def distinct_variants(rows: Sequence[tuple[Run, LeaderboardRow]]) -> list[str]:
    """Each row's variant, with whatever else differs between it and the others, so that labels are unique."""
    identities = [row_identity(run, row) for run, row in rows]
    asked = {
        place: _Asked(row, is_named(run, row), _parts(identity, named=is_named(run, row)))
        for place, ((run, row), identity) in enumerate(zip(rows, identities, strict=True))
        if "variant" in identity
    }
    namesakes = Counter(row.label for _, row in rows)
    labels = []
    for place, (_, row) in enumerate(rows):
        words = [] if row.variant == ZERO_SHOT else [row.variant]
        if place in asked:
            words += _differences(asked[place], list(asked.values()))
        elif "answers" in identities[place] and namesakes[row.label] > 1:
            words.append(f"answers {identities[place]['answers'][:6]}")
        labels.append((row.model, *words))
    uses = Counter(labels)
    return [
        ", ".join([*label[1:], *[f"settings {digest(identity)[:6]}"] * (uses[label] > 1)]) or ZERO_SHOT
        for label, identity in zip(labels, identities, strict=True)
    ]


def _parts(identity: Identity, *, named: bool) -> dict[str, str]:
    endpoint, examples, prompts = identity.get("endpoint"), identity["examples"], identity["prompts"]
    parameters, variant = identity.get("parameters", {}), dict(identity["variant"])
    turns = variant.pop("tool_turns", None)
    shown = {
        **({**variant, **parameters, "repeats": identity["repeats"]} if named else {}),
        "prompts": prompts and prompts[:6],
        "examples": examples and f"{examples[0][:6]}/{examples[1]}",
        "turns": turns or None,
        "tasks": identity["tasks"] and "+".join(identity["tasks"]),
        **{part: identity.get(part) for part in ("reprompts", "truncation", "window", "max_output")},
        "max_tokens": parameters.get("max_tokens"),
        "endpoint": endpoint and (urlsplit(endpoint).netloc.rpartition("@")[2] or None),
    }
    return {part: as_text(value) for part, value in shown.items() if value is not None}


def _differences(own: _Asked, asked: Sequence[_Asked]) -> Iterator[str]:
    """The settings on which a row's peers differ, but for a value that most of them have."""
    for part, value in own.parts.items():
        if own.named and part not in ("reprompts", "truncation", "repeats"):
            values = [each.parts.get(part) for each in asked if each.row.label == own.row.label]
        elif part in _WITHIN_A_MODEL:
            peers = (each for each in asked if not each.named or each.row.label == own.row.label)
            values = [each.parts.get(part) for each in peers if each.row.model == own.row.model]
        else:
            peers = (each for each in asked if part != "prompts" or _say_the_same_of_prompts(own, each))
            values = [each.parts[part] for each in peers if part in each.parts]
        if None in values or 2 * values.count(value) <= len(values):
            yield f"{part}={value}"


def _say_the_same_of_prompts(own: _Asked, other: _Asked) -> bool:
    """A label with a name, or with a folder of prompts, already differs from one with another."""
    if other.named:
        return other.row.label == own.row.label
    folders = [
        [it for it in each.row.variant.split(", ") if it.startswith("prompts ")] for each in (own, other)
    ]
    return folders[0] == folders[1]
