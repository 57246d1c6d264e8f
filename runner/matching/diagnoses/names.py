"""Every name of every code, with what it asserts and what it merely allows."""

import re
from collections.abc import Iterator
from functools import cache

from runner.codes import Pool
from runner.codes.tables import alternatives, read_table
from runner.matching.diagnoses.wording import (
    LESION,
    NEGATED,
    TABLES,
    clause_terms,
    normaliser,
    sites,
    stems,
    terms,
    word_class,
    word_parts,
)
from runner.matching.index import Name
from runner.phrases.clauses import read_clauses

CHAPTERS = {"O": "obstetric", "P": "perinatal", "Q": "congenital", **dict.fromkeys("VWXY", "external")}
"""These repeat everyday names for special patients, so each needs a word of its class in the phrase."""

_PRIORS = {"alias": 0.03, "rule": 0.02, "title": 0.01, "inclusion": 0.0}
_CHOICE_COST = 0.002
_LAST_RESORTS = {"D49": 0.05, "T14": 0.05}
"""A tumour of unspecified behaviour, and an injury of unspecified region."""

# The tabular list's own conventions.
_BRACKETED = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_UNDECIDED = re.compile(r"(unspecified (whether|as to)|not specified as).*")
_UNASSERTED = re.compile(
    r"\bunspecified (?:parts?|sites?|organisms?|type|side|severity|stage|trimester|degree|region|level|"
    r"cause|behavior|morphology|duration|location|portion|quadrant|nature|origin|laterality)\b"
    r"|\b(?:site|part|organism|type|stage|level|cause|episode|severity|region) (?:un|not )specified"
    r"|^ unspecified (?:eye|ear)$|\buncomplicated\b|^ or unspecified\b.*|\bstage 1 through stage 4\b"
    r"|\b(?:chronic |complete )?or unspecified\b(?:(?! with ).)*"
    r"|\bof native coronary artery\b(?= w)|\boriginating in the perinatal period\b"
)
_MAYBE_UNASSERTED = re.compile("specified|uncomplicated|through stage|native coronary|originating")
"""Each alternative of `_UNASSERTED` needs one of these."""
_SITE_LIST = re.compile(r"(.*\b(?:neoplasm|in situ|disorders?|diseases?)\b.* of) (.* and .*)")
_SECOND_NAME = re.compile(r"(?:(?! (?:of|to|with|by) )[^\[,])+ \[([^\]]{7,})\]")
_EITHER = re.compile(r"\b([a-z]+) (?:and/)?or ([a-z]+)\b")
_BOTH = re.compile(r"\b([a-z]+) and ([a-z]+)\b")
_SIDED = re.compile(r"\b(?:left|right|bilateral)\b")
_DENIAL = re.compile(r"\b(?:without|not?)\b")


def all_names(pool: Pool) -> Iterator[Name]:
    """Sides and seventh characters are left out, as they are chosen last."""
    for code, text, source in table_names():
        if code in pool.titles:
            yield from read_name(code, text, source)
            yield from _by_parts(code, text, source)
    for code, title in pool.titles.items():
        if len(code) < 6 or (len(code) < 8 and not _SIDED.search(title)):
            yield from read_name(code, title, "title")
            yield from _by_parts(code, title, "title")
            for text in pool.names.get(code, ()):
                if "should be coded" not in text:  # An instruction to coders, and no name.
                    yield from read_name(code, text, "inclusion")


def table_names() -> Iterator[tuple[str, str, str]]:
    """(code, name, source) from the lists of names, and from the grids of kind by site."""
    for table in sorted(TABLES.glob("names-*.tsv")):
        for code, row in read_table(table):
            yield from ((code, text, "alias") for text in alternatives(row))
    for table in sorted(TABLES.glob("by-site-*.tsv")):
        (_, *kinds), *rows = read_table(table)
        for places, *codes in rows:
            for kind, code in zip(kinds, codes, strict=True):
                for place in alternatives(places) if code != "-" else ():
                    yield from ((code, f"{place} {wording}", "rule") for wording in alternatives(kind))


