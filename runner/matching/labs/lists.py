"""Read an item's clauses: several tests, the words that they share, asides, and the reason for the order."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from runner.matching.labs.catalogue import Catalogue, joined
from runner.matching.labs.terms import kind, lab_terms, role
from runner.matching.match import PANEL, Match
from runner.phrases.clauses import JOINS, Clause, read_clauses
from runner.phrases.normaliser import SEMICOLON

_LISTS = JOINS | {"with"}
_DETAILS = frozenset({"bracket", "remark", "example"})
"""Links to words that may name the tests. After any other link they only give a reason or a time."""
_LONGEST_NAME = 6


@dataclass(slots=True)
class _ListPart:
    link: str
    terms: list[str]
    asides: list[list[Clause]] = field(default_factory=list)


def read_order(catalogue: Catalogue, terms: list[str]) -> Match | None:
    clauses = read_clauses(terms, "labs")
    if not clauses or clauses[0].negated:
        return None
    return _list(catalogue, [clause for clause in clauses if not clause.negated], "")


def _parts(clauses: Sequence[Clause]) -> list[_ListPart]:
    """The members of a list. Brackets and reasons are asides of the member before them."""
    parts = [_ListPart("head", clauses[0].terms)]
    for at, clause in enumerate(clauses[1:], 1):
        asides = parts[-1].asides
        inside = clause.bracketed and not clauses[0].bracketed
        # A reason takes the rest, unless tests and reasons alternate: "CBC for anemia, BMP for AKI".
        reason = next((aside[0] for aside in asides if aside[0].link not in ("bracket", "means")), None)
        resumes = not reason or any(later.cue == reason.cue for later in clauses[at + 1 : at + 2])
        if not inside and (clause.cue == (SEMICOLON,) or (clause.link in _LISTS and resumes)):
            parts.append(_ListPart(clause.link, clause.terms))
        elif asides and clause.link in _LISTS:
            asides[-1].append(clause)
        else:
            asides.append([clause])
    return parts


def _list(catalogue: Catalogue, clauses: Sequence[Clause], specimen: str) -> Match | None:
    parts = _parts(clauses)
    if parts[-1].link == "comma" and not lab_terms(parts[-1].terms).analyte:  # "Sodium and creatinine, urine"
        specimen = lab_terms(parts[-1].terms).specimen or specimen
    parts = _merged(catalogue, parts, specimen)
    found: list[Match | None] = []
    before: list[str] = []
    for at, part in enumerate(parts):
        if part.link == "or" and any(found):  # Of alternatives, the first counts.
            continue
        before = _completed(catalogue, part.terms, before, parts[at + 1 :], specimen)
        found.append(_with_asides(catalogue, replace(part, terms=before), specimen))
        named = lab_terms(before)
        if named.specimen:
            passes_on = named.specimen in role("shared specimen") and named.analyte.isdisjoint(
                role("own specimen")
            )
            specimen = named.specimen if passes_on or named.specimen in role("tapped fluid") else ""
    return joined(found)


def _merged(catalogue: Catalogue, parts: list[_ListPart], specimen: str) -> list[_ListPart]:
    """The parts, with those that make up one name put together."""
    merged: list[_ListPart] = []
    for part in parts:
        merged.append(part)
        while len(merged) > 1 and _continues(catalogue, merged[-2], merged[-1], specimen):
            last, first = merged.pop(), merged.pop()
            merged.append(_ListPart(first.link, first.terms + last.terms, first.asides + last.asides))
    return merged


def _continues(catalogue: Catalogue, last: _ListPart, part: _ListPart, specimen: str) -> bool:
    """Whether a part belongs to the name before it: "Cholesterol, LDL", "kappa/lambda ratio"."""
    terms = part.terms
    if "~ratio" in terms and _codes(catalogue, last.terms + terms, specimen):
        return True
    if part.link != "comma" or (_qualifies(terms) and _shares_a_kind(terms, last.terms)):  # "IgG, IgA"
        return False
    first, second = _find(catalogue, last.terms, specimen), _find(catalogue, terms, specimen)
    whole = _codes(catalogue, last.terms + terms, specimen)
    if _qualifies(terms) or role("cell").keys() >= set(terms):
        # "SPEP, IgG" is two tests, but "Strongyloides antibody, IgG" is one.
        takes = role("takes a qualifier") if _qualifies(terms) else role("measured in cells")
        alone = second and _codes(catalogue, last.terms, specimen)
        return bool(whole) or not alone or not takes.keys().isdisjoint(last.terms)
    if last.link == "head" and role("heading").keys() >= set(last.terms):
        return bool(whole) or not _codes(catalogue, terms, specimen) or last.terms[0] in role("unrecorded")
    return bool(whole) and not (first and second)


def _completed(
    catalogue: Catalogue, terms: list[str], before: list[str], later: list[_ListPart], specimen: str
) -> list[str]:
    """A part's terms, with those that it leaves to its neighbours."""
    kinds = set(map(kind, terms))
    after = next((part.terms for part in later if "" in kinds or {*map(kind, part.terms)} - kinds), [])
    if "" in kinds:  # "Hepatitis B and C serologies"
        options = [terms, before[:-1] + terms, terms + after[1:], before + terms]
        return next((option for option in options if _find(catalogue, option, specimen)), terms)
    if "specimen" in kinds and _find(catalogue, terms, ""):  # "Urine culture"
        return terms
    for neighbour in (before, after):  # "CMV IgG and IgM", "total and direct bilirubin"
        if _shares_a_kind(terms, neighbour):
            return [term for term in neighbour if kind(term) not in kinds] + terms
    if _codes(catalogue, before + terms, specimen) or not _find(catalogue, terms, specimen):
        return before + terms  # "ANA with titer"
    return terms


