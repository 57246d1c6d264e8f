"""From a row to a validated case."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

# pydantic's engine alone: its front end takes three times as long to import, on every run.
from pydantic_core import SchemaValidator, ValidationError, core_schema

from runner import limits
from runner.cases import values
from runner.cases.case import Case
from runner.cases.columns import columns_found, missing_advice
from runner.cases.gold import repaired
from runner.cases.names import ALIASES, NESTED, PROFILE, field_name, means_restricted, meant, place, quoted
from runner.errors import InputError
from runner.tasks import TASKS, Task
from runner.text import encodable

_read = core_schema.no_info_plain_validator_function


def _object(**fields: core_schema.CoreSchema) -> core_schema.CoreSchema:
    optional = {name: core_schema.typed_dict_field(schema, required=False) for name, schema in fields.items()}
    return core_schema.typed_dict_schema(optional)


_SCHEMA = SchemaValidator(
    _object(
        id=_read(values.identifier),
        patient=_read(values.identifier),
        gold=_object(**{task: _read(partial(values.codes, task)) for task in TASKS}),
        profile=core_schema.dict_schema(values_schema=_read(values.profile_value)),
        note=_read(values.section),
        labs=_read(values.lab_results),
        radiology=_read(values.section),
        history=_read(values.history),
        groups=core_schema.dict_schema(values_schema=_read(values.labels)),
        restricted=_read(values.flag),
    )
)


def parse_case(
    row: Mapping[str, Any], where: str, *, restricted: bool = False, ignored: set[str] | None = None
) -> Case:
    """The case in a nested or flat row. `where` begins each message, as in "cases.csv, line 3".

    `restricted` overrides the row's flag. The names of fields that are not ours are added to `ignored`.
    """
    fields = _validate(row, where, ignored)
    if not fields.get("id"):
        advice = "" if "id" in fields else f" {missing_advice('id', row)}"
        raise _fault(where, "id", f"missing. Every case needs one.{advice}")
    profile = {name: value for name, value in fields.get("profile", {}).items() if value != ""}
    case = Case(
        id=fields["id"],
        patient=fields["id"] if values.is_missing(fields.get("patient")) else fields["patient"],
        gold=_gold(fields, row, where),
        # One order for all, so that the order of a file's columns cannot change a prompt.
        profile={name: profile[name] for name in (*PROFILE, *sorted(profile)) if name in profile},
        note=fields.get("note", ""),
        labs=fields.get("labs", ""),
        radiology=fields.get("radiology", ""),
        history=fields.get("history", ()),
        groups={name: found for name, found in sorted(fields.get("groups", {}).items()) if found},
        restricted=restricted or fields.get("restricted", False),
    )
    if sum(map(len, (case.note, case.labs, case.radiology, *case.history))) > limits.CASE_CHARACTERS:
        raise InputError(f"{where}: the case has over {limits.CASE_CHARACTERS:,} characters, the limit.")
    # Only diagnoses are shown labs, radiology and history.
    if not (case.note or case.profile):
        advice = "Give a note or a profile." + ("" if "note" in fields else f" {missing_advice('note', row)}")
        if not (case.labs or case.radiology or case.history):
            raise _fault(where, "note", f"there is nothing to show the model. {advice}")
        if blind := [task for task in case.gold if task != "diagnoses"]:
            raise _fault(where, "note", f"there is nothing to show the model for {blind[0]}. {advice}")
    return case


def repaired_case(case: Case) -> Case:
    """`case` with its gold repaired, no NA in its profile or groups, and 70 for an age of 7.0E+01.

    A dataset's checksum is of its cases as `parse_case` gives them, so no repair changes a run's id.
    """

    def known(value: object) -> bool:
        return str(value).lower() not in values.NOT_AVAILABLE

    profile = {name: values.without_exponent(value) for name, value in case.profile.items() if known(value)}
    groups = {name: kept for name, found in case.groups.items() if (kept := tuple(filter(known, found)))}
    return replace(case, gold=repaired(case.gold), profile=profile, groups=groups)


def parse_gold(row: Mapping[str, Any], where: str) -> Mapping[Task, tuple[str, ...]]:
    """Only the gold of a row, validated and repaired."""
    return repaired(_gold(_validate(row, where, None), row, where))


def _fault(where: str, name: str, problem: str) -> InputError:
    return InputError(f"{where}, field {quoted(name)}: {problem}")


def _gold(fields: Mapping[str, Any], row: Mapping[str, Any], where: str) -> dict[Task, tuple[str, ...]]:
    if "gold" not in fields:
        raise _fault(where, "gold", f"missing. Give each task's codes. {missing_advice('diagnoses', row)}")
    return {task: found for task in TASKS if (found := fields["gold"].get(task))}


def _validate(row: Mapping[str, Any], where: str, ignored: set[str] | None) -> dict[str, Any]:
    try:
        return dict(_SCHEMA.validate_python(_nest(row, where, ignored)))
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        name = ".".join(map(str, first["loc"]))
        raise _fault(where, name, first["msg"].removeprefix("Value error, ")) from None


def _nest(row: Mapping[str, Any], where: str, ignored: set[str] | None) -> dict[str, Any]:
    """The row's fields under their proper names, with columns such as gold.labs gathered."""
    fields: dict[str, Any] = {}
    parts: dict[str, list[tuple[Any, Any]]] = {}
    for (name, outer, inner), value in zip(_places(tuple(row)), row.values(), strict=True):
        if not outer:
            _check_unknown(name, value, row, where)
            if ignored is not None and not name.startswith("_"):
                ignored.add(name)
        elif inner:
            parts.setdefault(outer, []).append((inner, value))
        elif outer in NESTED:
            try:
                parts.setdefault(outer, []).extend(values.mapping(value).items())
            except ValueError as error:
                raise _fault(where, outer, str(error)) from None
        elif outer in fields:
            raise _fault(where, outer, "it is given twice.")
        else:
            fields[outer] = value
    for outer, pairs in parts.items():
        written, content = zip(*pairs, strict=True) if pairs else ((), ())
        try:
            fields[outer] = dict(zip(_inner_names(outer, written), content, strict=True))
        except ValueError as error:
            raise _fault(where, *error.args) from None
    return fields