def read_name(code: str, text: str, source: str) -> list[Name]:
    """A name's readings: one, or several where it offers a choice such as "bronchus or lung"."""
    lower, ours = text.lower(), source in ("alias", "rule")
    marks = {LESION} if LESION in lower else set()
    if not ours and (chapter := CHAPTERS.get(code[0])):
        marks.add(f"@{chapter}")
    plain = _BRACKETED.sub(" ", lower.replace(LESION, ""))
    known = {term for part in plain.split(",") for term in _read_part(part, ours)[1]}
    for found in _BRACKETED.finditer(lower):
        known.update(_read_part(found[1] or found[2] or "", ours)[1])
    # The coding guidelines make type 2 the default kind of diabetes.
    assumed = {"type2"} if code.startswith("E11") else set()
    prior = _PRIORS[source] + 0.005 * ("unspecified" in lower) - _LAST_RESORTS.get(code[:3], 0)
    second = _SECOND_NAME.fullmatch(lower) if "[" in lower else None
    names = []
    for wording in [plain] if ours else [*_choices(plain), *(second.groups() if second else ())]:
        required = {term for part in wording.split(",") for term in _read_part(part, ours)[0]}
        if required := required if ours else required - assumed:
            names.append(
                Name(code, text, frozenset(required | marks), frozenset(known | assumed), source, prior)
            )
            prior -= _CHOICE_COST
    return names


def _by_parts(code: str, text: str, source: str) -> list[Name]:
    """A one-word name by its parts: "glossitis" is inflammation of the tongue."""
    word = text.lower().removesuffix(", unspecified")
    parts = terms(" ".join(word_parts(word))) if word.isalpha() else []
    if len(parts) < 2 or word.endswith(("oma", "pathy")):
        return []
    return [Name(code, text, frozenset(parts), source="rule", prior=_PRIORS[source] - _PRIORS["alias"])]


def _choices(plain: str) -> list[str]:
    if " and " in plain and (found := _SITE_LIST.fullmatch(plain)):  # Here "and" means "or".
        places, *rest = re.split(r", (?=left|right|unspecified|female|male|not )| (?=in dis|with)", found[2])
        side = " ".join([*_SIDED.findall(places), *rest])
        named = [
            part for part in re.split(r",| and | or ", places) if set(terms(part)) - word_class("generic")
        ]
        return [f"{found[1]} {place} {side}" for place in named] or [plain]
    pair = _BOTH.search(plain) if " and " in plain and "both" not in plain else None
    if pair and (pair[0] == plain.partition(",")[0].strip() or sites().issuperset(terms(pair[0]))):
        return [plain, plain.replace(pair[0], pair[1]), plain.replace(pair[0], pair[2])]
    if "or " in plain:
        asserted = ",".join(_asserted(_UNDECIDED.sub("", part)) for part in plain.split(","))
        if _EITHER.search(asserted):
            return [_EITHER.sub(r"\1", asserted), _EITHER.sub(r"\2", asserted)]
    return [plain]


@cache
def _read_part(part: str, ours: bool) -> tuple[list[str], list[str]]:
    """The terms that the words between two commas assert, and all of their terms."""
    # What is "unspecified whether acute or chronic" does not explain the word "acute".
    part = _UNDECIDED.sub("", part) if "specified" in part else part
    everything = _terms(part, ours)
    if ours:  # Our names say "without" only where that decides the code.
        return everything, everything
    asserted = everything if (shorter := _asserted(part)) == part else _terms(shorter, ours)
    return [term for term in asserted if term[0] != NEGATED], everything


def _asserted(part: str) -> str:
    return _UNASSERTED.sub(" ", part) if _MAYBE_UNASSERTED.search(part) else part


def _terms(text: str, abbreviated: bool) -> list[str]:
    words = normaliser(abbreviated=abbreviated).terms(text)
    if not (("no" in text or "without" in text) and _DENIAL.search(text)):
        return stems(words)
    return [term for clause in read_clauses(words, "diagnoses") for term in clause_terms(clause)]
