"""The tests and panels that a pool offers, each under every name that we can read for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from runner.codes.loinc import CommonTest, common_tests
from runner.codes.pool import Pool
from runner.codes.tables import alternatives, read_table
from runner.matching.labs.terms import Reading, read

_LONG_NAME = re.compile(
    r"(?P<component>.+?)(?: \[(?P<property>[^\]]*)\](?P<more>.*?))?"
    r"(?: (?:in|of|for|-) (?!HDL|LDL|VLDL)(?P<system>(?:\d+ hour )?[A-Z].*?))?"
    r"(?: (?:by|for) (?P<method>.+?))?(?: ?--(?P<timing>.+))?"
)
_SHARE = re.compile(r"/(?:100 .*|(?!Cholesterol)[^/]*\.total)$")
_ASIDE = re.compile(r"\s\(([^)]*)\)")
_PROPERTIES = (
    ("#/", "count"), ("Presence", "presence"), ("Titer", "titer"), ("og ", "log"), ("Moles/", "moles"),
    ("Mass/volume", "mass"), ("activity", "activity"), ("/volume", "amount"), ("/time", "amount"),
    ("Interpretation", "interpretation"),
)  # fmt: skip
# Methods that a clinician would call part of the test's name.
_NAMING_METHODS = frozenset({"culture", "pcr"})


@dataclass(frozen=True, slots=True)
class Entry:
    """One name of a test, or of a panel."""

    name: Reading
    code: str
    """A panel has its own code here only if the pool lists it."""
    routine: int | None = None
    """The test's place in the table of common tests."""
    members: tuple[str, ...] = ()
    reported: bool = False
    """Whether the pool is one hospital's list of tests, where ours can be trusted to name the usual form."""


def entries(pool: Pool) -> Iterator[Entry]:
    yield from _panels(pool)
    common = {test.code: (place, test) for place, test in enumerate(common_tests())}
    for code, title in pool.titles.items():
        place, test = common.get(code, (None, None))
        names = [_common_name(test)] if test else []
        if not test or title != test.title:
            names.extend(_long_name(title))
        facets = frozenset().union(*(name.facets for name in names))
        specimen = names[0].specimen if names else "any"
        for label in map(_label, [*(test.names if test else ()), *pool.names.get(code, ())]):
            # A label's fluid may be the bench's and not the test's: "Creatinine, Serum (Urine)".
            vague = specimen in ("any", "fluid") and label.specimen
            names.append(replace(label, specimen=label.specimen if vague else specimen))
        for name in dict.fromkeys(replace(name, facets=facets | name.facets) for name in names):
            if name.analyte:
                yield Entry(name, code, place, reported=code in pool.paths)


def _label(label: str) -> Reading:
    """Brackets give a fluid, or repeat the name, or name a neighbour: "INR(PT)"."""
    return replace(read(label), analyte=read(re.sub(r"\(.*?\)", " ", label)).analyte or read(label).analyte)


def _common_name(test: CommonTest) -> Reading:
    return read(f"{test.analyte} ({test.detail}) ({test.specimen})")


def _long_name(title: str) -> list[Reading]:
    """LOINC's "Component [Property] in System by Method --timing", with and without its asides."""
    parts = _LONG_NAME.fullmatch(title.removeprefix("Deprecated "))
    if not parts or parts["property"] == "Susceptibility":
        return []
    system, method, timing = (read(parts[part] or "") for part in ("system", "method", "timing"))
    component, facets = _component(parts["component"], parts["property"] or "")
    component += (parts["more"] or "").replace("(viral load)", "viral load")
    facets |= system.facets | method.facets | timing.facets
    if title.startswith("Deprecated "):
        facets.add("deprecated")
    if system.analyte or (parts["method"] and not method.facets):
        facets.add("special")
    added = (method.analyte & _NAMING_METHODS) | _challenge(parts["timing"] or "")
    wordings = [_ASIDE.sub("", component), component]
    wordings.extend(aside for aside in _ASIDE.findall(component) if component.endswith(f"({aside})"))
    names = [read(wording) for wording in dict.fromkeys(wordings)]
    specimen = system.specimen or _unnamed_specimen(parts["system"] or "", names[0])
    if system.analyte == {"rbc"}:  # "RBC folate"
        names.append(read(f"RBC {wordings[0]}"))
    return [Reading(name.analyte | added, specimen, name.facets | facets) for name in names if name.analyte]


def _component(component: str, measure: str) -> tuple[str, set[str]]:
    """A component without the denominator that only makes it a percentage, and its property's facets."""
    facets = {facet for mark, facet in _PROPERTIES if mark in measure}
    if _SHARE.search(component):
        return _SHARE.sub("", component), facets | {"percent"}
    if "actual/normal" in component:
        facets |= {"percent"} if " Ag" in component else {"percent", "activity"}
        return component.replace("actual/normal", ""), facets
    if "/" in component and "ratio" in measure.lower():
        facets.add("ratio")
    return f"{component} partial pressure" if measure == "Partial pressure" else component, facets


def _challenge(timing: str) -> set[str]:
    """What an order would say of a timing: 2 and "post" for "2 hours post 75 g glucose PO"."""
    if not read(timing).analyte:
        return set()
    return {"post", *re.findall(r"^[\d.]+", timing)} if " post " in timing else set(read(timing).analyte)


def _unnamed_specimen(system: str, component: Reading) -> str:
    if system == "Specimen":
        return "any"
    return "other" if read(system).analyte - {"rbc"} else component.specimen or "blood"


def _panels(pool: Pool) -> Iterator[Entry]:
    for specimens, names, members, *codes in read_table(Path(__file__).with_name("panels.tsv")):
        own = next((code for cell in codes for code in alternatives(cell) if code in pool.titles), "")
        for specimen in alternatives(specimens):
            # A panel for orders that name no specimen goes before the one for blood.
            place = -1 if specimen == "unstated" else 0
            for name in alternatives(names):
                yield Entry(replace(read(name), specimen=specimen), own, place, tuple(alternatives(members)))
