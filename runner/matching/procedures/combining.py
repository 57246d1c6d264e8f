"""Combine an item's clauses into procedures: each refines the one before, names another, or adds nothing."""

from dataclasses import dataclass

from runner.matching.advice import not_clinical
from runner.matching.procedures.axes import SIDES
from runner.matching.procedures.lexicon import Lexicon
from runner.matching.procedures.reading import NOTHING, Coding, Reader, Words
from runner.matching.procedures.wording import Terms, word_class
from runner.phrases.clauses import JOINS, Clause


@dataclass(frozen=True)
class Procedure:
    terms: Terms
    coding: Coding | None

    @property
    def explained(self) -> Words:
        return self.coding.explained if self.coding else NOTHING

    def unexplained(self, terms: Terms) -> set[str]:
        """Those of `terms` that say something which the coding does not."""
        return {
            term for term in set(terms) - self.explained - word_class("incidental") if not not_clinical(term)
        }

    def explains(self, terms: Terms) -> bool:
        return not self.explained.isdisjoint(terms) and not self.unexplained(terms)


class Combiner:
    def __init__(self, reader: Reader, lexicon: Lexicon) -> None:
        self._reader = reader
        self._find = lexicon.find

    def procedures(self, clauses: list[Clause]) -> list[Procedure]:
        """Those that the clauses order. If the first is only spoken of, there are none."""
        found, listing = [Procedure((), None)], True
        for at, clause in enumerate(clauses):
            terms, last, link = content(clause), found[-1], clause.link
            if not last.terms:
                found[-1] = self._read(terms)
            elif link == "condition" and not clause.bracketed:
                break
            elif clause.negated or link in ("time", "condition") or not terms:
                listing &= link != "time"
            elif SIDES.issuperset(terms) and at == len(clauses) - 1 and len(found) > 1:
                found = [self._qualified(it, clause) if SIDES.isdisjoint(it.terms) else it for it in found]
            elif listing and link in (*JOINS, "with") and not clause.bracketed:
                # A comma lists sites only on the way to an "and". Otherwise it narrows: "cornea, left eye".
                link = "and" if link == "comma" and any(it.link == "and" for it in clauses[at:]) else link
                found[-1], following = self._listed(last, terms, link)
                if following and link != "or":
                    found.append(following)
                elif link == "comma" and found[-1] == last:
                    found[-1] = self._qualified(last, clause)
            else:
                found[-1] = self._qualified(last, clause)
                listing &= clause.bracketed or link == "means" or not last.coding
        return [] if self._is_undone(found[0]) else [it for it in found if not self._is_undone(it)]

    def _listed(self, last: Procedure, terms: Terms, link: str) -> tuple[Procedure, Procedure | None]:
        """`last` as a list's next clause leaves it, and that clause's own procedure if it has one."""
        joined, own, before = self._read(last.terms + terms), self._read(terms), last.coding
        if self._is_undone(own) and self._is_undone(joined):
            return last, None
        if link == "or" and before and joined.coding and joined.coding.core > before.core:
            return joined, None
        if (
            own.coding
            and not own.coding.assumed
            and (not before or before.assumed or before.place == {"endoscopy"})
        ):
            # They share a site ("thrombectomy and stenting of the iliac vein") or an operation.
            is_site = not before and link != "with" and not self._find(last.terms)["operations"]
            lent = _operation(own.coding) if is_site else own.coding.place | SIDES
            placed = self._read(last.terms + _among(terms, lent))
            if placed.coding and not _absorbs(joined, placed, own):
                return placed, self._borrowing(placed.terms, placed.coding, own, link)
        # "Transfusion and platelet transfusion" says its operation twice, and so is two procedures.
        is_other = before and (link == "or" or (link == "and" and before.core <= set(terms)))
        if not before or (_absorbs(joined, last, own) and (before.assumed or not is_other)):
            return (joined if joined.coding or not own.coding else own), None
        if _is_integral(own.coding, before) or not (
            following := self._borrowing(last.terms, before, own, link)
        ):
            return last, None
        return self._read(last.terms + _among(terms, word_class("shared"))), following

    def _borrowing(self, terms: Terms, before: Coding, own: Procedure, link: str) -> Procedure | None:
        """A list's next procedure, with what it leaves to the `terms` before it.

        That is a side, an endoscope, and an operation ("CT of head and neck") or a site ("and fusion").
        """
        placed = own.coding if own.coding and not own.coding.assumed else None
        parts = before.place | self._terms_of("parts", terms)
        carried = NOTHING if SIDES.intersection(own.terms) else SIDES
        if before.codes[0][4:5] in ("4", "8") and not (placed and placed.codes[0][4:5] != "0"):
            carried |= self._terms_of("approaches", terms)
        borrowed = [NOTHING] if own.coding else []
        if not placed and not before.access:
            if link == "with" or self._find(own.terms)["operations"]:
                borrowed.insert(0, parts)
            elif link != "comma" or before.core & word_class("repeated"):
                borrowed.insert(0, _operation(before) | (before.explained - before.core - parts - SIDES))
        for words in borrowed:
            following = self._read(own.terms + _among(terms, words | carried))
            if following.coding and (following.coding.core - words or following.explains(own.terms)):
                return following
        return None

    def _qualified(self, last: Procedure, clause: Clause) -> Procedure:
        """What a bracket, a means, a reason or a remark adds to a procedure."""
        terms, before = content(clause), last.coding
        joined = self._read(last.terms + _among(clause.cue, word_class("treatment")) + terms)
        if (
            joined.coding
            and not self._is_undone(joined)
            and self._refines(joined.coding, joined, last, clause)
        ):
            return joined
        lent = NOTHING if SIDES.intersection(last.terms) else SIDES
        if not before or before.assumed:
            lent |= self._terms_of("parts", terms)
        elif all(
            it[:2] != before.codes[0][:2] for part in self._find(terms)["parts"] for it in part.code.split()
        ):
            lent = NOTHING
        if clause.link not in ("purpose", "cause", "remark") and not (before and before.access):
            lent |= self._terms_of("approaches", terms)
        placed = self._read(last.terms + _among(terms, lent))
        if not before or not placed.coding:
            return placed if placed.coding else last
        kept = before.core & placed.coding.core
        return placed if kept == before.core or (kept and before.assumed) else last

    def _refines(self, after: Coding, joined: Procedure, last: Procedure, clause: Clause) -> bool:
        """Whether `after`, the coding of `last` with a clause, is that decision made more exact."""
        terms, before, is_reason = content(clause), last.coding, clause.link in ("purpose", "cause")
        if not before:
            return not is_reason or not after.core.isdisjoint(last.terms)
        is_whole = joined.explains(terms) and _absorbs(joined, last, None)
        if before.access and not after.access:
            # "EGD for banding" is the banding. "ERCP for a stone" only gives a reason.
            is_treatment = self._find(terms)["operations"] or after.core & word_class("treatment")
            return is_whole and bool(is_treatment or self._reader.read(terms))
        if after.core > before.core and after.method == "alias" and clause.link != "means":
            return True
        return (
            is_whole
            and (after.core > before.core or not is_reason)
            and after.codes[0][0] == before.codes[0][0]
        )

    def _is_undone(self, procedure: Procedure) -> bool:
        """Whether its terms speak of a procedure without ordering it, or of another than was read."""
        # In "removal of a nasal splint", an unknown word is what is removed, and the nose stays.
        if (
            procedure.coding
            and procedure.coding.core == {"removal"}
            and procedure.unexplained(procedure.terms)
        ):
            return True
        return bool(self._terms_of("undone", procedure.terms) - procedure.explained)

    def _read(self, terms: Terms) -> Procedure:
        return Procedure(terms, self._reader.read(terms))

    def _terms_of(self, table: str, terms: Terms) -> Words:
        return NOTHING.union(*(name.required for name in self._find(terms)[table]))


def content(clause: Clause) -> Terms:
    return tuple(term for term in clause.terms if term == "to" or term not in word_class("filler"))


def _among(terms: Terms, words: Words) -> Terms:
    return tuple(term for term in terms if term in words)


def _operation(coding: Coding) -> Words:
    return coding.core & word_class("repeated") or coding.core


def _is_integral(step: Coding | None, before: Coding) -> bool:
    """Whether `step` is part of the operation before it: an anastomosis, or a closure with no site."""
    if not step or before.access or before.codes[0][0] != "0":
        return False
    return step.core <= word_class("integral") and (step.assumed or step.codes[0][2] == "1")


def _absorbs(joined: Procedure, first: Procedure, second: Procedure | None) -> bool:
    """Whether one coding of two clauses says all that their own codings do."""
    whole, one, other = joined.coding, first.coding, second.coding if second else None
    if not whole or not one or not (one.core | one.place) - {"exploration"} <= whole.explained:
        return False
    if other and one.access and other.access:
        return one.codes == other.codes
    if (one.access and not whole.access) or not second:
        return True
    return other.core | other.place <= whole.explained if other else joined.explains(second.terms)
