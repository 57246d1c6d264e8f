"""Read `--labels`: a file with a code on each line, or a list of codes."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runner import limits
from runner.cases import Dataset, values
from runner.cases.delimited import csv_cells
from runner.cases.headings import TITLE_ROWS, Cells, key_column
from runner.cases.opening import check_size, open_table, peek, unpacked
from runner.cases.rows import TYPED_TABLES, is_json, json_values, scan, table_text
from runner.codes import SYSTEMS, Vocabulary, load_vocabulary, normalise
from runner.digest import digest
from runner.errors import InputError
from runner.results.typed_codes import restored, shaped_code
from runner.scoring.label_set import LabelSet
from runner.tasks import TASKS, Task, as_task

_HEADINGS = ("code", "codes", "label", "labels", "icd", "icd_code", "icd10", "icd10_code", "loinc", "atc")
_LIKE_A_CODE = re.compile(r"(?=.*\d)[\w./-]{2,10}", re.ASCII)
_WORD = re.compile(r"[^\s,;|\"'‘’“”\ufeff\x1a]+")


class _Written(NamedTuple):
    where: str
    word: str
    task: Task | None = None


def read_labels(
    source: Path | Sequence[str], vocabularies: Mapping[Task, Vocabulary], dataset: Dataset | None = None
) -> dict[Task, LabelSet]:
    """The label set of each of these tasks that has one. A code's system tells its task. Raises InputError.

    A code that the vocabulary lacks, such as a retired one, must be in the gold of `dataset`.
    """
    if isinstance(source, Path):
        name, written = str(source), list(_in_rows(_rows(source), source))
    else:
        name = "labels"
        written = [_Written(f"labels, item {place}", word) for place, word in enumerate(source, 1)]
    if not written:
        raise InputError(f"{name} holds no code. Write one on each line.")
    reader = _CodeReader(vocabularies, dataset)
    readings = [reader.readings(each) for each in written]
    certain = {task for own in readings if len(own) == 1 for task in own}
    codes: dict[Task, set[str]] = {}
    for each, own in zip(written, readings, strict=True):
        tasks = [task for task in own if task in certain] or list(own)
        tasks = [task for task in tasks if task in vocabularies] or tasks[:1]
        if len(tasks) > 1:
            raise InputError(
                f"{each.where}: {each.word} is a code of both {tasks[0]} and {tasks[1]}. "
                "Say which, in a table with the columns task and code."
            )
        # Drugs are scored down to their class, so that is the label.
        codes.setdefault(tasks[0], set()).add(own[tasks[0]][: 5 if tasks[0] == "prescriptions" else None])
    if vocabularies.keys().isdisjoint(codes):
        raise InputError(f"{name} has codes for {', '.join(codes)}, and none for {', '.join(vocabularies)}.")
    checksum = digest({task: sorted(own) for task, own in codes.items()})[:12]
    return {task: LabelSet(task, frozenset(codes[task]), checksum) for task in vocabularies if task in codes}


class _CodeReader:
    def __init__(self, vocabularies: Mapping[Task, Vocabulary], dataset: Dataset | None) -> None:
        self._vocabularies, self._dataset = vocabularies, dataset
        self._gold: set[tuple[Task, str]] | None = None

    def readings(self, written: _Written) -> dict[Task, str]:
        """The code that a word is, in each of the tasks that it fits best."""
        tasks = [written.task] if written.task else TASKS
        scored = [task for task in tasks if task in self._vocabularies]
        shaped = {task: code for task in tasks if (code := self._shaped(written, task))}
        for fits in (self._has_title, self._is_valid, self._in_gold):
            if found := {task: code for task, code in shaped.items() if fits(task, code)}:
                return found
        if "diagnoses" in scored and (code := self._vocabularies["diagnoses"].repair(written.word)):
            return {"diagnoses": code}
        tasks = scored or tasks
        likely = next((task for task in tasks if task in shaped), tasks[0])
        try:
            code = shaped_code(written.word, self._vocabulary(likely))
        except ValueError as error:
            raise InputError(f"{written.where}: {error}") from None
        systems = " or ".join(SYSTEMS[task] for task in tasks)
        raise InputError(f"{written.where}: there is no code {code} in {systems}, nor in the data's gold.")

    def _shaped(self, written: _Written, task: Task) -> str | None:
        word = written.word
        if task in self._vocabularies:
            word = restored(word, self._vocabularies[task], written.where) or word
        with suppress(ValueError):
            if task == "diagnoses" or "." not in word:
                return normalise(task, word) if values.codes(task, word) else None
        return None

    def _has_title(self, task: Task, code: str) -> bool:
        return self._vocabulary(task).title(code) is not None

    def _is_valid(self, task: Task, code: str) -> bool:
        return self._vocabulary(task).is_valid(code)

    def _vocabulary(self, task: Task) -> Vocabulary:
        return self._vocabularies.get(task) or load_vocabulary(task)

    def _in_gold(self, task: Task, code: str) -> bool:
        if self._gold is None:
            golds = (case.gold.items() for case in self._dataset or ())
            self._gold = {(own, each) for gold in golds for own, codes in gold for each in codes}
        return (task, code) in self._gold


def _rows(source: Path) -> list[Cells]:
    """The cells of each row. A list need have no headings, so the first row is kept."""
    with open_table(source) as (file, path, sheet):
        if peek(content := unpacked(file), 8).startswith(TYPED_TABLES):
            file.seek(0)
            rows = [(row.number, row.fields) for row in scan(file, path, keys=_HEADINGS, sheet=sheet)]
        else:
            check_size(content, limits.TABLE_BYTES, path)
            if not is_json(text := table_text(content.read(), path)):
                return list(csv_cells(text, path, _HEADINGS))
            rows = [
                (line, value if isinstance(value, dict) else {"code": value})
                for line, value in json_values(text, path)
            ]
    headings = list(dict.fromkeys(name for _, fields in rows for name in fields))
    cells = [(number, [_text(fields.get(name)) for name in headings]) for number, fields in rows]
    return [(max(rows[0][0] - 1, 1), headings), *cells] if rows else []


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _in_rows(rows: Sequence[Cells], path: Path) -> Iterator[_Written]:
    rows = [row for row in rows if not row[1][0].lstrip().startswith("#")]
    column = task_column = None
    for place, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        if any(len(word) == 1 or _is_like_a_code(word) for word in _WORD.findall(" ".join(cells))[:1]):
            rows = rows[place:]  # What stands above it is a title or a heading.
            break
        if (column := key_column(cells, _HEADINGS)) is not None:
            rows, task_column = rows[place + 1 :], key_column(cells, ("task",))
            break
    for number, cells in rows:
        where, padded = f"{path}, row {number}", dict(enumerate(cells))
        named = "" if task_column is None else padded.get(task_column, "").strip()
        try:
            task = as_task(named) if named else None
        except InputError:
            raise InputError(f"{where}: the task is none of {', '.join(TASKS)}.") from None
        words = _WORD.findall(" ".join(cells) if column is None else padded.get(column, ""))
        # What follows a code is its title or its count, unless it is a further code.
        is_list = len(words) > 1 and _is_like_a_code(words[1]) and not re.fullmatch(r"[\d.%]+", words[1])
        yield from (_Written(where, word, task) for word in words[: None if is_list else 1])


def _is_like_a_code(word: str) -> bool:
    """Whether it is a code, mistyped or not, or a date that was one."""
    return bool(_LIKE_A_CODE.fullmatch(word)) and not word.upper().startswith(("ICD", "TOP"))