# The rows of one file share their names, so the two functions below run about once a file.
@lru_cache(maxsize=256)
def _places(written: tuple[object, ...]) -> list[tuple[str, str, str]]:
    names = [field_name(str(name)) for name in written]
    proper = [ALIASES[name] if name in ALIASES and ALIASES[name] not in names else name for name in names]
    return [(name, *place(name)) for name in proper]


@lru_cache(maxsize=256)
def _inner_names(outer: str, written: tuple[object, ...]) -> list[str]:
    """Raises ValueError with a field and its problem."""
    names = [encodable(field_name(str(name))) for name in written]
    for name in names:
        if outer == "gold" and name not in TASKS:
            raise ValueError(f"gold.{name}", f"unknown task. The tasks are {', '.join(TASKS)}.")
        if name == "restricted":
            raise ValueError(f"{outer}.{name}", "this flag counts only at the top level of a case.")
        if names.count(name) > 1:
            raise ValueError(f"{outer}.{name}", "it is given twice.")
    return names


def _check_unknown(name: str, value: object, row: Mapping[str, Any], where: str) -> None:
    # A column such as icd or uid is no misspelt id, and a missing id has its own message.
    if name not in ALIASES and (known := meant(name)) and known != "id":
        advice = "If so, add --columns FIELD=COLUMN. If not, add --columns ignore=COLUMN."
        if quoted(name) == f"'{name}'":
            advice = advice.replace("FIELD", known).replace("COLUMN", name)
        raise _fault(
            where, name, f"unknown field. Did you mean {quoted(known)}? {advice} {columns_found(row)}"
        )
    inner = list(value) if isinstance(value, Mapping) else name.split(".")[1:]
    if any(means_restricted(field_name(str(key))) for key in inner):
        raise _fault(where, name, "the flag 'restricted' counts only at the top level of a case.")
