"""Build a dataset from CodiEsp: published case reports, coded by professional coders."""

import hashlib
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from runner.build.download import fetch
from runner.build.writer import build_once, new_dataset, write_manifest
from runner.cases import Case, values
from runner.cases.lines import case_line
from runner.cases.opening import reading
from runner.codes.forms import SYSTEMS, normalise
from runner.digest import file_sha256
from runner.errors import InputError
from runner.folders import home
from runner.tasks import Task
from runner.text import decode

URL = "https://zenodo.org/records/3837305/files/codiesp.zip"
ZIP_SHA256 = "52b290233906a2eb589ac7b1d9429adeac88f6a9cae8b0d3c180504afbe61688"
"""As several public projects record it. We could not check it, so a zip with the right content passes too."""
TEST_SHA256 = {
    "en": "9588883e02917f6d2c5173378d1921090b2b1d96eb85b78b8e5a71e5ca69ac7c",
    "es": "385b5e8938aab7e7ff6a285ea2db84482689b3fcfff5260577f78afe637cf0c1",
}
"""Of the test.jsonl that release 4 gives."""

CREDIT = (
    "Miranda-Escalada A, Gonzalez-Agirre A, Armengol-Estapé J, Krallinger M (2020), CodiEsp, CLEF eHealth; "
    "Barcelona Supercomputing Center, CC BY 4.0"
)
_TEXT_FOLDERS = {"en": "text_files_en", "es": "text_files"}
_GOLD_FILES: dict[Task, str] = {"diagnoses": "D.tsv", "procedures": "P.tsv"}
_SEARCH_DEPTH = 4


def build_codiesp(root: Path, out: Path, *, language: str = "en") -> dict[str, Any]:
    """Build `out` from codiesp.zip, or from a folder that holds it or its content. Returns the manifest.

    The test split is CodiEsp's own; training is its dev and train splits, where they are there.
    `language` is "en" for the release's machine translations, or "es" for the originals.
    """
    return _build(root.expanduser(), out, language, must_match=False)


def fetch_codiesp() -> Path:
    """The English dataset in the user's cache folder, downloaded and built on first use."""
    out = home() / "datasets" / "codiesp"
    return build_once(out, "codiesp", lambda: _download_and_build(out))


def _download_and_build(out: Path) -> None:
    archive = fetch(URL, None, home() / "downloads" / "codiesp.zip")
    try:
        _build(archive, out, "en", must_match=True)
    except InputError as error:
        raise InputError(f"{error} To download it again, delete {archive}.") from None


def _build(root: Path, out: Path, language: str, *, must_match: bool) -> dict[str, Any]:
    if language not in _TEXT_FOLDERS:
        raise InputError(f"Unknown language {language!r}. CodiEsp has en and es.")
    dropped: dict[str, int] = defaultdict(int)
    with _release(root) as release:
        splits = {
            "test": _cases(release, "test", language, dropped),
            "train": [
                case
                for split in ("dev", "train")
                if (release / split).is_dir()
                for case in _cases(release, split, language, dropped)
            ],
        }
    files = {split: b"".join(map(case_line, cases)) for split, cases in splits.items() if cases}
    matches = hashlib.sha256(files["test"]).hexdigest() == TEST_SHA256[language] or (
        root.is_file() and file_sha256(root) == ZIP_SHA256
    )
    if must_match and not matches:
        raise InputError(
            f"The test cases in {root} are not those of the CodiEsp release that we know. "
            "To use them anyway, run `python -m runner build codiesp` on the file."
        )
    notice = "CodiEsp is the coding of a finished case report, not a decision at admission. "
    notice += "The English text is a machine translation. " if language == "en" else ""
    notice += "" if matches else "These test cases differ from release 4. "
    with new_dataset(out) as folder:
        for split, content in files.items():
            (folder / f"{split}.jsonl").write_bytes(content)
        return write_manifest(
            folder,
            {
                "name": "codiesp" if language == "en" else "codiesp-es",
                "notice": f"{notice}Data: {CREDIT}.",
                "restricted": False,
                "source": URL,
                "language": language,
                "matches_release": matches,
                "counts": {split: _counts(cases) for split, cases in splits.items()},
                "dropped": dict(sorted(dropped.items())),
            },
        )


def _counts(cases: list[Case]) -> dict[str, int]:
    return {"cases": len(cases), **{task: sum(task in case.gold for case in cases) for task in _GOLD_FILES}}


@contextmanager
def _release(root: Path) -> Iterator[Traversable]:
    """The folder that holds the splits, on disk or inside the zip, which is never unpacked."""
    with reading(root):
        if root.is_dir() and (root / "testD.tsv").is_file():
            root = root.resolve().parent
        if root.is_dir() and (found := _find(root)):
            yield found
            return
        archive = root / "codiesp.zip" if root.is_dir() else root
        if archive == root or archive.is_file():
            try:
                with zipfile.ZipFile(archive) as opened:
                    if found := _find(zipfile.Path(opened)):
                        yield found
                        return
            except (zipfile.BadZipFile, zlib.error, EOFError):
                raise InputError(f"{archive} is not a zip file, or is damaged or cut off.") from None
    raise InputError(f"{root} does not hold CodiEsp: there is no test/testD.tsv in it. It is at {URL}.")


def _find(root: Traversable) -> Traversable | None:
    level = [root]
    for _ in range(_SEARCH_DEPTH):
        for folder in level:
            if (folder / "test" / "testD.tsv").is_file():
                return folder
        below = (child for folder in level for child in folder.iterdir() if child.is_dir())
        level = sorted(below, key=str)
    return None


def _cases(release: Traversable, split: str, language: str, dropped: dict[str, int]) -> list[Case]:
    gold: dict[str, dict[Task, dict[str, None]]] = defaultdict(dict)
    for task, suffix in _GOLD_FILES.items():
        for id, written in _labels(release / split / f"{split}{suffix}"):
            if code := normalise(task, written):
                gold[id].setdefault(task, {})[code] = None
            else:
                dropped[f"{split}: codes without the shape of {SYSTEMS[task]}"] += 1
    if not gold:
        raise InputError(f"{release / split} holds no coded cases.")
    texts = release / split / _TEXT_FOLDERS[language]
    return [
        Case(
            id=id,
            patient=id,
            gold={task: tuple(codes) for task, codes in gold[id].items()},
            note=_read(texts / f"{id}.txt"),
        )
        for id in sorted(gold)
    ]


def _labels(file: Traversable) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(_read(file).split("\n"), 1):
        if cells := line.split():
            if len(cells) != 2 or "/" in cells[0] or "\\" in cells[0]:
                raise InputError(f"{file}, line {number}: expected a case's id, a tab and a code.")
            yield cells[0], cells[1]


def _read(file: Traversable) -> str:
    if file.is_file() and (text := values.text(decode(file.read_bytes(), file, bare_utf16=False))):
        return text
    raise InputError(f"{file} is missing or empty, so this copy of CodiEsp is not complete.")
