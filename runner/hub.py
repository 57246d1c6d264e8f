"""Find Hugging Face models on disk, and load them quietly. The libraries are imported on first use."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.logs import silenced

LOGGERS = ("huggingface_hub", "sentence_transformers", "transformers")


def cached_folder(model: str, *files: str) -> Path | None:
    """The model's folder in the hub's cache, if it holds one of these files.

    Load from the folder: given a name, the hub's client goes online even under `local_files_only`.
    """
    from huggingface_hub import try_to_load_from_cache

    for file in files:
        with suppress(ValueError):  # Not the form of a model's name.
            if isinstance(path := try_to_load_from_cache(model, file), str):
                return Path(path).parent
    return None


@contextmanager
def loading_quietly() -> Iterator[None]:
    """No log lines or progress bars in the block."""
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        with silenced(*LOGGERS):
            yield
    finally:
        if had_bars:
            logging.enable_progress_bar()
