"""Write results to a file: whole or not at all, and for the owner alone if they quote restricted data."""

from collections.abc import Iterable
from pathlib import Path

from runner.errors import InputError
from runner.files import replacing
from runner.store.database import FILE_NAME


def save(path: Path, chunks: Iterable[str], *, private: bool, sources: Iterable[Path] = ()) -> None:
    """Write `chunks` as UTF-8. A failure leaves an earlier file as it was. `sources` are never replaced."""
    try:
        path = path.expanduser()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give --out the name of a file.")
        if path.name.startswith(FILE_NAME) or any(
            _is_part_of(path.resolve(), each.resolve()) for each in sources
        ):
            raise InputError(f"{path} is part of the store or of the data. Give --out another name.")
        if path.exists() and not path.is_file():  # A pipe or a terminal cannot be replaced.
            with path.open("wb") as pipe:
                pipe.writelines(_encoded(chunks))
        else:
            mode = (0o600 if private else 0o666) & (path.stat().st_mode if path.exists() else 0o666)
            with replacing(path.resolve(), mode=mode) as file:
                file.writelines(_encoded(chunks))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _is_part_of(path: Path, source: Path) -> bool:
    """Whether `path` is that file of data, or a split or the manifest in that dataset's folder."""
    in_folder = path.parent == source and path.name.partition(".")[0] in ("test", "train", "manifest")
    return path == source or (in_folder and path.exists())


def _encoded(chunks: Iterable[str]) -> Iterable[bytes]:
    return (chunk.encode(errors="backslashreplace") for chunk in chunks)
