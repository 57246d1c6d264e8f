"""What a case's fields are called, and where a field of a flat row belongs."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from runner.tasks import TASKS

PLAIN = ("id", "patient", "note", "labs", "radiology", "history", "restricted")
NESTED = ("gold", "profile", "groups")
PROFILE = ("age", "sex", "race", "marital_status", "insurance", "admission_location")
ID_NAMES = ("id", "case_id", "hadm_id")

ALIASES = {
    "case_id": "id",
    "hadm_id": "id",
    "patient_id": "patient",
    "subject_id": "patient",
    "text": "note",
    "admission_note": "note",
    "lab_results": "labs",
    "gender": "sex",
}
"""Other names that stand for a field where the row lacks its own."""

_KNOWN = (*PLAIN, *NESTED, *PROFILE, *TASKS)
_PREFIXED = re.compile(r"(gold|profile|groups)[._/:]+(.+)")
_SOUNDS_RESTRICTED = re.compile("restrict|confidential|credentialed|private|sensitive|^phi$")


@lru_cache(maxsize=1024)
def field_name(written: str) -> str:
    """A heading or key in lower case, its words joined by underscores."""
    return re.sub(r"[\s-]+", "_", written.replace("\ufeff", "").strip().lower())


def by_field_name(fields: Mapping[Any, Any]) -> dict[str, Any]:
    return {field_name(str(name)): value for name, value in fields.items()}


def place(name: str) -> tuple[str, str]:
    """Where a row's field goes, as in ("note", "") or ("gold", "labs"). Both are empty if it is not ours."""
    if name in PLAIN or name in NESTED:
        return name, ""
    if name in PROFILE:
        return "profile", name
    if name in TASKS:
        return "gold", name
    found = _PREFIXED.fullmatch(name)
    return (found[1], found[2]) if found else ("", "")


def means_restricted(name: str) -> bool:
    """Whether a field was probably meant as the restricted flag."""
    return meant(name) == "restricted"


def holds_restricted(value: object) -> bool:
    """Whether an object has such a field, itself or in an object that it holds."""
    objects = [value, *value.values()] if isinstance(value, Mapping) else []
    names = (name for each in objects if isinstance(each, Mapping) for name in each)
    return any(means_restricted(field_name(str(name))) for name in names)


@lru_cache(maxsize=1024)
def meant(name: str) -> str | None:
    """The field of which `name` looks like a misspelling. A leading underscore marks a user's own field."""
    if name.startswith("_"):
        return None
    if _SOUNDS_RESTRICTED.search(name):
        return "restricted"
    first, dot, rest = name[:60].partition(".")
    for known in get_close_matches(first, NESTED if dot else _KNOWN, n=1, cutoff=0.8):
        return known + dot + rest
    return next((known for known in _KNOWN if sorted(known) == sorted(name)), None)


def quoted(name: object) -> str:
    """A field's name for a message, unless it could be record text in its place."""
    looks_like_name = re.fullmatch(r"[^\W\d][\w.:/()-]{0,39}(?: [\w.()-]{1,15})?", str(name))
    return f"'{name}'" if looks_like_name and len(re.split("[_ ]", str(name))) <= 4 else "(name not shown)"
