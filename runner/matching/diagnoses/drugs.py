"""Codes that go by a drug's class: adverse effect, poisoning, underdosing, long-term use and allergy."""

from dataclasses import dataclass, replace
from functools import cache

from runner.codes.atc import common_drugs
from runner.codes.tables import alternatives, read_table
from runner.matching.diagnoses.reading import HISTORY, Diagnosis, subject
from runner.matching.diagnoses.wording import TABLES, is_condition, sites, terms, word_class

_DRUG_SHARE = 0.7
_SIXTH_CHARACTERS = {"underdosing": "6", "adverse": "5", "selfharm": "2", "poisoning": "1"}


@dataclass(frozen=True, slots=True)
class DrugClass:
    effect: str
    """How its codes in T36-T50 begin."""
    use: str
    allergy: str


def drug_code(diagnosis: Diagnosis, *, taken: bool) -> str | None:
    """The code, less any seventh character, of a phrase that is only a drug and what came of it.

    `taken` means that the phrase began with "on".
    """
    kinds = [kind for kind in (*_SIXTH_CHARACTERS, "allergy", "use") if diagnosis.named & word_class(kind)]
    if not (kinds or taken) or diagnosis.named & word_class("ailment") or HISTORY in diagnosis.named:
        return None
    cues = word_class(*_SIXTH_CHARACTERS, "allergy", "use", "drug")
    said = [term.text for term in diagnosis.head if term.text not in cues]
    said = said if any(map(is_condition, said)) else [t.text for t in diagnosis.terms if t.text not in cues]
    runs = (tuple(said[at : at + size]) for size in (3, 2, 1) for at in range(len(said)))
    run = next((run for run in runs if run in _classes()), None)
    if run and kinds == ["use"] and run[0] in word_class("analyte"):
        return None
    if run is None or any(
        is_condition(term) and (term,) not in _classes() for term in diagnosis.named - cues - {*run}
    ):
        return None
    found, kind = _classes()[run], next(iter(kinds), "use")
    if kind == "poisoning" and diagnosis.stated & word_class("selfharm"):
        kind = "selfharm"
    if kind in _SIXTH_CHARACTERS:
        # The classes for an unspecified drug of a group, such as T36.9, take intent as their fifth character.
        return found.effect + _SIXTH_CHARACTERS[kind]
    return found.allergy if kind == "allergy" else found.use


def with_drugs(diagnosis: Diagnosis) -> Diagnosis:
    """`diagnosis`, with "drug" as a stand-in for each drug's name: "baclofen-induced encephalopathy"."""
    drugs = {term for term in diagnosis.named | diagnosis.causes if (term,) in _classes()} - word_class(
        "analyte"
    )
    if not drugs or not subject(diagnosis.stated - drugs):
        return diagnosis
    head, comments = (
        tuple(
            replace(term, stand_ins={"drug": _DRUG_SHARE, **term.stand_ins}) if term.text in drugs else term
            for term in own
        )
        for own in (diagnosis.head, diagnosis.comments)
    )
    return replace(diagnosis, head=head, comments=comments)


@cache
def drug_words() -> frozenset[str]:
    return frozenset(term for run in _classes() for term in run)


@cache
def _classes() -> dict[tuple[str, ...], DrugClass]:
    """By the terms of a drug's or a class's name."""
    by_atc: dict[str, DrugClass] = {}
    named: dict[str, DrugClass] = {}
    for effect, use, allergy, prefixes, names in read_table(TABLES / "drugs.tsv", columns=5):
        found = DrugClass(effect, use, allergy)
        by_atc.update(dict.fromkeys(alternatives(prefixes), found))
        named.update(dict.fromkeys(alternatives(names), found))
    drugs = {
        name: next(
            by_atc[prefix] for end in (5, 4, 3, 1, 0) if (prefix := drug.classes[0][:end] or "*") in by_atc
        )
        for drug in common_drugs()
        for name in (drug.generic, *drug.names)
        if len(name) > 4 and drug.classes
    }
    runs = {tuple(terms(name)): found for name, found in (drugs | named).items()}
    return {run: found for run, found in runs.items() if run and not sites().issuperset(run)}
