"""What a report that is meant to be shared leaves out."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from runner.results.subgroups import STANDARD_GROUPS
from runner.store.records import Run

LEAST = 5
"""Patients behind a group's value, or cases behind a code, below which naming it could point to someone."""

_SECRET_NAME = re.compile(r"key|secret|passw|auth|header|credential|cookie|token(?!s)|^user$", re.IGNORECASE)
_URL = re.compile(r"(?i)\b([a-z][a-z0-9+]*://)(?:[^/\s]*@)?([^/\s?#,\]\"]*)[^\s,\]\"]*")
# The folders of a path, which may follow a provider's prefix: `hosted_vllm//models/ann/checkpoint-9`.
_FOLDERS = re.compile(r"(?:^|(?<=[\s=\"(\[])|(?<=\w/))(?:~|\.{1,2}|[A-Za-z]:)?[/\\](?:[^/\\,\"\]]*[/\\])*")


class Redactor:
    """Decides what may be named. With `cases` a report holds the records, so rare values stay in."""

    def __init__(self, run: Run, *, cases: bool) -> None:
        self.cases = cases
        self._restricted = run.restricted
        self._secrets = sorted(secrets_of(run), key=len, reverse=True)

    def least_patients(self, group: str) -> int:
        """A group of the user's own may hold anything, such as a record number or a doctor's name."""
        return 1 if self.cases or (group in STANDARD_GROUPS and not self._restricted) else LEAST

    @property
    def least_cases(self) -> int:
        """For a code to be listed."""
        return LEAST if self._restricted and not self.cases else 1

    def scrub(self, text: str) -> str:
        """A setting or a model's name, without secrets, without folders, and with a URL cut to its host."""
        for secret in self._secrets:
            text = text.replace(secret, "(hidden)")
        return _FOLDERS.sub("", _URL.sub(r"\1\2", text))


def secrets_of(run: Run) -> set[str]:
    """The values of those of a run's parameters whose names suggest a secret."""
    return set(_secrets([run.settings_of(row).get("parameters") for row in run.rows], False))


def _secrets(value: Any, is_secret: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _secrets(inner, is_secret or bool(_SECRET_NAME.search(name)))
    elif isinstance(value, list):
        for inner in value:
            yield from _secrets(inner, is_secret)
    elif is_secret and isinstance(value, str) and len(value) > 3:
        yield value
