"""What makes a row of one run the same as a row of another, and how rows that differ are told apart."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from runner.digest import digest
from runner.store.records import ZERO_SHOT, LeaderboardRow, Run

Identity = Mapping[str, Any]

_ACROSS_MODELS = ("prompts", "examples", "turns", "tasks", "reprompts", "truncation")
_WITHIN_A_MODEL = ("max_tokens", "endpoint", "window", "max_output")


def row_identity(run: Run, row: LeaderboardRow) -> Identity:
    """All that a row's answers depend on, beside the data. Rows with equal identities are one row."""
    own = run.identity
    if "answers" in own:
        return {"model": row.model, "answers": own["answers"], "repeats": 1}
    if row.is_baseline:
        return {"model": row.model, "repeats": 1}
    words = row.variant.split(", ")
    variants = {each["strategy"]: each for each in own.get("variants", ()) if isinstance(each, Mapping)}
    variant = variants.get(words[0]) or variants.get(ZERO_SHOT) or {"strategy": row.variant}
    return {
        "model": row.model,
        **own["models"].get(row.model, {}),
        **{part: own.get(part) for part in ("prompts", "truncation", "reprompts", "examples")},
        "repeats": own.get("repeats", 1),
        "variant": variant,
        # A workflow's answer to one task sees its answers to the others.
        "tasks": list(row.tasks) if variant["strategy"] == "workflow" else None,
    }


def distinct_variants(rows: Sequence[tuple[LeaderboardRow, Identity]]) -> list[str]:
    """Each row's variant, with whatever else differs between it and the others, so that labels are unique."""
    asked = [(row, _parts(identity)) for row, identity in rows if "variant" in identity]
    namesakes = Counter(row.label for row, _ in rows)
    variants = []
    for row, identity in rows:
        words = [] if row.variant == ZERO_SHOT else [row.variant]
        if "variant" in identity:
            words += _differences(row, _parts(identity), asked)
        elif "answers" in identity and namesakes[row.label] > 1:
            words.append(f"answers {identity['answers'][:6]}")
        variants.append(words)
    uses = Counter((row.model, *words) for (row, _), words in zip(rows, variants, strict=True))
    return [
        ", ".join(words + [f"settings {digest(identity)[:6]}"] * (uses[(row.model, *words)] > 1)) or ZERO_SHOT
        for (row, identity), words in zip(rows, variants, strict=True)
    ]


def _parts(identity: Identity) -> dict[str, str | None]:
    """The settings that a row's own label does not show, as a label would."""
    endpoint, examples, prompts = identity.get("endpoint"), identity["examples"], identity["prompts"]
    shown = {
        **{part: identity.get(part) for part in ("reprompts", "truncation", "window", "max_output")},
        "max_tokens": identity.get("parameters", {}).get("max_tokens"),
        "endpoint": endpoint and (urlsplit(endpoint).netloc.rpartition("@")[2] or None),
        "prompts": prompts and prompts[:6],
        "examples": examples and f"{examples[0][:6]}/{examples[1]}",
        "turns": identity["variant"].get("tool_turns") or None,
        "tasks": identity["tasks"] and "+".join(identity["tasks"]),
    }
    return {part: None if value is None else str(value) for part, value in shown.items()}


def _differences(
    row: LeaderboardRow,
    own: Mapping[str, str | None],
    asked: Sequence[tuple[LeaderboardRow, Mapping[str, str | None]]],
) -> Iterator[str]:
    for part in (*_ACROSS_MODELS, *_WITHIN_A_MODEL):
        if part in _WITHIN_A_MODEL:
            others = {parts[part] for other, parts in asked if other.model == row.model}
        else:
            # A label that names its folder of prompts already differs from one that names another.
            peers = (parts for other, parts in asked if part != "prompts" or _folder(other) == _folder(row))
            others = {parts[part] for parts in peers} - {None}
        if own[part] is not None and len(others) > 1:
            yield f"{part}={own[part]}"


def _folder(row: LeaderboardRow) -> list[str]:
    return [word for word in row.variant.split(", ") if word.startswith("prompts ")]
