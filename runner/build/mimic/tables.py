"""The tables that the build reads, and where they lie beneath the user's folder."""

import os
from pathlib import Path

from runner.errors import InputError

_ID, _TEXT, _TIME = "BIGINT", "VARCHAR", "TIMESTAMP"
_NOTE = {
    "note_id": _TEXT,
    "subject_id": _ID,
    "hadm_id": _ID,
    "note_type": _TEXT,
    "note_seq": _ID,
    "text": _TEXT,
}
_DICTIONARY = {"icd_code": _TEXT, "icd_version": _ID, "long_title": _TEXT}

# Only the columns that are used, so that a release may add, drop or reorder the others.
# The ED's `diagnosis` and `pyxis` tables give answers away, and are never opened.
MODULES: dict[str, dict[str, dict[str, str]]] = {
    "hosp": {
        "admissions": {
            "subject_id": _ID, "hadm_id": _ID, "admittime": _TIME, "dischtime": _TIME,
            "admission_type": _TEXT, "admission_location": _TEXT, "discharge_location": _TEXT,
            "insurance": _TEXT, "language": _TEXT, "marital_status": _TEXT, "race": _TEXT,
            "hospital_expire_flag": _ID,
        },
        "patients": {"subject_id": _ID, "gender": _TEXT, "anchor_age": _ID, "anchor_year": _ID},
        "diagnoses_icd": {
            "subject_id": _ID, "hadm_id": _ID, "seq_num": _ID, "icd_code": _TEXT, "icd_version": _ID,
        },
        "procedures_icd": {"hadm_id": _ID, "chartdate": _TIME, "icd_code": _TEXT, "icd_version": _ID},
        "d_icd_diagnoses": _DICTIONARY,
        "d_icd_procedures": _DICTIONARY,
        "d_labitems": {"itemid": _ID, "label": _TEXT, "fluid": _TEXT, "category": _TEXT},
        "services": {"hadm_id": _ID, "curr_service": _TEXT},
        "transfers": {"hadm_id": _ID, "careunit": _TEXT},
        "prescriptions": {
            "hadm_id": _ID, "starttime": _TIME, "drug_type": _TEXT, "drug": _TEXT, "route": _TEXT,
        },
        "labevents": {
            "subject_id": _ID, "hadm_id": _ID, "itemid": _ID, "charttime": _TIME, "value": _TEXT,
            "valuenum": _TEXT, "valueuom": _TEXT, "ref_range_lower": _TEXT, "ref_range_upper": _TEXT,
            "flag": _TEXT, "comments": _TEXT,
        },
    },
    "ed": {
        "edstays": {"hadm_id": _ID, "stay_id": _ID, "intime": _TIME},
        "triage": {
            "stay_id": _ID, "temperature": _TEXT, "heartrate": _TEXT, "resprate": _TEXT, "o2sat": _TEXT,
            "sbp": _TEXT, "dbp": _TEXT, "pain": _TEXT, "chiefcomplaint": _TEXT,
        },
        "medrecon": {"stay_id": _ID, "name": _TEXT},
    },
    "note": {"discharge": _NOTE, "radiology": {**_NOTE, "charttime": _TIME}},
}  # fmt: skip
COLUMNS = {table: columns for tables in MODULES.values() for table, columns in tables.items()}

_OPTIONAL = {"radiology"}
_SEARCH_DEPTH = 5  # wget leaves physionet.org/files/mimiciv/3.1/hosp.


def locate(root: Path, note_dir: Path | None = None) -> dict[str, Path]:
    """Each table's file. `hosp` must be there; `ed` and `note` may be missing as a whole."""
    folders = _module_folders(root)
    if "hosp" not in folders:
        raise InputError(
            f"There is no hosp folder in or beneath {root.absolute()}. Give the folder that MIMIC-IV was "
            "downloaded to, and unzip it if it came as one archive."
        )
    if note_dir is not None:
        folders["note"] = _module_folders(note_dir).get("note", [note_dir])
    files = {}
    for module, found in folders.items():
        if len(found) > 1:
            raise InputError(
                f"There is more than one {module} folder: {', '.join(map(str, found))}. Give a folder "
                "that holds one release" + (", with --note-dir." if module == "note" else ".")
            )
        for table in MODULES[module]:
            if path := table_file(found[0], table):
                files[table] = path
            elif table not in _OPTIONAL:
                raise InputError(
                    f"The table {table} is missing: {found[0]} has neither {table}.csv.gz nor {table}.csv."
                )
    return files


def table_file(folder: Path, table: str) -> Path | None:
    """The table as downloaded, else unpacked, else unpacked by Windows into a folder of its own name."""
    names = (f"{table}.csv.gz", f"{table}.csv", f"{table}.csv/{table}.csv")
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _module_folders(root: Path) -> dict[str, list[Path]]:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder." if root.exists() else f"There is no folder {root}.")
    found: dict[str, list[Path]] = {}
    seen = set()
    for name, children, _ in os.walk(root, followlinks=True):
        folder = Path(name)
        modules = [module for module in MODULES if _holds(folder, module)]
        repeated = folder.resolve() in seen
        seen.add(folder.resolve())
        for module in () if repeated else modules:
            found.setdefault(module, []).append(folder)
        deeper = not repeated and len(folder.relative_to(root).parts) < _SEARCH_DEPTH
        children[:] = sorted(child for child in children if deeper and not child.startswith((".", "__")))
    return found


def _holds(folder: Path, module: str) -> bool:
    """A module's folder is known by its first table, or by its name and any of its tables."""
    tables = list(MODULES[module])
    return any(table_file(folder, table) for table in (tables if folder.name == module else tables[:1]))
