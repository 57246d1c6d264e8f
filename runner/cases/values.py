"""Read the value of one field. Each reader raises ValueError, in words that quote no record text."""

import ast
import json
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache, partial, wraps
from itertools import chain
from numbers import Real
from typing import Any, TypeVar

from runner.cases.gold import repaired_code
from runner.codes.forms import SYSTEMS, normalise
from runner.tasks import TASKS, Task
from runner.text import encodable, with_line_feeds

T = TypeVar("T")

_EXAMPLES: dict[Task, str] = {
    "diagnoses": "I50.23",
    "procedures": "0DTJ4ZZ",
    "labs": "2160-0",
    "prescriptions": "C03CA",
}
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
NOT_AVAILABLE = frozenset({"na", "n/a", "#n/a", "nan", "null"})
_MISSING = NOT_AVAILABLE | {"", "none", "-"}
_CODE = re.compile(r"[^\s;|,\[\]\"']+")
_LIKE_CODE = re.compile(r"(?=.*\d)[\w./+-]{1,10}", re.ASCII)
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|[A-Z]{3}-\d{2,4}|\d{1,4}-[A-Z]{3}", re.IGNORECASE)
# In ICD-10-PCS, only section 0 and two obstetric tables can be written with digits alone.
_DIGITS_IN_PCS = re.compile(r"0\d+|10[29](?:[0-2]\d{0,2})?")
_ICD9 = {"diagnoses": r"\d{3}\.?\d{0,2}", "procedures": r"\d{2}\.?\d{1,2}"}
_AS_TEXT = "Format the column as text, and enter the values again."


def _remembered(read: Callable[[object], T]) -> Callable[[object], T]:
    """Read each short string or whole number once: codes and categories recur all through a file."""
    cached = lru_cache(maxsize=1 << 14)(read)

    @wraps(read)
    def reader(value: object) -> T:
        recurs = type(value) is int or (type(value) is str and len(value) < 200)
        return cached(value) if recurs else read(value)

    return reader


def is_missing(value: object) -> bool:
    """Whether `value` is one of the ways in which JSON, pandas, R and spreadsheets write nothing."""
    if isinstance(value, str):
        return len(value) < 12 and value.strip().lower() in _MISSING
    return value is None or (isinstance(value, float) and math.isnan(value))


def text(value: object) -> str:
    """Text with line feeds for line ends, and with no NUL or lone surrogate."""
    if not isinstance(value, str):
        if is_missing(value):
            return ""
        if isinstance(value, list | tuple) and all(isinstance(line, str) for line in value):
            return text("\n".join(value))
        raise ValueError("expected text, or a list of lines.")
    return encodable(with_line_feeds(value).replace("\0", " ").strip())


def section(value: object) -> str:
    """A part of the record."""
    return "" if is_missing(value) else text(value)


