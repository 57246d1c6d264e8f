"""The map from MIMIC's lab items to LOINC, and the pools of LOINC and ATC."""

import csv
import io
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from gzip import BadGzipFile, decompress
from pathlib import Path

from runner.build.mimic.lab_items import LabItem
from runner.build.mimic.sources import HIERARCHY, map_files
from runner.codes import Pool, atc, normalise
from runner.digest import file_sha256
from runner.errors import InputError
from runner.text import decode

_ITEM = "itemid (omop_source_code)"
_ITEM_TREE = "MIMIC lab items (category, specimen, analyte)"
_LOINC_TREE = "LOINC component hierarchy by system"


@dataclass(frozen=True)
class Maps:
    loinc: dict[int, str]
    """The code of each lab item that has a well-formed one."""
    lab_items: dict[int, LabItem]
    """What the map takes each item to be, whether it has a code or not."""
    specimens: dict[str, str]
    """Each LOINC code's category and specimen in MIMIC's terms, whichever tree is scored."""
    labs: Pool
    prescriptions: Pool
    checksums: dict[str, str]


def load_maps(vocab: Path | None) -> Maps:
    """Read the maps in `vocab`, downloading those that it lacks."""
    files = map_files(vocab)
    columns = (_ITEM, "label", "fluid", "category", "omop_concept_code", "omop_concept_name")
    every_item = sorted(
        (int(item), normalise("labs", written) or "", label, fluid, category, title)
        for item, label, fluid, category, written, title in _rows(files["d_labitems_to_loinc"], *columns)
        if item.isdecimal()
    )
    if not (items := [item for item in every_item if item[1]]):
        raise InputError(f"{files['d_labitems_to_loinc']} holds no well-formed code.")
    return Maps(
        loinc={item: code for item, code, *_ in items},
        lab_items={
            item: LabItem(label, fluid, category) for item, _, label, fluid, category, _ in every_item
        },
        specimens={code: f"{category}/{fluid}" for _, code, _, fluid, category, _ in reversed(items)},
        labs=_lab_pool(items, files.get(HIERARCHY)),
        prescriptions=_drug_pool(files["atc_coding"]),
        checksums={path.name: file_sha256(path) for path in files.values()},
    )


def _lab_pool(items: list[tuple[int, str, str, str, str, str]], hierarchy: Path | None) -> Pool:
    titles: dict[str, str] = {}
    names: dict[str, list[str]] = {}
    paths: dict[str, list[str]] = {}
    for _, code, label, fluid, category, title in items:
        titles.setdefault(code, title or label)
        paths.setdefault(code, [category, f"{category}/{fluid}", f"{category}/{fluid}/{label}"])
        if label:
            names[code] = list(dict.fromkeys([*names.get(code, []), label, f"{label} ({fluid})"]))
    if hierarchy is None:
        return Pool(_ITEM_TREE, titles, names, paths)
    return Pool(_LOINC_TREE, titles, names, _loinc_paths(hierarchy, titles))


def _loinc_paths(hierarchy: Path, codes: Mapping[str, str]) -> dict[str, list[str]]:
    """The three levels below the root. A code nearer the root than that stands for itself below."""
    rows = _rows(hierarchy, "PATH_TO_ROOT", "CODE", "CODE_TEXT")
    texts = {code: text for _, code, text in rows}
    paths: dict[str, list[str]] = {}
    for path, code in sorted((path, code) for path, code, _ in rows if code in codes):
        parts = [f"{texts[part]} ({part})" if part in texts else part for part in path.split(".")[1:4]]
        paths.setdefault(code, [*parts, code, code, code][:3])
    if not paths:
        raise InputError(f"{hierarchy} holds none of the LOINC codes of MIMIC's lab items.")
    return paths


def _drug_pool(path: Path) -> Pool:
    """The file's classes and substances, with the classes that are newer than it."""
    titles: dict[str, str] = {}
    for written, title in _rows(path, "atc_code", "atc_name"):
        if title and (code := normalise("prescriptions", written)):
            titles.setdefault(code, title)
    if not titles:
        raise InputError(f"{path} holds no well-formed code.")
    return Pool(atc.TREE, atc.class_titles() | titles, atc.drug_names(), drug_rows=[])


def _rows(path: Path, *columns: str) -> list[tuple[str, ...]]:
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = decompress(data)
        text = decode(data, path, bare_utf16=False)
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        header, *rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)) or [[]]
    except (EOFError, BadGzipFile, zlib.error, csv.Error):
        raise InputError(f"{path} is damaged or truncated. Download it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    names = [name.strip().lower() for name in header]
    if missing := [column for column in columns if column.lower() not in names]:
        raise InputError(f"{path} has no column {', '.join(missing)}.")
    places = [names.index(column.lower()) for column in columns]
    return [tuple(row[place].strip() for place in places) for row in rows if len(row) > max(places)]
