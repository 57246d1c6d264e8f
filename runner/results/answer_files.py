"""Read answers made elsewhere, from a file, a DataFrame or a mapping."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.cases import Dataset, values
from runner.cases.columns import CODE_NAMES, MODEL_NAMES, TEXT_NAMES, missing_advice
from runner.cases.frames import Frame
from runner.cases.layout import Layout, answer_rows, input_rows
from runner.cases.names import ID_NAMES, by_field_name, quoted
from runner.cases.opening import open_table
from runner.cases.rows import InputRow, scan_frame
from runner.errors import InputError
from runner.tasks import Task, as_task

_SOUNDS_LIKE_ANSWER = re.compile(r"(?!_).*(?:pred|output|answer|response|completion|generat|reply)")
_NOTES_COMPARED = 20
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


def read_answers(table: Path | Frame, layout: Layout = Layout()) -> list[GivenAnswer]:
    """A table of an id and either text or codes; `task` and `model` are optional."""
    if not isinstance(table, Path):
        return _answers(scan_frame(table, "answers"), layout, "answers")
    with open_table(table) as (file, path, sheet):
        return _answers(input_rows(file, path, replace(layout, sheet=sheet)), layout, str(table))


def check_not_notes(answers: Sequence[GivenAnswer], dataset: Dataset) -> None:
    """Refuse answers that are their cases' own notes: many tables hold the model's input as `text`."""
    texts = [
        each for each in answers if each.content and isinstance(each.content, str) and each.id in dataset
    ]
    first = texts[:_NOTES_COMPARED]
    if first and all(each.content == dataset.get(each.id).note for each in first):
        raise InputError(
            f"{first[0].where}: the text is the case's note, not an answer to it. "
            "Name the column that holds the answers with --columns text=COLUMN."
        )


def given_answers(answers: Mapping[Any, str | Sequence[str] | None]) -> list[GivenAnswer]:
    """From a mapping of case id to a model's text, or to a list of codes."""
    return [
        _answer({"id": key, "text" if isinstance(value, str) else "codes": value}, f"answer {number}")
        for number, (key, value) in enumerate(answers.items(), 1)
    ]


def _answers(table: Iterable[InputRow], layout: Layout, source: str) -> list[GivenAnswer]:
    rows = [
        (by_field_name(row.fields), f"{source}, {row.where}") for row in answer_rows(table, layout, source)
    ]
    if not rows:
        raise InputError(f"{source} holds no answers.")
    answers = [_answer(*row) for row in rows]
    _check_labels(source, [fields for fields, _ in rows], answers)
    is_chosen = any(field in ("text", "codes") for field, _ in layout.columns)
    both = next((names for fields, _ in rows if len(names := _answer_fields(fields)) > 1), None)
    if both and not is_chosen:
        logging.getLogger(__name__).warning(
            "%s: both '%s' and '%s' could be the answer, and '%s' was scored. To score the other, add %s.",
            source, *both[:2], both[0], _choosing(both[1]),
        )  # fmt: skip
    return answers


def _answer_fields(fields: Mapping[str, Any]) -> list[str]:
    """The fields that hold something which could be the answer. The first is the one that counts."""
    ours = [name for name in TEXT_NAMES + CODE_NAMES if fields.get(name)]
    others = [
        name
        for name, value in fields.items()
        if name not in ours and _SOUNDS_LIKE_ANSWER.match(name) and quoted(name) == f"'{name}'"
        if value and isinstance(value, str | list) and not re.fullmatch(r"[\d.]+", str(value))
    ]
    return ours and ours + others


def _choosing(column: str) -> str:
    return f"--columns {'codes' if column in CODE_NAMES else 'text'}={column}"


def _check_labels(source: str, rows: Sequence[Mapping[str, Any]], answers: Sequence[GivenAnswer]) -> None:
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
            f"{source}, field 'label': this names the model, but it changes from case to case, as gold does. "
            "If it is gold, add --columns ignore=label. If it is the model, add --columns model=label."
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

    if not (case_id := read(ID_NAMES, values.identifier)):
        raise InputError(
            f"{where}, field 'id': missing. Each answer needs its case's id. {missing_advice('id', fields)}"
        )
    if fields.keys().isdisjoint(TEXT_NAMES + CODE_NAMES):
        raise InputError(
            f"{where}, field 'text': missing. Give text or codes. {missing_advice('text', fields)}"
        )
    texts = [name for name in TEXT_NAMES if fields.get(name) is not None]
    if rival := next((name for name in texts if fields[name] not in ("", fields[texts[0]])), None):
        raise InputError(
            f"{where}: both '{texts[0]}' and '{rival}' could be the answer. "
            f"Choose with {_choosing(rival)} or {_choosing(texts[0])}."
        )
    text, codes = read(TEXT_NAMES, _text), read(CODE_NAMES, _codes)
    task = read(["task"], lambda name: as_task(values.label(name)) if name != "" else None)
    content = text if text or codes is None else codes
    return GivenAnswer(where, case_id, content, task, read(MODEL_NAMES, values.identifier) or None)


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
