"""Which codes of later editions took over from an earlier code."""

from functools import cache

from runner.codes.tables import DATA, alternatives, read_table
from runner.tasks import Task


@cache
def successors(task: Task) -> dict[str, list[str]]:
    """For an earlier code, how its successors begin. Its own subdivisions are not listed.

    >>> successors("diagnoses")["F32.9"]
    ['F32.A']
    """
    found: dict[str, list[str]] = {}
    for own_task, later, earlier, _ in read_table(DATA / "editions.tsv", columns=4):
        for code in alternatives(earlier) if own_task == task else ():
            for seventh in "ADS" if "*" in code else "*":
                found.setdefault(code.replace("*", seventh), []).extend(
                    alternatives(later.replace("*", seventh))
                )
    return found
