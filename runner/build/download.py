"""Download a source file once, and check it."""

import logging
import os
from pathlib import Path
from urllib.parse import urlsplit

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from runner.digest import file_sha256
from runner.errors import InputError

_TIMEOUT_S = 30
_AS_STORED = {"Accept-Encoding": "identity"}  # A checksum is of the bytes as the server stores them.


def fetch(url: str, sha256: str | None, target: Path) -> Path:
    """`target`, downloaded from `url` unless it is there with the right checksum. Raises InputError.

    With CLIBENCH_MIRROR=http://host, https://example.org/a is fetched from http://host/example.org/a.
    """
    there = target.is_file()
    if there and (sha256 is None or file_sha256(target) == sha256.lower()):
        return target

    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    source = _mirrored(url)
    by_hand = f"Download {url} by other means, save it as {target}, and run the command again."
    try:
        with _Bar(target.name) as bar:
            downloader = pooch.HTTPDownloader(
                progressbar=bar, timeout=_TIMEOUT_S, chunk_size=1 << 16, headers=_AS_STORED
            )
            pooch.retrieve(source, sha256, fname=target.name, path=target.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        stale = " The file that is there now has the wrong checksum." if there else ""
        raise InputError(
            f"Cannot download {target.name}: {_cause(error, source)}.{stale} {by_hand}"
        ) from None
    return target


def _mirrored(url: str) -> str:
    mirror = os.environ.get("CLIBENCH_MIRROR")
    return f"{mirror.rstrip('/')}/{url.partition('://')[2]}" if mirror else url


def _cause(error: Exception, source: str) -> str:
    host = urlsplit(source).hostname
    if (response := getattr(error, "response", None)) is not None:
        return f"{host} answered with status {response.status_code}"
    if "hash of downloaded file" in str(error):
        return f"what {host} sent does not have the expected checksum"
    if isinstance(error, ValueError):
        return "its address, or CLIBENCH_MIRROR, is not an http or https URL"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"the connection to {host} failed"


class _Bar:
    """A progress bar on stderr, with the methods that pooch expects of one. Piped, it is a single line."""

    def __init__(self, name: str) -> None:
        self.total = 0
        self._name = name
        console = Console(stderr=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            DownloadColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._task = self._progress.add_task(name, total=None)

    def __enter__(self) -> "_Bar":
        self._progress.console.print(f"Downloading {self._name}", markup=False, highlight=False)
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def update(self, size: int) -> None:
        self._progress.update(self._task, advance=size, total=self.total or None)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        if not self._progress.disable:
            self._progress.stop()
