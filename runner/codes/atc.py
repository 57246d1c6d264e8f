"""The built-in ATC pool: model-labelled tables of classes, and of the drugs that hospitals use.

The pool stops at level 4, the finest that is scored. A drug's names stand under each of its classes.
"""

from dataclasses import dataclass
from functools import cache

from runner.codes.pool import Pool
from runner.codes.tables import DATA, read_table

TREE = "ATC"


@dataclass(frozen=True, slots=True)
class CommonDrug:
    generic: str
    classes: tuple[str, ...]
    """Every level-4 class of the ingredient, whatever the route, the usual one first."""
    names: tuple[str, ...]
    """Brands, international names and abbreviations."""


@cache
def common_drugs() -> tuple[CommonDrug, ...]:
    return tuple(
        CommonDrug(generic, tuple(classes.split()), tuple(filter(None, names.split("|"))))
        for generic, classes, names in read_table(DATA / "atc-drugs.tsv", columns=3)
    )


def class_titles() -> dict[str, str]:
    return {row[0]: row[1] for row in read_table(DATA / "atc-classes.tsv", columns=2)}


def built_in_pool() -> Pool:
    names: dict[str, list[str]] = {}
    for drug in common_drugs():
        for code in drug.classes:
            names.setdefault(code, []).extend((drug.generic, *drug.names))
    return Pool.from_bytes(Pool(TREE, class_titles(), names).to_bytes())
