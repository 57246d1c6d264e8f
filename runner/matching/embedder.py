"""Sentence embeddings. This is the one module that imports sentence-transformers, and only on first use."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner import hub
from runner.errors import InputError
from runner.logs import silenced

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DEFAULT_EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_REMEMBERED = 50_000
_LOCK = threading.RLock()  # Neither the libraries' lazy imports nor a tokenizer can be shared by threads.
_LOADED: dict[str, Any] = {}


class Embedder:
    """`model` is a sentence-transformers model: a name on the Hugging Face hub, or a folder."""

    def __init__(self, model: str = DEFAULT_EMBEDDING_MODEL) -> None:
        self.model = model
        self._vectors: dict[str, NDArray[np.float32]] = {}

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """A unit row for each text, the same to the last bit whatever else is in `texts`.

        Padding and batch size both change the floats, so each new text goes through the model alone.
        That costs about 10 ms a text, after seconds of start-up: embed few candidates.
        """
        import numpy as np

        if not texts:
            return np.zeros((0, 0), np.float32)
        with _LOCK:
            if len(self._vectors) > _REMEMBERED:
                self._vectors.clear()
            if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
                self._loaded()
                with _one_thread():
                    self._vectors.update(zip(new, self._encode(new, batch_size=1), strict=True))
            return np.stack([self._vectors[text] for text in texts])

    def embed_in_bulk(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """Unit rows for an index: several times as fast, but the last bits depend on all of `texts`."""
        with _LOCK:
            return self._encode(list(texts), batch_size=64)

    def check(self) -> None:
        """Raise InputError unless the model can be had. One that is already on disk is not loaded."""
        if not self._on_disk():
            with _LOCK:
                self._loaded()

    def _encode(self, texts: list[str], *, batch_size: int) -> "NDArray[np.float32]":
        import numpy as np

        model = self._loaded()
        with silenced(*hub.LOGGERS):
            rows = model.encode(
                texts, batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(rows, dtype=np.float32)

    def _on_disk(self) -> bool:
        folder = Path(self.model).expanduser()
        if self.model and folder.is_dir():
            return (folder / "modules.json").is_file()
        return hub.cached_folder(self.model, *_WEIGHTS) is not None

    def _loaded(self) -> Any:
        if self.model not in _LOADED:
            with hub.loading_quietly():
                _LOADED[self.model] = _load(self.model)
        return _LOADED[self.model]


@contextmanager
def _one_thread() -> Iterator[None]:
    """One text is too little work to share: where cores are busy, torch's threads wait on each other."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _load(model: str) -> Any:
    if not model.strip():
        raise InputError("The embedding model's name is empty.")
    from sentence_transformers import SentenceTransformer

    source = str(Path(model).expanduser()) if model.startswith("~") else model
    folder = hub.cached_folder(source, *_WEIGHTS)
    # The libraries raise many kinds of error for a model that is missing, partial or of another kind.
    try:
        return SentenceTransformer(str(folder or source), device="cpu", local_files_only=True)
    except Exception:
        try:
            return SentenceTransformer(source, device="cpu")
        except Exception as error:
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
            raise InputError(
                f"The embedding model {model!r} is not on this computer and could not be downloaded "
                f"({cause}). Check the name and the connection, or give --embedding-model a folder that "
                "holds the model."
            ) from None
