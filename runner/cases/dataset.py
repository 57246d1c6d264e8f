"""A set of cases: all validated on loading, with their text left on disk."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from runner.cases.case import Case, CaseEntry
from runner.cases.file_index import CaseFileIndex
from runner.cases.frames import Frame, is_frame
from runner.cases.gold import check_not_icd9
from runner.cases.layout import Layout, case_rows, input_rows, is_total, warn_of_total
from runner.cases.lines import LINE_HEAD, case_fields
from runner.cases.manifest import Manifest, read_manifest
from runner.cases.names import quoted
from runner.cases.opening import open_seekable, reading, split_sheet
from runner.cases.rows import InputRow, scan_frame
from runner.cases.validation import parse_case, parse_gold, repaired_case
from runner.digest import canonical
from runner.errors import InputError
from runner.tasks import Task

SAMPLE = Path(__file__).parent / "sample"
SAMPLE_CHECKSUM = "53390f961ab7f8340675e0301b9aa6e9cafcb6fc79bb0c43e277bf29f8e86800"
"""Runs are known by their data's checksum, so the sample keeps this one when its gold is corrected."""

_SUFFIXES = (
    ".jsonl",
    ".jsonl.gz",
    ".json",
    ".json.gz",
    ".csv",
    ".csv.gz",
    ".tsv",
    ".parquet",
    ".feather",
    ".xlsx",
)


