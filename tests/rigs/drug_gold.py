"""Our drug classes, checked against orders, names and classes that others wrote."""

import csv
import gzip
import re
from collections import Counter
from dataclasses import dataclass

from runner.matching.match import FLUSH
from tests.rigs.labelled import is_held_out, read_labelled

# MIMIC's routes, as Health Canada names them.
_ROUTES = {
    "oral": ("PO", "PO/NG", "ORAL", "NG"),
    "intravenous": ("IV", "IV DRIP", "IV BOLUS", "IVPCA"),
    "subcutaneous": ("SC", "SUBCUT"),
    "intramuscular": ("IM",),
    "topical": ("TP",),
    "ophthalmic": ("BOTH EYES", "LEFT EYE", "RIGHT EYE", "OS", "OD", "OU"),
    "inhalation": ("IH", "NEB"),
    "nasal": ("NU", "NAS"),
    "rectal": ("PR",),
    "sublingual": ("SL",),
    "transdermal": ("TD",),
}


@dataclass(frozen=True)
class Check:
    text: str
    passed: bool
    weight: int = 1
    held_out: bool = False


def rate(checks):
    return sum(each.weight for each in checks if each.passed) / sum(each.weight for each in checks)


def measures(classifier, data, outside):
    """Each measure's checks, by its name."""
    rows = _rows(data / "mimic-iv-demo/hosp/prescriptions.csv.gz")
    orders = Counter((row["drug"], row["route"]) for row in rows if row["drug_type"] == "MAIN")
    names = {row["drug"] for row in _rows(data / "vocab/mimic_drug_to_atc.csv.gz")}
    products = _rows(outside / "drugs-mimic-products.csv")
    canada = {(row["ingredient"], row["route"]): row["codes"] for row in _rows(outside / "drug-routes.csv")}
    return {
        "Demo orders with a class, flushes apart": list(_covered_orders(classifier, orders)),
        "Demo orders in Health Canada's class": list(_agreeing_orders(classifier, orders, canada)),
        "Health Canada's ingredients and routes": list(_agreeing_rows(classifier, canada)),
        "MIMIC's names with a class, or known as flushes": list(_covered_names(classifier, names)),
        "MIMIC's names in a class of their RxNorm product": list(_agreeing_products(classifier, products)),
        "Northwestern's orders in a class of the ingredient": list(_northwestern(classifier, outside, True)),
        "The same, by the one class chosen": list(_northwestern(classifier, outside, False)),
    }


def _rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _covered_orders(classifier, orders):
    for (drug, route), count in orders.items():
        if (match := classifier.classify(drug, route)).method != FLUSH:
            yield Check(f"{drug}, {route}", bool(match.codes), count)


def _agreeing_orders(classifier, orders, canada):
    """An order is compared if its name holds a listed ingredient's, and joins it to no other."""
    routes = {written: route for route, listed in _ROUTES.items() for written in listed}
    for (drug, route), count in orders.items():
        name = drug.lower()
        listed = [
            (len(ingredient), codes)
            for (ingredient, by), codes in canada.items()
            if by == routes.get(route)
            and ingredient in name
            and re.search(rf"\b{re.escape(ingredient)}\b", name)
        ]
        if listed and not re.search(r"[a-z]{4} ?[-/] ?[a-z]{4}", name):
            theirs = max(listed)[1]
            for ours in classifier.classify(drug, route).codes[:1]:
                yield Check(f"{drug}, {route}: {ours}, not {theirs}", ours in theirs.split("|"), count)


def _agreeing_rows(classifier, canada):
    for (ingredient, route), theirs in canada.items():
        for ours in classifier.classify(ingredient, route).codes[:1]:
            text = f"{ingredient}, {route}: {ours}, not {theirs}"
            yield Check(text, ours in theirs.split("|"), held_out=is_held_out(ingredient))


def _covered_names(classifier, names):
    for name in sorted(names):
        match = classifier.classify(name)
        yield Check(name, bool(match.codes) or match.method == FLUSH, held_out=is_held_out(name))


def _agreeing_products(classifier, products):
    """The name has no route, and the product a dose form, so any class of the product's drug will do."""
    for row in products:
        name, product = classifier.classify(row["drug"]), classifier.classify(row["rxnorm_product"])
        if FLUSH not in (name.method, product.method):
            theirs = (*product.codes, *product.related)
            agrees = bool(name.codes) and any(code.startswith(name.codes[0]) for code in theirs)
            text = f"{row['drug']}: {name.codes}; {row['rxnorm_product']}: {product.codes}"
            yield Check(text, agrees, held_out=is_held_out(row["drug"]))


def _northwestern(classifier, outside, any_class):
    """The labels are the classes of one ingredient, even of a combination."""
    for row in read_labelled(outside / "drugs-northwestern.csv"):
        match = classifier.classify(row.phrase)
        ours = (*match.codes, *match.related) if any_class else match.codes[:1]
        agrees = any(code[:5] in ours for code in row.accepted)
        yield Check(f"{row.phrase}: {match.codes}, not {row.accepted}", agrees, held_out=row.held_out)
