"""What a code may never say against its phrase: another site, the opposite, or what was denied."""

from collections.abc import Collection
from functools import cache

from runner.codes.tables import alternatives, read_table
from runner.matching.diagnoses.reading import Diagnosis
from runner.matching.diagnoses.wording import (
    NEGATED,
    TABLES,
    is_condition,
    sites,
    stand_ins,
    terms,
    word_class,
)


def opposes(diagnosis: Diagnosis, asserted: frozenset[str]) -> bool:
    """Whether `asserted` has the opposite of a stated term, or a condition that the phrase denies."""
    added = asserted - diagnosis.stated
    if any(NEGATED + term in diagnosis.stated and is_condition(term) for term in added):
        return True
    return any(added & _opposites().get(term, frozenset()) for term in diagnosis.own - asserted)


def is_elsewhere(diagnosis: Diagnosis, known: frozenset[str]) -> bool:
    """Whether the phrase and a title each name sites, and none of one lies in or around one of the other."""
    stated, titled = diagnosis.named & sites(), known & sites()
    if not stated or not titled or _around(stated) & titled or _around(titled) & stated:
        return False
    # Skin, bone and vessels run through every region.
    tissue, region = word_class("tissue"), word_class("region")
    return not (titled <= tissue and _around(stated) & region) and not (
        stated <= tissue and _around(titled) & region
    )


def _around(places: Collection[str]) -> set[str]:
    return set(places).union(*map(stand_ins, places))


@cache
def _opposites() -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for (row,) in read_table(TABLES / "opposites.tsv"):
        group = frozenset(term for word in alternatives(row) for term in terms(word))
        for term in group:
            found[term] = found.get(term, frozenset()) | group - {term}
    return found
