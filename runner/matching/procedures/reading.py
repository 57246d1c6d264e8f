"""Read one procedure from a run of terms: by its name, or as an operation on a body part."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from runner.matching.index import Name
from runner.matching.procedures.axes import SECTIONS_WITH_APPROACH, SIDES, Axes, site_of
from runner.matching.procedures.lexicon import Lexicon, cells
from runner.matching.procedures.wording import Terms, name_terms, take_apart, word_class

Words = frozenset[str]
NOTHING: Words = frozenset()
_HOLLOW = re.compile(r"0(D[^RUVW]|B[0-9B]|F[5-9B-F]|T[3-9BCD]|C[MRSTV]|U[9BCDGH]|W[PQR])|3E[FGHJK]")
"""The sites that an endoscope reaches."""
_VESSELS = ("03", "04", "05", "06", "B3", "B4", "B5")
_CAVITIES = ("0W9", "0WG", "0WJ")
_REGIONS = ("0W", "0X", "0Y")
_KINDRED = (("03", "04"), ("05", "06"), ("0N", "0P", "0Q"), ("0R", "0S"), ("0X", "0Y"))
"""Body systems that differ only in their half of the body."""


@dataclass(frozen=True)
class Coding:
    """One procedure's codes, with the terms that they account for."""

    codes: tuple[str, ...]
    method: str
    core: Words
    """The terms that name the procedure, or its operation."""
    place: Words
    """Those that name its body part."""
    explained: Words
    """Every term that the codes account for."""
    assumed: bool = False
    """No term names the body part, and a usual one stands in."""
    access: bool = False
    """Only a way in or a look, which is not coded once something is done through it."""


