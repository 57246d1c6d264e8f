"""`--columns`: the user's own names for our fields."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from runner.cases import values
from runner.cases.names import ALIASES, by_field_name, field_name, meant, place, quoted
from runner.errors import InputError

Pairs = tuple[tuple[str, str], ...]
"""Each a field, and the column that holds it."""
Columns = str | Iterable[str] | Mapping[str, str | Iterable[str]]
"""As they are given: "id=visit,note=hpi", a list of such, or {"id": "visit"}."""

IGNORE = "ignore"
TEXT_NAMES = ("text", "output", "answer", "response", "completion", "prediction")
CODE_NAMES = ("codes", "predicted")
MODEL_NAMES = ("label", "model")
ANSWER_FIELDS = ("id", "text", "codes", "task", "model", IGNORE)

_SHOWN = 40
_LIKE_VALUE = re.compile(r"\W*(?:[\d.-]+$|\d\w{6}\b|\d+-\d|[a-z]\d\d)|.{60}", re.IGNORECASE | re.DOTALL)


def parse_columns(given: Columns) -> Pairs:
    """Raises InputError.

    >>> parse_columns("id=Visit No, diagnoses=dx1, diagnoses=dx2")
    (('id', 'visit_no'), ('gold.diagnoses', 'dx1'), ('gold.diagnoses', 'dx2'))
    """
    if isinstance(given, Mapping):
        pairs = list(_flat(given))
    else:
        # A comma that no FIELD= follows is part of a column's name.
        entries = [entry for text in _listed(given) for entry in re.split(r",(?=[^,=]*=)", text.strip(", "))]
        pairs = [entry.partition("=")[::2] for entry in entries if entry]
    if not all(field.strip() and column.strip() for field, column in pairs):
        raise InputError("--columns: write each as FIELD=COLUMN, as in id=visit,note=hpi.")
    return tuple(dict.fromkeys((_field(field), field_name(column)) for field, column in pairs))


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML makes a table of a key such as gold.labs."""
    for field, columns in table.items():
        if isinstance(columns, Mapping):
            yield from _flat(columns, f"{prefix}{field}.")
        else:
            yield from ((f"{prefix}{field}", column) for column in _listed(columns))


def _listed(given: object) -> list[str]:
    return list(map(str, given)) if isinstance(given, list | tuple) else [str(given)]


def _field(written: str) -> str:
    name = field_name(written)
    if name in (*ANSWER_FIELDS, "code"):
        return "codes" if name == "code" else name
    if ours := ".".join(filter(None, place(ALIASES.get(name, name)))):
        return ours
    advice = f"Did you mean {known}?" if (known := meant(name)) else "Write our name first: FIELD=COLUMN."
    raise InputError(
        f"--columns: there is no field {written.strip()!r}. {advice} Cases have id, patient, note, labs, "
        "radiology, history, diagnoses, procedures, gold.labs, prescriptions, age, sex, profile.NAME, "
        "groups.NAME and restricted. Answers have id, text, codes, task and model."
    )


def renamed(fields: Mapping[str, Any], pairs: Pairs, where: str) -> dict[str, Any]:
    """The row with each named column under its field, in place of whatever else claims that field."""
    cells = by_field_name(fields)
    chosen: dict[str, list[Any]] = {}
    for field, column in pairs:
        if field != IGNORE and column in cells:
            chosen.setdefault(field, []).append(cells[column])
    if "restricted" in chosen and "restricted" in cells and ("restricted", "restricted") not in pairs:
        raise InputError(f"{where}, field 'restricted': it is given twice, here and by --columns.")
    # A column that also serves as a group or an id keeps its own meaning. Nothing takes away the flag.
    moved = {
        column
        for field, column in pairs
        if column != "restricted" and not (field.startswith(("groups.", "patient")) and field_of(column))
    }
    claimed = {field_of(field) for field, _ in pairs if field != IGNORE} - {"restricted"}
    kept = {
        name: value
        for name, value in fields.items()
        if (column := field_name(str(name))) not in moved and field_of(column) not in claimed
    }
    try:
        return kept | {field: _joined(field, found) for field, found in chosen.items()}
    except ValueError as error:
        raise InputError(f"{where}, --columns: {error}") from None


def field_of(name: str) -> str:
    """The field that a column of this name fills, or nothing."""
    if name in TEXT_NAMES + CODE_NAMES:
        return "answer"
    if name in MODEL_NAMES:
        return "model"
    return name if name == "task" else ".".join(filter(None, place(ALIASES.get(name, name))))


def _joined(field: str, cells: list[Any]) -> Any:
    """One field from several columns, such as dx1 and dx2, or the sections of a note."""
    if len(cells) == 1:
        return cells[0]
    given = [cell for cell in cells if not values.is_missing(cell)]
    if field in ("note", "labs", "radiology", "text"):
        return "\n\n".join(map(values.text, given))
    if field in ("history", "codes") or field.startswith(("gold.", "groups.")):
        return [item for cell in given for item in values.labels(cell)] or ""
    if field == "restricted":
        return any(list(map(values.flag, cells)))
    return next(iter(given), None)


def columns_found(names: Collection[object]) -> str:
    """A sentence that lists a row's columns, unless they could be a case that stands in their place."""
    written = [str(name) for name in names if name != "_index"]
    if any(map(_LIKE_VALUE.match, written)):
        return "The first row looks like values, and a table needs a row of headings."
    shown = [f"'{name}'" if _is_short(name) else quoted(name) for name in written[:_SHOWN]]
    return f"The columns found are {', '.join(shown)}{', ...' * (len(written) > _SHOWN)}."


def _is_short(name: str) -> bool:
    return len(name) <= 40 and len(name.split()) <= 4 and name.isprintable()


def missing_advice(field: str, names: Collection[object]) -> str:
    return f"{columns_found(names)} To name the one that holds it, add --columns {field}=COLUMN."
