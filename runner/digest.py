"""Stable checksums of JSON values and files. Stored keys depend on this encoding, so it never changes."""

import hashlib
import json
from pathlib import Path

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def canonical(value: object) -> str:
    """`value` as compact ASCII JSON with sorted keys."""
    return _ENCODER.encode(value)


def as_text(value: object) -> str:
    """Text as it is, and any other value as canonical JSON."""
    return value if isinstance(value, str) else canonical(value)


def digest(value: object) -> str:
    """The SHA-256 of `value`'s canonical JSON, in hex."""
    return checksum(canonical(value))


def checksum(canonical_json: str) -> str:
    """The `digest` of a value whose canonical JSON is at hand."""
    return hashlib.sha256(canonical_json.encode()).hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