class Reader:
    def __init__(self, axes: Axes, lexicon: Lexicon) -> None:
        self._axes = axes
        self._lexicon = lexicon
        self._find = lexicon.find
        self.read = lru_cache(maxsize=1 << 12)(self._read)
        self.composed = lru_cache(maxsize=1 << 6)(self._composed)

    def _read(self, terms: Terms) -> Coding | None:
        named, composed = self._named(terms, "named"), self.composed(terms)
        if not named or not composed:
            return named or composed or self._named(terms, "bare") or self._table(terms)
        if named.access and not composed.access and composed.core - named.core:
            return composed
        # "Ultrasound of kidney transplant" looks at an old operation's result.
        looks = composed.codes[0][0] in "BC" or composed.core == {"biopsy"}
        if looks and "transplant" in named.core and not composed.core & named.core:
            return composed
        further = composed.explained.intersection(terms) - named.explained
        # "Catheter ablation of a kidney tumor" has the words of a name, and a site that the name cannot have.
        is_elsewhere = named.codes[0][0] == "0" and composed.core < named.core and composed.place & further
        is_fuller = named.core <= composed.explained and further
        return composed if (is_fuller or is_elsewhere) and not composed.assumed else named

    def _named(self, terms: Terms, table: str) -> Coding | None:
        if not (found := self._find(terms)[table]):
            return None
        slight = word_class("matter") | {"percutaneous", "guided"}
        name = max(found, key=lambda it: (not self._is_access(it), len(it.required - slight), len(it.text)))
        first, *others = name.code.split()
        first, place = self._moved(first, terms, name.required)
        coding = self._finish([first, *others], terms, name.required, place)
        # "PCI with stent" names one operation twice.
        again = (it.required for it in found if first[0] == "0" and it.code[:4] == first[:4])
        if coding is None:
            return None
        coding = replace(coding, explained=coding.explained.union(*again), access=self._is_access(name))
        if table == "named":
            return replace(coding, method="alias")
        # Any other word may be a site that the tables lack.
        alone = set(terms) <= coding.explained | word_class("incidental")
        return replace(coding, method="guess", assumed=True) if alone else None

    def _is_access(self, name: Name) -> bool:
        ways = self._find(tuple(sorted(name.required)))["approaches"]
        return _inspects(name.code) or any(way.required == name.required for way in ways)

    def _moved(self, model: str, terms: Terms, name: Words) -> tuple[str, Words]:
        """A named procedure's code at the body part that further terms give, and those terms."""
        compounds = filter(None, (take_apart(term, self._lexicon.suffixes) for term in sorted(name)))
        root = tuple(term for compound, _ in compounds for root in compound for term in root)
        systems: Terms = next((kin for kin in _KINDRED if model[:2] in kin), (model[:2],))
        if model[:2] in _VESSELS[:4] and model[2] in "7CL":
            systems = ("02", *_VESSELS[:4])
        for part in self._parts(terms + root):
            for site in [site_of(model)] if part.required <= name.union(root) else part.code.split():
                moved = site[:2] + model[2] + site[2] + model[4:]
                if site[:2] in systems and (self._axes.closest(moved, "", {}) or "-" * 7)[5] == model[5]:
                    return moved, part.required.intersection(terms)
        return model, NOTHING

    def _composed(self, terms: Terms) -> Coding | None:
        for core, operation, roots in self._operations(terms):
            others = tuple(term for term in terms if term not in core)
            partial = ("partial",) * (("partial",) in roots)
            roots = tuple(root for root in roots if root != partial)
            # Each root of an -ectomy is taken out. Otherwise later roots say where a bypass leads.
            each = operation.text == "-ectomy"
            leads_to = () if each else sum(roots[1:], ())
            models: list[str] = []
            place, assumed = NOTHING, False
            for root in (roots if each else roots[:1]) or ((),):
                for name, sites, usual in self._places(root + others if not models else root, root, core):
                    if model := self._model(operation, sites, whole=not usual):
                        models.append(model)
                        place, assumed = place | name.intersection(terms), usual
                        break
            if coding := self._finish(models, terms + leads_to + partial, core, place):
                return replace(coding, assumed=assumed, access=_inspects(coding.codes[0]))
        return None

    def _table(self, terms: Terms) -> Coding | None:
        """Three characters, where a part is too wide for an operation: an excision in the heart."""
        for (core, operation, roots), part in product(self._operations(terms)[:1], self._parts(terms)[:1]):
            for template in (
                () if roots or core <= word_class("matter") else cells(operation)[0].replace("T", "B").split()
            ):
                if (
                    re.match(template[:2], part.code)
                    and (table := part.code[:2] + template[2]) in self._axes.tables
                ):
                    explained = core | part.required | SIDES | word_class("matter")
                    return Coding((table,), "rule", core, part.required, explained)
        return None

    def _operations(self, terms: Terms) -> list[tuple[Words, Name, tuple[Terms, ...]]]:
        """The verbs and suffixes, the longest first and ways in last, each with the roots before it."""
        found: list[tuple[Words, Name, tuple[Terms, ...]]]
        found = [(verb.required, verb, ()) for verb in self._find(terms)["operations"]]
        for term in terms:
            if compound := take_apart(term, self._lexicon.suffixes):
                [suffix] = self._find((f"~{compound[1]}",))["operations"]
                found.append((frozenset({term}), suffix, compound[0]))
        ways = {way.required for way in self._find(terms)["approaches"]}
        return sorted(found, key=lambda it: (it[0] in ways, -len(it[0]), -it[1].prior))

    def _parts(self, terms: Terms) -> list[Name]:
        """The most exact first, and organs before regions. What follows "to" is where a bypass leads."""
        before = terms[: terms.index("to")] if "to" in terms else terms
        found = self._find(before)["parts"] or self._find(terms)["parts"]
        return sorted(
            found,
            key=lambda it: (-len(it.required), it.code[:2] in _REGIONS, max(map(terms.index, it.required))),
        )

    def _places(self, terms: Terms, root: Terms, core: Words) -> Iterator[tuple[Words, list[str], bool]]:
        """Terms, sites and whether they are assumed: of parts, an instrument's organ, then a tissue."""
        found = self._find((*terms, *sorted(core)))
        others = {operation.required for operation in found["operations"] if not operation.required <= core}
        tissues = [tissue for tissue in found["tissues"] if tissue.required not in others]
        parts = self._parts(terms)
        for part in sorted(parts, key=lambda part: part.required.isdisjoint(root)):
            sites, place = part.code.split(), part.required
            if tissue := next((it for it in tissues if it.required.isdisjoint(part.required)), None):
                systems, _, binds = cells(tissue)
                own = [site for site in sites if site[:2] in systems.split()]
                yield place | tissue.required, own, False
                if binds:
                    continue
            # An organ lists its vessels too, and a cavity its nodes and skin, for phrases that ask for them.
            unasked: Terms = () if sites[0][:2] in ("02", *_VESSELS) else _VESSELS
            unasked += ("07", "0H", "0J") if sites[0] in _CAVITIES else ()
            yield place, [site for site in sites if site[:2] not in unasked], False
        for way in found["approaches"]:
            if (organ := cells(way)[1]) and way.required != core and not parts:
                yield way.required, [it for it in self._axes.widened(organ.split()) if it[0] == "0"], False
        for tissue in tissues:
            if not parts or cells(tissue)[2]:
                yield tissue.required, cells(tissue)[1].split(), True

    def _model(self, operation: Name, sites: list[str], *, whole: bool) -> str | None:
        """The usual code for an operation at the first site where the edition has it."""
        templates, hollow, preferred = cells(operation)
        for site in sorted(sites, key=lambda site: site[:2] not in preferred.split()):
            for template in templates.split():
                # Nobody takes out the whole of an unnamed bone, joint or tendon.
                root = "B" if template[:3] == "0.T" and not whole and site[1] in "KLMQS" else template[2]
                if re.match(template[:2], site) and (row := site[:2] + root + site[2]) in self._axes.rows:
                    return row + (hollow if hollow and _HOLLOW.match(site) else template[4]) + template[5:]
        return None

    def _finish(self, models: list[str], terms: Terms, core: Words, place: Words) -> Coding | None:
        """The codes with the root operation, approach, device, qualifier and side that other terms give."""
        rest = tuple(term for term in terms if term not in core)
        found, said = self._find(rest), frozenset(rest)
        # The side at which a bypass ends is its qualifier's.
        end = frozenset(rest[rest.index("to") :] if "to" in rest and models and models[0][2] == "1" else ())
        sides = SIDES.intersection(rest[: rest.index("to")] if end else rest)
        wanted = {term: 0.9 for hint in found["hints"] for term in name_terms(hint.code)}
        wanted |= dict.fromkeys((said - sides - place | end) - word_class("filler"), 1.0)
        explained = core | place | (said & (SIDES | word_class("matter")))
        codes: list[str] = []
        for model in models:
            model, change = self._changed(model, found["changes"])
            ways = found["approaches"] if model[0] in SECTIONS_WITH_APPROACH else []
            usual = self._axes.closest(model, "", {}) if wanted else None
            # The name outweighs the other terms: a dual-chamber defibrillator is not a pacemaker.
            own = dict.fromkeys(core & self._axes.terms(usual), 3.0) if usual else {}
            if code := self._axes.closest(model, "".join(cells(way)[0] for way in ways), wanted | own):
                title = self._axes.terms(code)
                explained = explained.union(
                    change,
                    said & title,
                    *(way.required for way in ways if code[4] in cells(way)[0]),
                    *(hint.required for hint in found["hints"] if name_terms(hint.code) <= title),
                )
                side = min(sides) if len(sides) == 1 else "bilateral"
                # A device, or the end of a bypass, that neither the operation nor the phrase gives.
                forced = code[5] not in (model[5], "Z") or (
                    code[2] in "1X" and code[6] not in (model[6], "Z")
                )
                size = 4 if code[0] == "0" and forced and not self._axes.added(code) & {*wanted, *core} else 7
                codes += (it[:size] for it in (self._axes.on_side(code, side) if sides else [code]))
            if change and model[2] in "2PW":
                break
        return Coding(tuple(codes), "rule", core, place, explained) if codes else None

    def _changed(self, model: str, changes: list[Name]) -> tuple[str, Words]:
        """`model` under the root operation that a term such as "partial" or "removal" asks for."""
        for change in changes:
            before, after = cells(change)
            for site in self._axes.widened([site_of(model)]) if re.match(before, model) else ():
                at = site[:2] + model[2] + site[2] + model[4:]
                new = "".join(old if given == "." else given for old, given in zip(at, after, strict=True))
                if site[0] == model[0] and new[:4] in self._axes.rows:
                    return new, change.required
        return model, NOTHING


def _inspects(code: str) -> bool:
    return code[0] == "0" and code[2] == "J"
