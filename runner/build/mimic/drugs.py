"""The class of each drug order, by the function that also reads answers, and the user's own classes."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from runner.build.mimic.database import Database
from runner.cases.names import field_name
from runner.cases.rows import read_rows
from runner.codes import Pool, normalise
from runner.codes.atc import NOT_PRESCRIBED
from runner.errors import InputError
from runner.matching.match import FLUSH
from runner.matching.prescriptions import Classifier
from runner.matching.prescriptions.lexicon import name_words
from runner.matching.prescriptions.routes import read_route, routes
from runner.matching.version import version

_LISTED = 50
_ORDERS = "SELECT drug, route, sum(row_count) FROM prescriptions WHERE main GROUP BY ALL ORDER BY ALL"
_HEADINGS = {"name": ("name", "drug"), "route": ("route",), "class": ("class", "atc", "atc_code", "code")}


def classify_orders(db: Database, pool: Pool) -> dict[str, Any]:
    """Make the tables `atc` and `flushes`, by name and route. Returns what the manifest says of them."""
    classifier = Classifier(pool)
    classes, flushes, classified = [], [], 0
    unmapped: Counter[str] = Counter()
    orders = db.run(_ORDERS)
    for done, (drug, route, count) in enumerate(orders, 1):
        match = classifier.classify(drug, route)
        if match.codes:
            classes.append((drug, route, match.codes[0]))
            classified += count
        elif match.method == FLUSH:
            flushes.append((drug, route))
        else:
            unmapped[drug] += count
        db.progress("Classifying drugs", done, len(orders))
    db.put("atc", {"drug": "VARCHAR", "route": "VARCHAR", "code": "VARCHAR"}, classes)
    db.put("flushes", {"drug": "VARCHAR", "route": "VARCHAR"}, flushes)
    return {
        "matcher": version(),
        "own_rows": len(pool.drug_rows or ()),
        "orders": classified + unmapped.total(),
        "classified": classified,
        "commonest_unmapped": dict(unmapped.most_common(_LISTED)),
    }


def read_drug_rows(path: Path, known: Collection[str]) -> list[list[str]]:
    """[name, route, class] from a user's table. `known` holds the codes of ATC."""
    rows: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for line, fields in read_rows(path):
        where = f"{path}, line {line}"
        name, route, written = (_cell(fields, headings) for headings in _HEADINGS.values())
        if not name_words(name) or not written:
            raise InputError(f"{where}: expected a name and a class. The columns are name, class and route.")
        if route and not read_route(route):
            raise InputError(f"{where}: unknown route. Leave it empty, or use one of {', '.join(routes())}.")
        row = [name, route, _class(written, known, where)]
        if rows.setdefault((name_words(name), tuple(read_route(route))), row)[2] != row[2]:
            raise InputError(f"{where}: an earlier line gives this name and route another class.")
    if not rows:
        raise InputError(f"{path} holds no drugs. The columns are name, class and route.")
    return list(rows.values())


def _cell(fields: Mapping[str, Any], headings: Collection[str]) -> str:
    cells = (
        str(value).strip() for heading, value in fields.items() if value and field_name(heading) in headings
    )
    return next(cells, "")


def _class(written: str, known: Collection[str], where: str) -> str:
    if written.lower() == NOT_PRESCRIBED:
        return NOT_PRESCRIBED
    code = (normalise("prescriptions", written) or "")[:5]
    if code not in known:
        raise InputError(f"{where}: expected an ATC class such as B01AB, or 'none' for a flush or a diluent.")
    return code
