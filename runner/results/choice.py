"""Narrow a run to the tasks and rows that the user names."""

from collections.abc import Collection, Iterable, Sequence

from runner.errors import InputError
from runner.tasks import Task, as_task


def choose_tasks(present: Collection[Task], names: str | None) -> list[Task]:
    """Those of `present` that are among the comma-separated `names`; all of them if that is None."""
    if names is None:
        return list(present)
    wanted = [as_task(name) for name in names.split(",")]
    if absent := [task for task in wanted if task not in present]:
        raise InputError(f"There are no results for {absent[0]}, only for {', '.join(present)}.")
    return [task for task in present if task in wanted]


def choose_labels(present: Iterable[str], names: Sequence[str] | None) -> list[str]:
    """The labels that each name is or, failing that, is a part of; all of them if there is no name."""
    labels = list(dict.fromkeys(present))
    chosen: set[str] = set()
    for name in names or ():
        found = [name] if name in labels else [label for label in labels if name.lower() in label.lower()]
        if not found:
            raise InputError(f"No model is called {name!r}. The models are {', '.join(labels)}.")
        chosen.update(found)
    return [label for label in labels if label in chosen or not names]
