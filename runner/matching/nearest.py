"""The paper's rule: every phrase is forced onto the pool title with the highest cosine."""

import io
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from runner.codes import SYSTEMS
from runner.digest import digest
from runner.files import derived
from runner.folders import home
from runner.matching.match import NO_MATCH, Match, Resolver

_STEP = 512


class NearestResolver(Resolver):
    """Its `similarity` is the cosine."""

    def match(self, phrase: str) -> Match:
        if not self._codes:
            return NO_MATCH
        index, vector = self._index, self.embedder.embed([phrase])[0]
        with self._threads.limit(limits=1):  # On busy cores, BLAS's threads wait on each other.
            cosines = index @ vector
        best = int(cosines.argmax())
        return Match((self._codes[best],), "nearest", float(cosines[best]))

    @cached_property
    def _threads(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    @cached_property
    def _codes(self) -> list[str]:
        return sorted(self.vocabulary.pool.titles)

    @cached_property
    def _index(self) -> NDArray[np.float32]:
        """A row for each code's title, built once for a pool and a model."""
        titles = [self.vocabulary.pool.titles[code] for code in self._codes]
        path = home() / "indexes" / f"nearest-1-{digest([self.embedder.model, titles])[:24]}.npy"
        rows = derived(path, lambda: _to_bytes(self._embed(titles)), lambda data: np.load(io.BytesIO(data)))
        return np.asarray(rows, np.float32)

    def _embed(self, titles: list[str]) -> NDArray[np.float32]:
        from rich.console import Console
        from rich.progress import track

        # Equal titles share a row, so that the lowest code wins. Like lengths need less padding.
        distinct = sorted(set(titles), key=lambda title: (len(title), title))
        label = f"Indexing {len(distinct):,} {SYSTEMS[self.vocabulary.task]} titles, once"
        console = Console(stderr=True)
        if not console.is_terminal:  # A log would show nothing until the end.
            console.print(f"{label}...")
        starts = track(
            range(0, len(distinct), _STEP), label, console=console, disable=not console.is_terminal
        )
        rows = np.concatenate([self.embedder.embed_in_bulk(distinct[at : at + _STEP]) for at in starts])
        position = {title: at for at, title in enumerate(distinct)}
        return rows[[position[title] for title in titles]]


def _to_bytes(rows: NDArray[np.float32]) -> bytes:
    np.save(file := io.BytesIO(), rows)
    return file.getvalue()
