"""Choose the training cases that are most like a case."""

import io
import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from runner import interrupts
from runner.cases import Case, Dataset
from runner.digest import digest
from runner.errors import InputError
from runner.files import replacing
from runner.matching.embedder import Embedder
from runner.prompting.record import Record
from runner.store import Store, replies
from runner.store.database import VECTORS_FOLDER
from runner.tasks import Task

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_CASES_PER_FILE = 512
_CASES_PER_STEP = 64  # A step is the longest that an interrupt waits.
_LINE_GAP_S = 60
_CHARS = 2000


class SimilarCases:
    """Each choice is stored, and stands: floats differ between machines, and the choice enters a prompt."""

    def __init__(
        self, train: Dataset, store: Store, model: str, count: int, record: Callable[[Case, Task], Record]
    ) -> None:
        self._train, self._store, self._count, self._record = train, store, count, record
        self._embedder = Embedder(model)
        self._vectors: dict[Task, NDArray[np.float32]] = {}
        self._next_line = time.monotonic()

    def choose(self, task: Task, case: Case, data: str) -> list[Case]:
        """Cases of different patients, none of them this case's, with the most similar last.

        `data` is the checksum of the dataset that `case` is from.
        """
        text = _text(self._record(case, task))
        asked = digest([self._embedder.model, self._count, task, case.id, case.patient, text])
        key = f"examples {self._train.checksum} {asked}"
        replies.record_tool_use(self._store, key, data)
        if (stored := replies.tool_result(self._store, key)) is None:
            stored = replies.keep_tool_result(self._store, key, json.dumps(self._nearest(task, case, text)))
        return [self._train.get(case_id) for case_id in reversed(json.loads(stored))]

    def _nearest(self, task: Task, case: Case, text: str) -> list[str]:
        if task not in self._vectors:
            self._vectors[task] = self._index(task)
        similarity = self._vectors[task] @ self._embedder.embed([text])[0]
        chosen: dict[str, str] = {}
        for position in (-similarity).argsort(kind="stable"):
            entry = self._train.entries[position]
            if task in entry.tasks and entry.patient != case.patient and entry.id != case.id:
                chosen.setdefault(entry.patient, entry.id)
                if len(chosen) == self._count:
                    return list(chosen.values())
        raise InputError(f"--shots {self._count}: the training split has too few other patients with {task}.")

    def _index(self, task: Task) -> "NDArray[np.float32]":
        """A row for each training case. It is made in parts, which tasks share and an interrupt keeps."""
        import numpy as np

        texts = (_text(self._record(case, task)) for case in self._train)
        parts = enumerate(iter(lambda: list(islice(texts, _CASES_PER_FILE)), []))
        return np.concatenate([self._embedded(part, number * _CASES_PER_FILE) for number, part in parts])

    def _embedded(self, texts: Sequence[str], done: int) -> "NDArray[np.float32]":
        import numpy as np

        path = self._store.folder / VECTORS_FOLDER / f"{digest([self._embedder.model, texts])[:32]}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path), dtype=np.float32)
        if len(self._train) > _CASES_PER_FILE and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _LINE_GAP_S
            logging.getLogger(__name__).warning(
                "Embedding %s training cases: %d%%. It is done once, and resumes if you stop it.",
                f"{len(self._train):,}",
                100 * done // len(self._train),
            )
        steps = []
        for start in range(0, len(texts), _CASES_PER_STEP):
            interrupts.check()
            steps.append(self._embedder.embed_in_bulk(texts[start : start + _CASES_PER_STEP]))
        vectors, data = np.concatenate(steps), io.BytesIO()
        np.save(data, vectors)
        with suppress(OSError), replacing(path, mode=0o600) as file:
            file.write(data.getvalue())
        return vectors


def _text(record: Record) -> str:
    """The start of the note, or with no note, of whatever else the task shows."""
    profile = ", ".join(f"{name} {value}" for name, value in record.profile.items())
    return (record.sections.get("note") or "\n".join([profile, *record.sections.values()]))[:_CHARS]
