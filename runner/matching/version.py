"""The matcher's version, which changes with any edit to its code or tables and so cannot go stale."""

import hashlib
from functools import cache
from pathlib import Path

from runner import codes, phrases
from runner.digest import digest

_RELEASE = 2


@cache
def version() -> str:
    """A release number and a checksum of this package, `phrases` and `codes`, such as `2+9f2c41d07a`."""
    folders = (Path(__file__).parent, Path(codes.__file__).parent, Path(phrases.__file__).parent)
    return f"{_RELEASE}+{digest([source_checksum(folder) for folder in folders])[:10]}"


def source_checksum(folder: Path) -> str:
    """A checksum of the code and tables under `folder`, whatever line endings a checkout has."""
    return digest(
        {
            path.relative_to(folder).as_posix(): hashlib.sha256(
                path.read_bytes().replace(b"\r\n", b"\n")
            ).hexdigest()
            for pattern in ("*.py", "*.tsv")
            for path in folder.rglob(pattern)
        }
    )
