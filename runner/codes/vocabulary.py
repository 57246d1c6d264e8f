"""Which codes exist, and where each stands in its hierarchy."""

import importlib
from bisect import bisect_left
from functools import cache, cached_property, lru_cache
from pathlib import Path

from runner.codes.forms import has_loinc_check_digit, normalise
from runner.codes.pool import Pool, pool_file, read_pool
from runner.digest import digest
from runner.tasks import Task

LEVELS: dict[Task, tuple[str, ...]] = {
    "diagnoses": ("chapter", "block", "category", "subcategory", "code"),
    "procedures": ("section", "body system", "operation", "code"),
    "labs": ("category", "specimen", "analyte", "code"),
    "prescriptions": ("level 1", "level 2", "level 3", "level 4"),
}
_BUILT_IN: dict[Task, str] = {
    "diagnoses": "icd10cm",
    "procedures": "icd10pcs",
    "labs": "loinc",
    "prescriptions": "atc",
}


class Vocabulary:
    """One task's pool. Every method takes normalised codes."""

    def __init__(
        self, task: Task, pool: Pool, *, retired: dict[str, str] | None = None, partial: bool = False
    ) -> None:
        """`retired` codes are valid when written, but no phrase is matched to them. A `partial` pool
        lists only common codes, so a well-formed code outside it is given the benefit of the doubt."""
        self.task = task
        self.pool = pool
        self.levels = LEVELS[task]
        self._retired = retired or {}
        self._partial = partial
        self.checksum = digest([pool.checksum or digest(pool.to_bytes().decode()), sorted(self._retired)])

    def is_valid(self, code: str) -> bool:
        """Whether a written code exists, as a leaf, a category or a code that the data's dictionary lists."""
        if code in self.pool.titles or code in self._retired:
            return True
        if self.task == "labs":  # No pool holds the whole of LOINC.
            return has_loinc_check_digit(code)
        if self.task == "prescriptions":
            return (code[:3] if self._partial else code[:5]) in self.pool.titles
        return bool(self._first_below(code))

    def repair(self, code: str) -> str | None:
        """The valid ICD-10-CM code that one with missing or surplus X placeholders stands for, else None.

        "W19.A" and "W19.XXXXA" are W19.XXXA, and "I10.X" is I10.
        """
        plain = code.upper().replace(".", "")
        if self.task != "diagnoses" or not 3 < len(plain) < 12 or self.is_valid(code):
            return None
        stem, last = plain[:-1].rstrip("X"), plain[-1]
        candidates = [stem] if last == "X" else []
        if last.isalpha() or stem != plain[:-1]:  # A digit alone is a subdivision, and no seventh character.
            candidates.append(stem.ljust(6, "X") + last)
        if stem != plain[:-1]:
            candidates.append(stem)
        shaped = filter(None, (normalise(self.task, candidate) for candidate in candidates))
        return next(filter(self.is_valid, shaped), None)

    def read_code(self, written: str) -> str | None:
        """The valid code that `written` is, in any case, with or without its dot or its placeholders."""
        code = normalise(self.task, written)
        return code if code and self.is_valid(code) else self.repair(written.strip())

    def title(self, code: str) -> str | None:
        return self.pool.titles.get(code) or self._retired.get(code)

    def path(self, code: str) -> tuple[str, ...]:
        """The code at each level, coarse to fine. A code shorter than a level stands for itself."""
        if self.task == "diagnoses":
            return (*self._chapter_and_block(code[:3]), code[:3], code[:5], code)
        if self.task == "procedures":
            return (code[:1], code[:2], code[:3], code)
        if self.task == "labs":
            return (*self.pool.paths.get(code, (code, code, code)), code)
        return (code[:1], code[:3], code[:4], code[:5])

    def descendants(self, code: str) -> list[str]:
        """The pool's codes that begin with `code`, in order, itself left out."""
        if self.task == "labs":
            return []
        codes = self._sorted
        return codes[bisect_left(codes, code + "\0") : bisect_left(codes, code + "~")]

    def _first_below(self, code: str) -> list[str]:
        start = bisect_left(self._sorted, code)
        return [found for found in self._sorted[start : start + 1] if found.startswith(code)]

    def _chapter_and_block(self, category: str) -> list[str]:
        if found := self.pool.paths.get(category):
            return found
        # A category that today's edition lacks lies in the block of the one before it.
        earlier = [known for known in self.pool.paths if known[0] == category[0] and known < category]
        return self.pool.paths[max(earlier)] if earlier else [category, category]

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.pool.titles)


def load_vocabulary(task: Task, dataset: Path | None = None) -> Vocabulary:
    """The vocabulary of a dataset's folder if it has a pool for `task`, else the built-in one.

    A dataset's ICD-10-CM pool only adds its retired codes to today's edition.
    """
    if dataset is None or not (path := pool_file(dataset, task)).is_file():
        return _built_in(task)
    return _of_dataset(task, path.resolve(), path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _of_dataset(task: Task, path: Path, _modified_ns: int) -> Vocabulary:
    return _of_pool(task, read_pool(path))


@lru_cache(maxsize=8)
def vocabulary_from(task: Task, pool_bytes: bytes) -> Vocabulary:
    """The vocabulary of a dataset that has this pool file."""
    return _of_pool(task, Pool.from_bytes(pool_bytes))


def _of_pool(task: Task, pool: Pool) -> Vocabulary:
    if task != "diagnoses":
        return Vocabulary(task, pool)
    current = _built_in(task).pool
    retired = {code: title for code, title in pool.titles.items() if code not in current.titles}
    return Vocabulary(task, current, retired=retired)


@cache
def _built_in(task: Task) -> Vocabulary:
    pool: Pool = importlib.import_module(f"runner.codes.{_BUILT_IN[task]}").built_in_pool()
    return Vocabulary(task, pool, partial=task == "prescriptions")
