"""`--long`: gather a row for each code into a row for each case or answer."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from runner import limits
from runner.cases import values
from runner.cases.columns import CODE_NAMES, MODEL_NAMES, TEXT_NAMES
from runner.cases.names import ALIASES, ID_NAMES, by_field_name, place, quoted
from runner.cases.rows import InputRow
from runner.errors import InputError
from runner.tasks import TASKS, as_task

_Reader = Callable[[Any], Sequence[str]]


def gather_cases(rows: Iterable[InputRow], source: str) -> Iterator[InputRow]:
    """Gold, history and groups add up. A case's other fields are the same in each of its rows, or blank."""
    return _gather((_by_task(_named(row), source) for row in rows), source, (), _case_reader)


def gather_answers(rows: Iterable[InputRow], source: str) -> Iterator[InputRow]:
    """Codes add up, and so do texts, each as a line."""
    return _gather(map(_with_codes, map(_named, rows)), source, ("task", *MODEL_NAMES), _answer_reader)


def _named(row: InputRow) -> InputRow:
    return InputRow(row.number, by_field_name(row.fields), unit=row.unit)


def _with_codes(row: InputRow) -> InputRow:
    if "code" in row.fields and "codes" not in row.fields:
        row.fields["codes"] = row.fields.pop("code")
    return row


def _by_task(row: InputRow, source: str) -> InputRow:
    """Move the code of a row that names its task into that task's gold."""
    if "task" in row.fields and "codes" in _with_codes(row).fields:
        task, codes = row.fields.pop("task"), row.fields.pop("codes")
        row.fields.setdefault("gold", {})
        if not values.is_missing(codes):
            try:
                row.fields[f"gold.{as_task(values.label(task))}"] = codes
            except (ValueError, InputError):
                problem = f"expected one of {', '.join(TASKS)}."
                raise InputError(f"{source}, {row.where}, field 'task': {problem}") from None
    return row


def _case_reader(name: str) -> _Reader | None:
    outer, inner = place(name)
    if outer == "gold" and inner in TASKS:
        return partial(values.codes, inner)
    if outer == "history":
        return values.history
    return values.labels if outer == "groups" and inner else None


def _answer_reader(name: str) -> _Reader | None:
    if name in CODE_NAMES:
        return lambda value: () if values.is_missing(value) else values.labels(value)
    return (lambda value: [values.text(value)]) if name in TEXT_NAMES else None


def _gather(
    rows: Iterable[InputRow], source: str, also: Sequence[str], reader_of: Callable[[str], _Reader | None]
) -> Iterator[InputRow]:
    """Rows with the same id, and the same values of `also`, become one, in the place of the first."""
    gathered: dict[tuple[str, ...], InputRow] = {}
    size = 0
    for row in rows:
        name = "id"
        try:
            if not (case_id := _id_of(row.fields)):
                yield row  # Whoever reads it says what is missing.
                continue
            key = (case_id, *(str(row.fields.get(each)) for each in also))
            whole = gathered.setdefault(key, row._replace(fields={}))
            for name, value in row.fields.items():
                size += _add(whole, name, value, reader_of(name))
        except ValueError as error:
            raise InputError(f"{source}, {row.where}, field {quoted(name)}: {error}") from None
        limits.check_unpacked(size, limits.TABLE_BYTES, source)
    yield from gathered.values()


def _id_of(fields: Mapping[str, Any]) -> str:
    return values.identifier(next((fields[name] for name in ID_NAMES if name in fields), None))


def _add(whole: InputRow, name: str, value: Any, read: _Reader | None) -> int:
    """Put a cell into the gathered row, and give the characters that this adds."""
    earlier = whole.fields.get(name)
    if read and value is not None:
        whole.fields[name] = earlier or []
        whole.fields[name] += (items := read(value))
        return sum(map(len, items))
    if values.is_missing(earlier) and not (earlier and values.is_missing(value)):
        whole.fields[name] = value
        return len(str(value))
    is_ours = name not in ID_NAMES and place(ALIASES.get(name, name))[0]
    if is_ours and not values.is_missing(value) and str(value).strip() != str(earlier).strip():
        raise ValueError(f"it differs from an earlier row of this case, which begins on {whole.where}.")
    return 0
