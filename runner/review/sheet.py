"""Write the review sheet as CSV, and lose nothing that an earlier sheet of that name holds."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from runner.cases.names import quoted
from runner.codes import Vocabulary
from runner.errors import InputError
from runner.export.escaping import for_spreadsheet
from runner.results.correction_files import NO_CODE, Correction, corrections_by_phrase, sheet_rows
from runner.review.phrases import SheetRow, Titled
from runner.scoring.corrections import MODEL_LABELLED
from runner.tasks import Task

COLUMNS = (
    "task",
    "phrase",
    "count",
    "deciding",
    "our_codes",
    "confidence",
    "candidates",
    "codes",
    "labelled_by",
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# What a spreadsheet would turn into a number, a date, a time, a truth value or an error.
_NOT_TEXT = re.compile(rf"true|false|#.*|(?=.*\d)(?:[\W\d]|{_MONTH}|e(?=[+-]?\d)|[ap]m)+", re.IGNORECASE)


def sheet_text(rows: Sequence[SheetRow]) -> str:
    """With a byte order mark if Excel needs one to read it."""
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(COLUMNS)
    for row in rows:
        corrected = "" if row.corrected is None else _codes(row.corrected) or NO_CODE
        writer.writerow(
            [
                row.task, _text(row.phrase), row.count, row.deciding, _codes(row.ours),
                row.confidence if row.count else "", _codes(row.candidates), corrected,
                MODEL_LABELLED * row.model_labelled,
            ]
        )  # fmt: skip
    text = buffer.getvalue()
    return text if text.isascii() else f"\ufeff{text}"


def earlier_corrections(path: Path, vocabularies: Mapping[Task, Vocabulary]) -> list[Correction]:
    """Those of the file that the sheet will replace. Raises InputError if it holds anything else."""
    if not path.is_file():
        return []
    try:
        for _, fields in sheet_rows(path):
            if own := [name for name, value in fields.items() if name not in COLUMNS and value]:
                raise InputError(f"Its column {quoted(own[0])} would be lost.")
        return list(corrections_by_phrase(path, vocabularies).values())
    except InputError as error:
        raise InputError(
            f"{path} exists, and is left as it is. {error} Or give --out another name."
        ) from None


def _codes(codes: Titled) -> str:
    """A title keeps a spreadsheet from taking a code for a date or a number."""
    return _text(" | ".join(f"{code} {title.replace('|', '/')}".strip() for code, title in codes.items()))


def _text(text: str) -> str:
    """
    >>> [_text(each) for each in ("=1+1", "1/2", "March 3", "B12", "2951-2 Sodium")]
    ["'=1+1", "'1/2", "'March 3", 'B12', '2951-2 Sodium']
    """
    text = for_spreadsheet(" ".join(text.split()))
    return f"'{text}" if not text.startswith("'") and len(text) < 40 and _NOT_TEXT.fullmatch(text) else text
