"""Find again the vocabulary that a stored run was scored with."""

from contextlib import suppress
from pathlib import Path

from runner.codes import Vocabulary, load_vocabulary
from runner.codes.loinc import code_title
from runner.codes.vocabulary import vocabulary_from
from runner.errors import InputError
from runner.store.pools import stored_pools
from runner.store.results import Scope


def vocabulary_of(scope: Scope) -> Vocabulary:
    """The run's own if it is still to be had, else that of its data as it is now, else the built-in one."""
    path, bundled = (
        Path(scope.run.data_path),
        stored_pools(scope.store, scope.run.identity["data"], scope.task),
    )
    found = [vocabulary_from(scope.task, pool) for pool in bundled]
    if own := next((each for each in found if is_own(each, scope)), None):
        return own
    for folder in (path, None, path.parent):
        with suppress(InputError, OSError):
            found.append(load_vocabulary(scope.task, folder))
            if is_own(found[-1], scope):
                return found[-1]
    return found[0] if found else load_vocabulary(scope.task)


def is_own(vocabulary: Vocabulary, scope: Scope) -> bool:
    return vocabulary.checksum == scope.invocation.scorers[scope.task].get("pool")


def title_of(code: str, vocabulary: Vocabulary) -> str | None:
    """A title to show: the pool's, else that of a known LOINC code outside it, or of a drug's class."""
    if vocabulary.task == "labs":
        return vocabulary.title(code) or code_title(code)
    return vocabulary.title(code) or (
        vocabulary.title(code[:5]) if vocabulary.task == "prescriptions" else None
    )
