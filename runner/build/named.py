"""Open what `--data` names, downloading and building an open dataset on its first use."""

import re
from pathlib import Path

from runner.cases import Dataset, load_dataset
from runner.cases.layout import Layout
from runner.cases.manifest import FORMAT
from runner.digest import digest
from runner.errors import InputError
from runner.folders import home
from runner.matching.version import version as matcher_version
from runner.version import __version__

_NAME = re.compile(r"[\w-]+")


def open_data(source: str | Path, *, vocab: Path | None = None, layout: Layout = Layout()) -> Dataset:
    """The dataset "mimic-demo", "codiesp" or "sample", or the one at a path.

    `vocab` is a folder of LOINC and ATC maps, for building "mimic-demo". A `Path` is never taken as a name.
    """
    if source == "mimic-demo":
        return load_dataset(_mimic_demo(vocab), layout)
    if source == "codiesp":
        from runner.build.codiesp import fetch_codiesp

        return load_dataset(fetch_codiesp(), layout)
    if (
        isinstance(source, str)
        and source != "sample"
        and _NAME.fullmatch(source)
        and not Path(source).exists()
    ):
        raise InputError(
            f"{source} does not exist. The names are sample, codiesp and mimic-demo; all else is a path. "
            "`build mimic` makes the benchmark's folder from your copy of MIMIC-IV."
        )
    return load_dataset(source, layout)


def _mimic_demo(vocab: Path | None) -> Path:
    """It is built anew whenever the matcher changes, since that makes its drug gold."""
    from runner.build.writer import build_once

    key = digest([__version__, FORMAT, matcher_version(), _fingerprint(vocab)])
    out = home() / "datasets" / f"mimic-demo-{key[:12]}"
    return build_once(out, "mimic-demo", lambda: _build_demo(out, vocab))


def _build_demo(out: Path, vocab: Path | None) -> None:
    from runner.build.mimic import build_mimic, fetch_demo, keep_pinned_maps

    build_mimic(fetch_demo(), out, vocab=vocab)
    if vocab is not None:
        keep_pinned_maps(vocab.expanduser())


def _fingerprint(vocab: Path | None) -> list[tuple[str, int, int]]:
    """Changes when the user's maps do, so that a build made with others is not reused."""
    if vocab is None:
        return []
    try:
        files = sorted(path for path in vocab.expanduser().iterdir() if path.is_file())
        return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    except OSError as error:
        raise InputError(f"--vocab needs a folder, and {vocab} cannot be read: {error.strerror}.") from None
