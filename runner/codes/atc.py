"""The built-in ATC pool: model-labelled tables of classes, and of the drugs that hospitals use.

The pool stops at level 4, the finest that is scored. A drug's names stand under each of its classes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from runner.codes.pool import Pool
from runner.codes.tables import DATA, alternatives, read_table

TREE = "ATC"
NOT_PRESCRIBED = "none"
"""In place of a class, for a line flush or a diluent."""


@dataclass(frozen=True, slots=True)
class CommonDrug:
    generic: str
    classes: tuple[str, ...]
    """Every level-4 class of the ingredient, whatever the route, the usual one first. For a name that covers
    several classes, such as insulin, the first is their common ancestor."""
    names: tuple[str, ...]
    """Brands, international names and abbreviations."""
    by_route: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The class by a route, where the ATC group that serves that route does not tell it."""
    former: tuple[str, ...] = ()
    """Its classes in earlier editions."""

    @property
    def every_class(self) -> tuple[str, ...]:
        return (*self.classes, *self.by_route.values(), *self.former)


@cache
def common_drugs() -> tuple[CommonDrug, ...]:
    return tuple(
        CommonDrug(
            generic,
            tuple(classes.split()),
            tuple(alternatives(names)),
            dict(pair.split("=") for pair in routes.split()),
            tuple(former.split()),
        )
        for generic, classes, names, routes, former in read_table(DATA / "atc-drugs.tsv", columns=5)
    )


def class_titles() -> dict[str, str]:
    return {row[0]: row[1] for row in read_table(DATA / "atc-classes.tsv", columns=2)}


def drug_names() -> dict[str, list[str]]:
    """The names of each class's drugs."""
    names: dict[str, list[str]] = {}
    for drug in common_drugs():
        for code in drug.classes:
            if code != NOT_PRESCRIBED:
                names.setdefault(code, []).extend((drug.generic, *drug.names))
    return names


def built_in_pool() -> Pool:
    return Pool.from_bytes(Pool(TREE, class_titles(), drug_names(), drug_rows=[]).to_bytes())