def label(value: object) -> str:
    """Text, a number or a truth value, as text."""
    if isinstance(value, str) or is_missing(value):
        return text(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    raise ValueError("expected text or a number.")


def identifier(value: object) -> str:
    written = label(value)
    if _EXPONENT.fullmatch(written):
        raise ValueError(f"a spreadsheet has rounded this long number. {_AS_TEXT}")
    if len(written) > 200 or "\n" in written:
        raise ValueError("expected one line of at most 200 characters.")
    # pandas writes a column of whole numbers as 12.0 if one of them is missing.
    return written[:-2] if written.endswith(".0") and written[:-2].isdigit() else written


def flag(value: object) -> bool:
    found = _FLAGS.get(str(value).strip().lower())
    if found is None:
        raise ValueError("expected true or false.")
    return found


@_remembered
def profile_value(value: object) -> str | int | float:
    """A number where the value plainly is one, so that a CSV and its JSON give the same case."""
    written = label(value)
    if not re.fullmatch(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?", written):
        return written
    return int(number) if (number := float(written)).is_integer() else number


def without_exponent(value: str | int | float) -> str | int | float:
    """The number that a spreadsheet or R wrote as 7.0E+01; else `value` itself."""
    if isinstance(value, str) and re.fullmatch(r"-?\d(?:[.,]\d{1,20})?[eE][+-]0?\d", value):
        return profile_value(format(Decimal(value.replace(",", ".")), "f"))
    return value


def mapping(value: object) -> Mapping[Any, Any]:
    """An object, or one written out in a cell."""
    if isinstance(value, dict):
        return value
    if is_missing(value):
        return {}
    if isinstance(found := _literal(value), Mapping):
        return found
    raise ValueError('expected an object, as in {"name": ...}.')


def labels(value: object) -> tuple[str, ...]:
    """A list, or a cell of items separated by semicolons, bars or line ends."""
    return tuple(dict.fromkeys(filter(None, map(label, _listed(value)))))


def history(value: object) -> tuple[str, ...]:
    """Earlier diagnoses. Titles hold commas and spaces, so those separate only bare codes."""
    items = () if is_missing(value) else _listed(value)
    return tuple(dict.fromkeys(chain.from_iterable(map(_history_item, items))))


@_remembered
def _history_item(value: object) -> tuple[str, ...]:
    item = label(value)
    bare = [_GOLD_CODE["diagnoses"](word) for word in _CODE.findall(item)]
    return tuple(filter(None, bare)) if all(bare) else (item,)


def codes(task: Task, value: object) -> tuple[str, ...]:
    """Distinct normalised codes, from a list or from a cell with any usual separator."""
    if is_missing(value):
        return ()
    items, read = _items(value), _GOLD_CODE[task]
    if set(map(type, items)) == {str} and "" not in (whole := dict.fromkeys(map(read, items))):
        return tuple(whole)
    found: list[str] = []
    for item in items:
        if not isinstance(item, str):
            raise ValueError(f'codes are written as text, as in ["{_EXAMPLES[task]}"].')
        for word in _CODE.findall(item):
            if not (code := read(word) or (task == "diagnoses" and read(repaired_code(word)))):
                raise ValueError(_wrong_shape(task, word, item, len(found) + 1))
            found.append(code)
    return tuple(dict.fromkeys(found))


def lab_results(value: object) -> str:
    written = section(value)
    words = (found[0] for found in _CODE.finditer(written))
    if _CODE.search(written) and all(normalise("labs", word) for word in words):
        raise ValueError("this field is shown to the model, but holds LOINC codes. Name it 'gold.labs'.")
    return written


def _gold_code(task: Task, written: str) -> str:
    """The normalised code, or nothing."""
    code = normalise(task, written) or ""
    if task == "procedures" and code.isdigit() and not _DIGITS_IN_PCS.fullmatch(written.strip()):
        return ""
    return code


_GOLD_CODE = {task: lru_cache(maxsize=1 << 15)(partial(_gold_code, task)) for task in TASKS}


def _wrong_shape(task: Task, word: str, cell: str, number: int) -> str:
    shown = f"'{word}'" if _LIKE_CODE.fullmatch(word) else f"item {number}"
    problem = f"{shown} does not have the shape of a code in {SYSTEMS[task]}, such as {_EXAMPLES[task]}."
    if _DATE.fullmatch(word):
        return f"{problem} A spreadsheet may have turned it into a date. {_AS_TEXT}"
    if task in _ICD9 and re.fullmatch(_ICD9[task], word):
        return f"{problem} It looks like ICD-9, and ICD-9 codes cannot be scored."
    if word.isdigit() or _EXPONENT.search(cell):
        return f"{problem} A spreadsheet may have turned it into a number. {_AS_TEXT}"
    return problem


def _listed(value: object) -> list[Any]:
    found = _literal(value)
    return re.split(r"[;|\n]", text(found)) if isinstance(found, str) else _items(found)


def _items(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return _items(value.tolist()) if hasattr(value, "tolist") else [value]


def _literal(value: object) -> object:
    """The list or object that a cell spells in JSON, or in Python as pandas does; else `value` itself."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(value.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value
