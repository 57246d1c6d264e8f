"""Every name that we can read for a pool's tests, for the tests known beyond it, and for panels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from runner.codes.loinc import CommonTest, common_tests, other_codes
from runner.codes.pool import Pool
from runner.codes.tables import alternatives, read_table
from runner.matching.labs.terms import TABLES, LabTerms, kind, read, role

_LONG_NAME = re.compile(
    r"(?P<component>.+?)(?: \[(?P<property>[^\]]*)\](?P<more>.*?))?"
    r"(?: (?:in|of|for|-) (?!HDL|LDL|VLDL)(?P<system>(?:\d+ hour )?[A-Z].*?))?"
    r"(?: (?:by|for) (?P<method>.+?))?(?: ?--(?P<timing>.+))?"
)
_SHARE = re.compile(r"/(?:100 .*|(?!Cholesterol)[^/]*\.total)$")
_BRACKETS = re.compile(r"\(.*?\)")
_ASIDE = re.compile(r"\s\(([^)]*)\)")


@dataclass(frozen=True, slots=True)
class LabName:
    """One name of a test, or of a panel."""

    name: LabTerms
    code: str = ""
    routine: int | None = None
    """The test's place in the table of common tests."""
    reported: bool = False
    """Whether the pool is one hospital's list of tests, where ours can be trusted to name the usual form."""
    members: tuple[str, ...] = ()
    implied: frozenset[str] = frozenset()
    """Terms that go without saying: "hepatitis C" is the antibody test."""


def panel_entries() -> Iterator[LabName]:
    for specimens, names, members in read_table(TABLES / "panels.tsv"):
        for specimen in alternatives(specimens):
            place = -2 if specimen == "unstated" else -1  # Before the panel for blood, and before any test.
            for name in alternatives(names):
                yield LabName(
                    replace(read(name), specimen=specimen), "", place, False, (*alternatives(members),)
                )


def known_entries() -> Iterator[LabName]:
    for place, test in enumerate(common_tests()):
        name = _common_name(test)
        for each in (name, *(replace(read(label), specimen=name.specimen) for label in test.names)):
            yield LabName(each, test.code, place)
    for code, other in other_codes().items():
        if not other.is_panel:
            name = read(other.name)
            yield LabName(replace(name, specimen=name.specimen or "blood"), code)


def pool_entries(pool: Pool) -> Iterator[LabName]:
    common = {test.code: (place, test) for place, test in enumerate(common_tests())}
    further = {code: alternatives(listed) for code, listed in read_table(TABLES / "names.tsv")}
    for code, title in pool.titles.items():
        place, test = common.get(code, (None, None))
        names = [_common_name(test)] if test else []
        if not test or title != test.title:
            names += _long_name(title)
        facets = frozenset[str]().union(*(name.facets for name in names))
        first = names[0] if names else LabTerms(frozenset(), "any", facets)
        ours = [*(test.names if test else ()), *further.get(code, ())]
        implied = dict.fromkeys(names, frozenset[str]())
        for text in dict.fromkeys([*ours, *pool.names.get(code, ())]):
            label = _label(text, first)
            # A label that leaves out what matters, "Beta" for beta globulin, is no name.
            lacking = first.analyte.difference(label.analyte, role("omissible"))
            if test or not (label.analyte < first.analyte and lacking):
                implied[label] = implied.get(label, frozenset())
                implied[label] |= label.analyte - read(text).analyte if text in ours else frozenset()
        settled = set(map(kind, facets))  # A label's "screen" does not make a quantity a yes or no.
        for name, unsaid in implied.items():
            if name.analyte:
                own = facets.union(facet for facet in name.facets if kind(facet) not in settled)
                yield LabName(replace(name, facets=own), code, place, bool(pool.paths), implied=unsaid)


def _label(text: str, title: LabTerms) -> LabTerms:
    """Brackets give a fluid, or repeat the name, or name a neighbour: "INR(PT)"."""
    bare = read(_BRACKETS.sub(" ", text).strip())
    # A label's fluid may be the bench's and not the test's: "Creatinine, Serum (Urine)".
    is_vague = title.specimen in ("any", "fluid")
    label = read(text) if is_vague or not bare.analyte else bare
    analyte, specimen = bare.analyte or label.analyte, label.specimen if is_vague else ""
    inherited = title.analyte.intersection(role("inherited")) if analyte else frozenset()
    return LabTerms(analyte | inherited, specimen or title.specimen, label.facets)


def _common_name(test: CommonTest) -> LabTerms:
    return read(f"{test.analyte} ({test.detail}) ({test.specimen})")


def _long_name(title: str) -> list[LabTerms]:
    """LOINC's "Component [Property] in System by Method --timing", with and without its asides."""
    parts = _LONG_NAME.fullmatch(title.removeprefix("Deprecated "))
    if not parts or parts["property"] == "Susceptibility":
        return []
    system, method, timing = (read(parts[part] or "") for part in ("system", "method", "timing"))
    component, facets = _component(parts["component"], parts["property"] or "")
    component += parts["more"] or ""
    facets |= system.facets | (method.facets - {"~count"}) | timing.facets
    if title.startswith("Deprecated "):
        facets.add("~deprecated")
    if system.analyte or (parts["method"] and not method.facets):
        facets.add("~special")
    added = method.analyte.intersection(role("naming method")) | timing.analyte
    if " post " in (parts["timing"] or ""):  # An order says "2 hour post" of "2 hours post 75 g glucose PO".
        added = added - timing.analyte | {"post", *re.findall(r"^[\d.]+", parts["timing"])}
    wordings = [_ASIDE.sub("", component), component]
    wordings += [
        aside
        for aside in _ASIDE.findall(component)
        if component.endswith(f"({aside})") and not all(map(kind, read(aside).analyte))
    ]
    if system.analyte == {"rbc"}:  # "RBC folate"
        wordings.append(f"RBC {wordings[0]}")
    names = [read(wording) for wording in dict.fromkeys(wordings)]
    specimen = system.specimen or ("other" if system.analyte - {"rbc"} else names[0].specimen or "blood")
    specimen = "any" if parts["system"] == "Specimen" else specimen
    return [LabTerms(name.analyte | added, specimen, name.facets | facets) for name in names if name.analyte]


def _component(component: str, measure: str) -> tuple[str, set[str]]:
    """A component without the denominator that only makes it a percentage, and its property's facets."""
    facets = {marked.partition("=")[2] for marked in role("property") if marked.partition("=")[0] in measure}
    if _SHARE.search(component):
        return _SHARE.sub("", component), facets | {"~percent"}
    if "actual/normal" in component:
        facets |= {"~percent"} if " Ag" in component else {"~percent", "~activity"}
        return component.replace("actual/normal", ""), facets
    if "/" in component and "ratio" in measure.lower():
        facets.add("~ratio")
    return f"{component} partial pressure" if measure == "Partial pressure" else component, facets