def _with_asides(catalogue: Catalogue, part: _ListPart, specimen: str) -> Match | None:
    """Asides may qualify the name, "Phenytoin - free", or list its tests, "Tumor markers (CEA, AFP)"."""
    terms, details = part.terms, []
    for aside in part.asides:
        bare = not lab_terms(terms).analyte  # "Stool for occult blood"
        if not bare and aside[0].link not in (*_DETAILS, "means"):
            break
        if len(aside) == 1:
            whole = terms + aside[0].terms
            binds = _qualifies(aside[0].terms) and not _shares_a_kind(aside[0].terms, terms)
            if binds or _refines(catalogue, terms, whole, specimen):
                terms = whole
                continue
        elif all(_qualifies(clause.terms) for clause in aside):  # "Bilirubin (total and direct)"
            first = replace(aside[0], link="head", terms=terms + aside[0].terms)
            return _list(catalogue, [first, *aside[1:]], specimen)
        if aside[0].link in _DETAILS or bare:
            details.append(aside)
    own = _find(catalogue, terms, specimen)
    if not own and not role("no test").keys().isdisjoint(terms):
        return None
    own = own or _run_together(catalogue, terms, specimen)
    if own and own.method not in (PANEL, "list") and not role("heading").keys() >= set(terms):
        return own
    specimen = lab_terms(terms).specimen or specimen
    listed = (_list(catalogue, aside, specimen) for aside in details if own or not _qualifies(aside[0].terms))
    found = joined([own, *listed]) if own else next(filter(None, listed), None)
    if (
        not found
        and not details
        and set(map(kind, terms)) == {"specimen"}
        and specimen in role("tapped fluid")
    ):
        return _find(catalogue, [*terms, "panel"], specimen)  # "Paracentesis"
    return found


def _refines(catalogue: Catalogue, terms: list[str], whole: list[str], specimen: str) -> bool:
    """Whether a name with its aside is one name. A panel's aside only lists some of its tests."""
    own = _find(catalogue, terms, specimen)
    found = _find(catalogue, whole, specimen)
    if own and own.codes and found:
        return bool(found.codes or found.related) and (own.method != PANEL or found.method == PANEL)
    return bool(found)


def _qualifies(terms: list[str]) -> bool:
    """Whether there are only words that qualify a test's name: a specimen, a fraction, a method."""
    return all(map(kind, terms))


def _shares_a_kind(terms: list[str], others: list[str]) -> bool:
    return any({*map(kind, terms)}.intersection(map(kind, others)))


def _find(catalogue: Catalogue, terms: list[str], specimen: str) -> Match | None:
    """`specimen` is a neighbour's. It holds if the terms name none, and the test is done on it."""
    asked = lab_terms(terms)
    shared = catalogue.find(replace(asked, specimen=specimen)) if specimen and not asked.specimen else None
    return shared or catalogue.find(asked)


def _codes(catalogue: Catalogue, terms: list[str], specimen: str) -> tuple[str, ...]:
    """The codes of the test that the terms name, in the pool or beyond it."""
    found = _find(catalogue, terms, specimen)
    return found.codes or found.related if found else ()


def _run_together(catalogue: Catalogue, terms: list[str], specimen: str) -> Match | None:
    """Tests with nothing between them, "PT INR PTT", provided that every word belongs to one."""
    asked = lab_terms(terms)
    if "~ratio" in terms or not role("never run together").keys().isdisjoint(terms):
        return None
    words = [term for term in terms if term in asked.analyte]
    stated = [term for term in terms if term[0] in "@~"]
    found = []
    while words:
        pieces = (words[:size] for size in range(min(len(words), _LONGEST_NAME), 0, -1))
        piece = next((piece for piece in pieces if _codes(catalogue, stated + piece, specimen)), [])
        if _qualifies(piece) or piece[0].isdigit():
            return None
        found.append(_find(catalogue, stated + piece, specimen))
        words = words[len(piece) :]
    return joined(found)
