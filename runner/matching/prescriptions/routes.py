"""Routes and dose forms, and the class that a drug has by each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from runner.codes.atc import CommonDrug
from runner.codes.tables import alternatives, read_table
from runner.phrases.normaliser import Normaliser, Runs

TABLES = Path(__file__).with_name("tables")
ROUTE = "~"
"""Begins the term of a route."""

tokens = Normaliser(
    patterns=[
        (r"[™®]|(?<=\d),(?=\d{3})", ""),
        (r"%", " percent "),
        (r"/ ?(?=[\d.]* ?(?:ml|l|g|gram|kg|h|hr|min|day|dose)\b)", " per "),
        (r"(?:#|\bno\.?) ?(?=[34]\b)", " number "),
        (r"\bbridg(?:e|ed|ing) to\b", " and "),
        (r"\be\.?g\b\.?,?|\blike\b(?<!-like)", " eg "),
        (r"\b([ip])\.([vmo])\b\.?", r"\1\2 "),
        (r"\banti (?=[a-z])", "anti"),
        (r"\bvit\b\.?", "vitamin "),
        (r"\b(?:vacc?|vaccination|immuni[sz]ation)\b", "vaccine"),
    ],
    split_digits=True,
).tokens


@dataclass(frozen=True, slots=True)
class Route:
    rank: int
    groups: tuple[str, ...]
    wordings: list[str]
    codes: list[str]


@cache
def routes() -> dict[str, Route]:
    return {
        name: Route(int(rank), tuple(groups.split()), alternatives(wordings), alternatives(codes))
        for name, rank, groups, wordings, codes in read_table(TABLES / "routes.tsv", columns=5)
    }


@cache
def route_runs() -> Runs:
    return Runs(
        {tuple(tokens(w)): [ROUTE + name] for name, route in routes().items() for w in route.wordings}
    )


def routes_in(terms: Sequence[str]) -> list[str]:
    return [term.removeprefix(ROUTE) for term in terms if term.startswith(ROUTE)]


def read_route(written: str) -> list[str]:
    """The routes that a table's route column gives. Only there is "OD" the right eye.

    >>> read_route("IV DRIP"), read_route("OD"), read_route("?")
    (['iv'], ['eye'], [])
    """
    coded = [name for name, route in routes().items() if written.strip().upper() in route.codes]
    return coded or list(dict.fromkeys(routes_in(route_runs().rewrite(tokens(written)))))


def class_by_route(drug: CommonDrug, given: Sequence[str]) -> str:
    """The class by the most telling route that has one, and otherwise the usual class."""
    for name in sorted(given, key=lambda name: routes()[name].rank):
        served = (code for group in routes()[name].groups for code in drug.classes if code.startswith(group))
        if code := drug.by_route.get(name) or next(served, None):
            return code
        if name in ("oral", "iv", "injection"):
            break
    return drug.classes[0]
