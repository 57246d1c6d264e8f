"""Read answers made elsewhere, from a file or a mapping."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.cases import values
from runner.cases.layout import records
from runner.cases.names import field_name
from runner.cases.opening import open_seekable, reading
from runner.errors import InputError
from runner.tasks import Task, as_task

_ID = ("id", "case_id", "hadm_id")
_TEXT = ("text", "output", "answer", "response", "completion", "prediction")
_CODES = ("codes", "predicted")
_MODEL = ("label", "model")
_HIDE = "rename '{0}' to '_{0}', or remove it"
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
    with reading(path), open_seekable(path) as file:
        rows = [
            ({field_name(name): value for name, value in row.fields.items()}, f"{path}, {row.where}")
            for row in records(file, path)
        ]
    if not rows:
        raise InputError(f"{path} holds no answers.")
    answers = [_answer(*row) for row in rows]
    _check_labels(path, [fields for fields, _ in rows], answers)
    if both := next((names for fields, _ in rows if len(names := _answer_fields(fields)) > 1), None):
        logging.getLogger(__name__).warning(
            "%s: both '%s' and '%s' could be the answer, and '%s' was scored. To score the other, %s.",
            path, *both[:2], both[0], _HIDE.format(both[0]),
        )  # fmt: skip
    return answers


def given_answers(answers: Mapping[Any, str | Sequence[str] | None]) -> list[GivenAnswer]:
    """From a mapping of case id to a model's text, or to a list of codes."""
    return [
        _answer({"id": key, "text" if isinstance(value, str) else "codes": value}, f"answer {number}")
        for number, (key, value) in enumerate(answers.items(), 1)
    ]


def _answer_fields(fields: Mapping[str, Any]) -> list[str]:
    """The fields that hold something which could be the answer. The first is the one that counts."""
    return [name for name in _TEXT + _CODES if fields.get(name)]


def _check_labels(path: Path, rows: Sequence[Mapping[str, Any]], answers: Sequence[GivenAnswer]) -> None:
    """`label` names the model in our exports, and the gold in many others. Models answer the same cases."""
    labelled = {
        (answer.task, answer.id, answer.model)
        for fields, answer in zip(rows, answers, strict=True)
        if fields.get("label") and not str(fields["label"]).startswith(str(fields.get("model") or "\0"))
    }
    tasks = {task for task, _, _ in labelled}
    labels, cases = {(task, label) for task, _, label in labelled}, {each[:2] for each in labelled}
    if len(labels) > len(tasks) and len(cases) == len(labelled):
        raise InputError(
            f"{path}, field 'label': this names the model, but it changes from case to case, as gold does. "
            f"If it is gold, {_HIDE.format('label')}. If it is the model, rename it to 'model'."
        )


def _answer(fields: Mapping[str, Any], where: str) -> GivenAnswer:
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
    texts = [name for name in _TEXT if fields.get(name) is not None]
    if rival := next((name for name in texts if fields[name] not in ("", fields[texts[0]])), None):
        raise InputError(
            f"{where}: both '{texts[0]}' and '{rival}' could be the answer. "
            f"To score '{rival}', {_HIDE.format(texts[0])}; or the other way round."
        )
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
