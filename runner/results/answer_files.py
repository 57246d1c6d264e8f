"""Read answers made elsewhere, from a file or a mapping."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.cases import values
from runner.cases.names import field_name
from runner.cases.rows import read_rows
from runner.errors import InputError
from runner.tasks import Task, as_task

_ID = ("id", "case_id", "hadm_id")
_TEXT = ("text", "output", "answer", "response", "completion", "prediction")
_CODES = ("codes", "predicted")
_MODEL = ("label", "model")
# The apostrophe that keeps "- I10" from being a formula in a spreadsheet is not part of the answer.
_GUARDED_FORMULA = re.compile(r"\A'(?=\s*[=+\-@]|[\t\n])")


@dataclass(frozen=True, slots=True)
class GivenAnswer:
    where: str
    """For messages, as in "answers.csv, line 3"."""
    id: str
    content: str | tuple[str, ...] | None
    """A model's text, or a list of codes, or None for no answer."""
    task: Task | None = None
    model: str | None = None


def read_answers(path: Path) -> list[GivenAnswer]:
    """JSON Lines, JSON or CSV of an id and either text or codes; `task` and `model` are optional."""
    answers = [_answer(fields, f"{path}, line {line}") for line, fields in read_rows(path)]
    if not answers:
        raise InputError(f"{path} holds no answers.")
    return answers


def given_answers(answers: Mapping[Any, str | Sequence[str] | None]) -> list[GivenAnswer]:
    """From a mapping of case id to a model's text, or to a list of codes."""
    return [
        _answer({"id": key, "text" if isinstance(value, str) else "codes": value}, f"answer {number}")
        for number, (key, value) in enumerate(answers.items(), 1)
    ]


def _answer(row: Mapping[str, Any], where: str) -> GivenAnswer:
    fields = {field_name(str(name)): value for name, value in row.items()}

    def read(names: Iterable[str], reader: Any) -> Any:
        for name in names:
            if fields.get(name) is not None:
                try:
                    return reader(fields[name])
                except (ValueError, InputError) as error:
                    raise InputError(f"{where}, field '{name}': {error}") from None
        return None

    if not (case_id := read(_ID, values.identifier)):
        raise InputError(f"{where}, field 'id': missing. Each answer needs its case's id (or hadm_id).")
    if fields.keys().isdisjoint(_TEXT + _CODES):
        raise InputError(f"{where}, field 'text': missing. Give the answer as text, output or codes.")
    text, codes = read(_TEXT, _text), read(_CODES, _codes)
    task = read(["task"], lambda name: as_task(values.label(name)) if name != "" else None)
    content = text if text or codes is None else codes
    return GivenAnswer(where, case_id, content, task, read(_MODEL, values.identifier) or None)


def _text(value: object) -> str:
    """The authors' files hold a list of one text, which pandas writes to a CSV cell as `['...']`."""
    if isinstance(value, str) and re.fullmatch(r"\[(['\"]).*\1\]", value.strip(), re.DOTALL):
        value = values.labels(value) if "\\n" in value else value
    return _GUARDED_FORMULA.sub("", values.text(value))


def _codes(value: object) -> tuple[str, ...]:
    return () if values.is_missing(value) else tuple(_split(values.labels(value)))


def _split(cells: Iterable[str]) -> Iterator[str]:
    """Commas and spaces separate codes, but not the words of a name that stands among them."""
    for cell in cells:
        for piece in filter(None, map(str.strip, cell.split(","))):
            words = piece.split()
            yield from words if all(re.search(r"\d", word) for word in words) else [piece]
