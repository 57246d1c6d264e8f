"""Where the package's files and the user's derived files live."""

import os
import sys
from pathlib import Path


def home() -> Path:
    """The folder for downloads and derived indexes: `CLIBENCH_HOME`, else the user's cache folder."""
    if chosen := os.environ.get("CLIBENCH_HOME"):
        return Path(chosen).expanduser()
    if sys.platform == "darwin":  # platformdirs would follow XDG_CACHE_HOME, away from what is stored here.
        return Path.home() / "Library" / "Caches" / "clibench"
    from platformdirs import user_cache_path

    return user_cache_path("clibench", appauthor=False, opinion=False)


def shipped(name: str) -> Path:
    """The `prompts` or `providers` folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
