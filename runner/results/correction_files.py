"""Read `--corrections`: a review sheet, or any table with the columns task, phrase and codes."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.cases.names import by_field_name, quoted
from runner.cases.opening import open_table
from runner.cases.rows import scan
from runner.codes import SYSTEMS, Vocabulary, load_vocabulary
from runner.digest import digest
from runner.errors import InputError
from runner.results.typed_codes import shaped_code, typed_words
from runner.scoring.corrections import MODEL_LABELLED, Corrections, phrase_key
from runner.tasks import TASKS, Task, as_task

NO_CODE = "none"
_NO_CODE = (NO_CODE, "no code", "nocode", "no match", "[]")
_LOST_PHRASES = ("", "#NAME?", "#VALUE!", "#REF!", "#ERROR!")


@dataclass(frozen=True)
class Correction:
    task: Task
    phrase: str
    codes: tuple[str, ...]
    model_labelled: bool = False


def read_corrections(path: Path, vocabularies: Mapping[Task, Vocabulary]) -> dict[Task, Corrections]:
    """The corrections of each of these tasks that has any. Raises InputError, which quotes no phrase."""
    found = corrections_by_phrase(path, vocabularies)
    if not found and next(sheet_rows(path), None) is None:
        raise InputError(f"{path} has no rows. Corrections have the columns task, phrase and codes.")
    checksum = digest(sorted([*key, sorted(it.codes), it.model_labelled] for key, it in found.items()))[:12]
    by_task = {
        task: Corrections(
            {key: each.codes for key, each in own.items()},
            frozenset(key for key, each in own.items() if each.model_labelled),
            checksum,
        )
        for task in vocabularies
        if (own := {key: each for (its_task, key), each in found.items() if its_task == task})
    }
    if not by_task:
        logging.getLogger(__name__).warning(
            "%s corrects nothing: its column 'codes' is empty for %s.", path, ", ".join(vocabularies)
        )
    return by_task


def corrections_by_phrase(
    path: Path, vocabularies: Mapping[Task, Vocabulary]
) -> dict[tuple[Task, str], Correction]:
    """By task and `phrase_key`. Codes must exist, or for a task that is not being scored, have the shape."""
    found: dict[tuple[Task, str], Correction] = {}
    places: dict[tuple[Task, str], str] = {}
    for place, fields in sheet_rows(path):
        try:
            correction = _correction(fields, vocabularies, f"{path}, {place}")
        except ValueError as error:
            raise InputError(f"{path}, {place}, {error}") from None
        if correction is None:
            continue
        key = (correction.task, phrase_key(correction.phrase))
        earlier = found.setdefault(key, correction)
        if set(earlier.codes) != set(correction.codes):
            raise InputError(f"{path}, {place}: {places[key]} gives the same phrase other codes. Keep one.")
        places.setdefault(key, place)
    return found


def sheet_rows(source: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place, and its fields by name."""
    with open_table(source) as (file, path, sheet):
        for row in scan(file, path, keys=("phrase",), sheet=sheet):
            fields = by_field_name(row.fields)
            if "codes" not in fields and "code" in fields:
                fields["codes"] = fields.pop("code")
            if missing := [name for name in ("phrase", "codes") if name not in fields]:
                raise InputError(
                    f"{path} has no column {missing[0]!r}, only {', '.join(map(quoted, fields))}. "
                    "Corrections have the columns task, phrase and codes."
                )
            yield row.where, fields


def _correction(
    fields: Mapping[str, Any], vocabularies: Mapping[Task, Vocabulary], where: str
) -> Correction | None:
    given = fields["codes"]
    cell = ("|".join(map(str, given)) or NO_CODE) if isinstance(given, list) else str(given or "").strip()
    if not cell or cell.lower() in ("na", "nan", "null"):  # R and pandas write these for a blank.
        return None
    task = _task(str(fields.get("task") or "").strip(), vocabularies)
    if not isinstance(phrase := fields["phrase"], str) or phrase.strip() in _LOST_PHRASES:
        raise ValueError("column 'phrase': it is empty, or a spreadsheet took it for a formula.")
    try:
        codes = () if cell.strip("'\".").lower() in _NO_CODE else _codes(cell, task, vocabularies, where)
    except ValueError as error:
        raise ValueError(
            f"column 'codes': {error} Write {NO_CODE} for no code, or leave the cell blank to keep ours."
        ) from None
    return Correction(task, phrase, codes, MODEL_LABELLED in str(fields.get("labelled_by")).lower())


def _task(name: str, vocabularies: Mapping[Task, Vocabulary]) -> Task:
    if not name and len(vocabularies) == 1:
        return next(iter(vocabularies))
    try:
        return as_task(name)
    except InputError:
        raise ValueError(f"column 'task': expected one of {', '.join(TASKS)}.") from None


def _codes(cell: str, task: Task, vocabularies: Mapping[Task, Vocabulary], where: str) -> tuple[str, ...]:
    vocabulary = vocabularies.get(task) or load_vocabulary(task)
    codes = []
    for word in typed_words(cell, vocabulary, where):
        code = shaped_code(word, vocabulary)
        if task in vocabularies and not vocabulary.is_valid(code):
            raise ValueError(f"there is no code {code} in {SYSTEMS[task]}.")
        codes.append(code)
    if not codes:
        raise ValueError("it holds no code.")
    return tuple(dict.fromkeys(codes))
