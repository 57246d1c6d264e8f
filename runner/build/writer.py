"""Write a dataset's folder, wholly or not at all."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from runner.cases.manifest import FILE_NAME, FORMAT
from runner.digest import file_sha256
from runner.errors import InputError
from runner.version import __version__

_TOOL = "clibench-eval"
_IGNORED_FILES = {".gitignore", ".DS_Store", "Thumbs.db", "desktop.ini"}


@contextmanager
def new_dataset(out: Path) -> Iterator[Path]:
    """An empty private folder to write in, which becomes `out` if the block ends without an error.

    `out` may be absent, empty or a dataset that we built. Anything else raises InputError, as does a
    failure to write. What a killed build left behind is cleared by the next.
    """
    out = out.expanduser().resolve()
    work = out.with_name(f".{out.name}.building") if out.name else out
    try:
        _check_replaceable(out)
        work.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(work / "lock", timeout=0):
            try:
                _clear(work, out)
                staging = work / "new"
                staging.mkdir(mode=0o700)
                for folder in (work, staging):
                    (folder / ".gitignore").write_bytes(b"*\n")
                yield staging
                _protect_and_sync(staging)
                _check_replaceable(out)
                if out.exists():
                    out.rename(work / "old")
                staging.rename(out)
            finally:
                _clear(work, out)
                shutil.rmtree(work, ignore_errors=True)
    except Timeout:
        raise InputError(f"Another build is writing {out}. Wait for it, or choose another folder.") from None
    except OSError as error:
        cause = f"{error.strerror or error}" + (f" ({error.filename})" if error.filename else "")
        raise InputError(f"Cannot build {out}: {cause}. Nothing there was changed.") from None


def build_once(out: Path, name: str, build: Callable[[], None]) -> Path:
    """`out`, the folder of the dataset `name`. If it is missing, one process builds it and others wait."""
    if (out / FILE_NAME).is_file():
        return out
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(out.with_name(f"{name}.lock")):  # The shards of one run all start here at once.
            if not (out / FILE_NAME).is_file():
                build()
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Set CLIBENCH_HOME.") from None
    return out


def write_manifest(folder: Path, content: Mapping[str, Any]) -> dict[str, Any]:
    """Write and return the manifest: `content`, the format, our version and each file's checksum.

    Call it last. The loader reads the keys `name`, `notice` and `restricted`.
    """
    files = {name: file_sha256(folder / name) for name in _files(folder)}
    manifest = {"format": FORMAT, "tool": _TOOL, "version": __version__, **content, "files": files}
    (folder / FILE_NAME).write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")
    return manifest


def _files(folder: Path) -> list[str]:
    found = (path for path in folder.rglob("*") if not path.is_dir() and path.name not in _IGNORED_FILES)
    return sorted({path.relative_to(folder).as_posix() for path in found} - {FILE_NAME})


def _check_replaceable(out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out} is a file. A dataset needs a folder of its own.")
    if out == Path.cwd():
        raise InputError(f"{out} is the current folder, which a build would replace. Name one inside it.")
    if os.path.ismount(out):
        raise InputError(f"{out} is a mount point, which cannot be replaced. Name a folder inside it.")
    if all(path.name in _IGNORED_FILES for path in out.iterdir()):
        return
    try:
        manifest = json.loads((out / FILE_NAME).read_bytes())
        ours = set(manifest["files"]) if manifest["tool"] == _TOOL else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        ours = None
    if ours is None:
        raise InputError(f"{out} is not empty, and is not a dataset built by {_TOOL}. Choose another folder.")
    if added := [name for name in _files(out) if name not in ours]:
        raise InputError(
            f"{out} holds {added[0]}, which is not part of the dataset and would be lost. "
            "Move it, or choose another folder."
        )


def _protect_and_sync(staging: Path) -> None:
    """Make everything owner-only, and have it on the disk before the earlier dataset is dropped."""
    for path in staging.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())


def _clear(work: Path, out: Path) -> None:
    """Drop a half-built dataset, and put back an earlier one that had been moved aside."""
    if (work / "old").exists() and not out.exists():
        (work / "old").rename(out)
    for name in ("old", "new"):
        shutil.rmtree(work / name, ignore_errors=True)
