"""What a dataset's folder says about itself."""

from dataclasses import dataclass
from pathlib import Path

from runner.cases import values
from runner.cases.names import by_field_name, means_restricted, quoted
from runner.cases.rows import read_rows
from runner.errors import InputError

FORMAT = 2
"""In format 1, MIMIC's drug gold came from a map of names, which ignored the route."""
FILE_NAME = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    name: str | None = None
    notice: str | None = None
    restricted: bool = False
    outdated: bool = False
    """Whether it is a build of MIMIC in format 1."""


def read_manifest(folder: Path) -> Manifest:
    """The fields that the loader needs. A folder with no manifest has the defaults."""
    path = folder / FILE_NAME
    if not path.exists():
        return Manifest()
    rows = list(read_rows(path))
    if len(rows) != 1:
        raise InputError(f"{path} must hold one JSON object.")
    content = by_field_name(rows[0][1])
    name = "format"
    try:
        version = content.get(name, FORMAT)
        if not isinstance(version, int):
            raise ValueError("expected a whole number.")
        if version > FORMAT:
            raise ValueError(f"format {version} needs a newer clibench-eval; this one reads format {FORMAT}.")
        for name in content:
            if "restricted" not in content and means_restricted(name):
                raise ValueError("unknown field. Did you mean 'restricted'?")
        return Manifest(
            name=values.label(content.get(name := "name")) or None,
            notice=values.text(content.get(name := "notice")) or None,
            restricted=values.flag(content.get(name := "restricted", False)),
            outdated=version == 1 and "lab_tree" in content,
        )
    except ValueError as error:
        raise InputError(f"{path}, field {quoted(name)}: {error}") from None