class Dataset:
    """Cases in the order of their file. Make one with `load_dataset` or `Dataset.from_cases`."""

    name: str
    path: Path | None
    """The folder or file that was loaded; None for cases given in Python."""
    folder: Path | None
    """The dataset's folder, which may hold its code pools and training split."""
    checksum: str
    """The SHA-256 of the cases' content, whatever the file's place, format and encoding."""
    notice: str | None
    """What a reader of results must know about this data."""
    restricted: bool
    """Whether any case is."""
    entries: Sequence[CaseEntry]
    ignored: tuple[str, ...]
    """The fields in the data that are not part of a case."""
    layout: Layout
    """With `path`, what it takes to load these cases again."""

    def __init__(
        self,
        rows: Iterable[InputRow],
        file_index: CaseFileIndex,
        *,
        name: str,
        source: str,
        manifest: Manifest = Manifest(),
        path: Path | None = None,
        folder: Path | None = None,
        train_file: Path | None = None,
        layout: Layout = Layout(),
    ) -> None:
        self.name = name
        self.path = path
        self.folder = folder
        self.notice = manifest.notice
        self._manifest = manifest
        self._file_index = file_index
        self._train_file = train_file
        self._as_written = False
        self._positions: dict[str, int] = {}
        rows, self.layout = case_rows(rows, layout, source)
        self._index(rows, source)

    @classmethod
    def from_cases(
        cls,
        cases: Iterable[Case | Mapping[str, Any]] | Frame,
        *,
        name: str = "cases",
        layout: Layout = Layout(),
    ) -> "Dataset":
        """A dataset of a DataFrame, `Case` objects or dictionaries, validated as a file's rows are."""

        def rows(cases: Any) -> Iterator[InputRow]:
            for number, case in enumerate(cases, 1):
                if not isinstance(case, Case | Mapping):
                    raise InputError(f"{name}, case {number}: expected a Case or a dictionary.")
                yield InputRow(
                    number, case_fields(case) if isinstance(case, Case) else dict(case), unit="case"
                )

        given = scan_frame(cases, name) if is_frame(cases) else rows(cases)
        return cls(given, CaseFileIndex(name), name=name, source=name, layout=layout)

    def get(self, id: str) -> Case:
        """The case with that id. Raises KeyError, or ClibenchError if its file has been edited."""
        fields = self._file_index.fetch(self._positions[id])
        case = parse_case(fields, self.name, restricted=self._manifest.restricted)
        return case if self._as_written else repaired_case(case)

    def index(self, id: str) -> int:
        """The place in `entries` of the case with that id. Raises KeyError."""
        return self._positions[id]

    def __iter__(self) -> Iterator[Case]:
        return (self.get(entry.id) for entry in self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __contains__(self, id: object) -> bool:
        return id in self._positions

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {len(self)} cases>"

    @cached_property
    def train(self) -> "Dataset | None":
        """The training split, loaded on first use. It is not repaired, since `--shots` prompts quote it."""
        if self._train_file is None:
            return None
        train = _load_file(
            self._train_file, f"{self.name}/train", self._manifest, self.layout, folder=self.folder
        )
        train._as_written = True
        return train

    def train_gold(self) -> Iterator[Mapping[Task, tuple[str, ...]]] | None:
        """Each training case's gold, streamed without reading its text. None with no training split."""
        return None if self._train_file is None else _gold_in(self._train_file, self.layout)

    def _index(self, rows: Iterable[InputRow], source: str) -> None:
        entries: list[CaseEntry] = []
        numbers: list[int] = []
        task_lists: dict[tuple[Task, ...], tuple[Task, ...]] = {}  # One copy of each.
        ignored: set[str] = set()
        diagnoses: set[str] = set()
        content = hashlib.sha256()
        for row in rows:
            where = f"{source}, {row.where}"
            if is_total(row.fields):
                warn_of_total(where)
                with suppress(InputError):  # Where it can be read as a case, stored checksums cover it.
                    content.update(
                        _content(parse_case(row.fields, where, restricted=self._manifest.restricted))
                    )
                continue
            case = parse_case(row.fields, where, restricted=self._manifest.restricted, ignored=ignored)
            if (earlier := self._positions.setdefault(case.id, len(entries))) < len(entries):
                raise InputError(
                    f"{where}, field 'id': a duplicate of the id of {row.unit} {numbers[earlier]}. "
                    "If the table has a row for each code, add --long."
                )
            if row.place:
                self._file_index.point_at(*row.place)
            else:
                self._file_index.copy(case)
            tasks = task_lists.setdefault(tuple(case.gold), tuple(case.gold))
            entries.append(CaseEntry(case.id, case.patient, tasks, case.restricted))
            numbers.append(row.number)
            diagnoses.update(case.gold.get("diagnoses", ()))
            content.update(_content(case))
        if not entries:
            raise InputError(f"{source} holds no cases.")
        if not any(entry.tasks for entry in entries):
            raise InputError(f"{source}, field 'gold': no case has a gold code.")
        check_not_icd9(diagnoses, source)
        self.entries = tuple(entries)
        self.checksum = content.hexdigest()
        self.restricted = any(entry.restricted for entry in entries)
        self.ignored = tuple(sorted(ignored))
        if ignored:
            names = ", ".join(map(quoted, self.ignored[:10]))
            advice = "To use one, name it in --columns."
            logging.getLogger(__name__).warning(
                "%s: ignoring fields that a case lacks: %s. %s", source, names, advice
            )


def load_dataset(source: str | Path, layout: Layout = Layout()) -> Dataset:
    """Load "sample", a dataset's folder, a file, or a sheet as in "a.xlsx#Test". Raises InputError."""
    if source == "":
        raise InputError("The data's path is empty. Give a file, a dataset's folder, or 'sample'.")
    path = SAMPLE if source == "sample" else Path(source).expanduser()
    with reading(path):
        path, sheet = split_sheet(path)
        layout = replace(layout, sheet=sheet or layout.sheet)
        if path.is_dir():
            return _load_folder(path, layout)
        # A split named by its file is still covered by its folder's manifest and pools.
        if path.name in {split + suffix for split in ("test", "train") for suffix in _SUFFIXES}:
            manifest = read_manifest(path.parent)
            if manifest != Manifest():
                _warn_if_outdated(path.parent, manifest)
                name = f"{manifest.name or path.resolve().parent.name}/{path.name.partition('.')[0]}"
                return _load_file(path, name, manifest, layout, folder=path.parent.resolve())
        return _load_file(path, Path(path.name.removesuffix(".gz")).stem, Manifest(), layout)


def _load_folder(folder: Path, layout: Layout) -> Dataset:
    manifest = read_manifest(folder)
    if (test_file := _split_file(folder, "test")) is None:
        raise InputError(
            f"{folder} is not a dataset: it has no test.jsonl. Name a file of cases, "
            "or make a dataset with `python -m runner build`."
        )
    _warn_if_outdated(folder, manifest)
    train_file = _split_file(folder.resolve(), "train")
    if train_file and train_file.stat().st_size == 0:
        train_file = None
    name = manifest.name or folder.resolve().name
    dataset = _load_file(test_file, name, manifest, layout, folder=folder.resolve(), train_file=train_file)
    dataset.path = folder.resolve()
    if dataset.path == SAMPLE.resolve():
        dataset.checksum = SAMPLE_CHECKSUM
    return dataset


def _warn_if_outdated(folder: Path, manifest: Manifest) -> None:
    if manifest.outdated:
        logging.getLogger(__name__).warning(
            "%s should be rebuilt with `python -m runner build mimic`: "
            "its drug gold ignores routes, and has errors.",
            folder,
        )


def _split_file(folder: Path, split: str) -> Path | None:
    return next((path for suffix in _SUFFIXES if (path := folder / (split + suffix)).is_file()), None)


def _load_file(
    path: Path,
    name: str,
    manifest: Manifest,
    layout: Layout,
    *,
    folder: Path | None = None,
    train_file: Path | None = None,
) -> Dataset:
    with reading(path):
        file = open_seekable(path)
        return Dataset(
            input_rows(file, path, layout),
            CaseFileIndex(str(path), file),
            name=name,
            source=str(path),
            manifest=manifest,
            path=path.absolute(),
            folder=folder,
            train_file=train_file,
            layout=layout,
        )


def _gold_in(path: Path, layout: Layout) -> Iterator[Mapping[Task, tuple[str, ...]]]:
    with reading(path), open_seekable(path) as file:
        rows = input_rows(file, path, layout, head=None if layout.columns else LINE_HEAD)
        for row in case_rows(rows, layout, str(path))[0]:
            if not is_total(row.fields):
                yield parse_gold(row.fields, f"{path}, {row.where}")


def _content(case: Case) -> bytes:
    """What the checksum covers. Runs are known by it, so it never changes. No text holds a NUL."""
    short = [case.id, case.patient, case.gold, case.profile, case.history, case.groups, case.restricted]
    return "\0".join((canonical(short), case.note, case.labs, case.radiology, "")).encode()
