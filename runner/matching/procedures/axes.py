"""One edition of ICD-10-PCS, by its axes. A site is a code's section, body system and body part."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from math import fsum

from runner.codes.tables import read_table
from runner.matching.procedures.wording import TABLES, name_terms

SIDES = frozenset({"right", "left", "bilateral"})
SECTIONS_WITH_APPROACH = "0134"
USUAL_APPROACHES = "03X7485F"
_APPROACH_ENDINGS = (
    "open approach",
    "percutaneous approach",
    "percutaneous endoscopic approach",
    "external approach",
    "via natural or artificial opening",
    "via natural or artificial opening endoscopic",
)
_PIECES = re.compile(r", | (?=(?:of|with|using|into|in|from|to) [A-Z])")
_CHARACTERS = "0123456789ABCDEFGHJKLMNPQRSTUVWXYZ"
_SAY_NOTHING = frozenset({"device", "substitute", "tissue", "other"})
_UNASKED_COST = 0.6
"""Of each title word that a phrase does not ask for, against 1 for each that it does."""
_PART = re.compile(
    r"(?:(?:Drainage|Excision|Inspection|Fusion|Radiography|Fluoroscopy|Ultrasonography|Radiation|Imaging"
    r"|Scan\)|MRI\)) of|^Repair|^Detachment at) (.*?)(?:, [^,]*Approach|, Via|, Densit| with | using |$)"
)


def site_of(code: str) -> str:
    return code[:2] + code[3]


class Axes:
    def __init__(self, titles: Mapping[str, str]) -> None:
        self.titles = titles
        self.rows: dict[str, list[str]] = {}
        """The codes that share their first four characters."""
        for code in (codes := sorted(titles)):
            if len(code) == 7:
                self.rows.setdefault(code[:4], []).append(code)
        self.tables = {row[:3] for row in self.rows}
        self._by_title = {titles[code].lower(): code for code in reversed(codes)}
        # Titles repeat their pieces, so each is normalised once.
        self.terms = cache(lambda code: frozenset[str]().union(*map(name_terms, _PIECES.split(titles[code]))))
        self._wider = {
            system + part: wider.split()
            for system, parts, wider in read_table(TABLES / "wider.tsv")
            for part in parts
        }

    def parts(self) -> Iterator[tuple[str, str]]:
        """Each body part that the titles name, with its site. The right side comes first."""
        found = ((_PART.search(self.titles[codes[0]]), row) for row, codes in self.rows.items())
        parts = dict.fromkeys((part[1], site_of(row)) for part, row in found if part and row[0] != "X")
        yield from sorted(parts, key=lambda part: ("Left" in part[0], "Bilateral" in part[0]))

    def titled(self, text: str) -> str | None:
        """The code whose title is the lower-case `text`, which may put its approach first."""
        words = text.split()
        turned = (f"{' '.join(words[at:])}, {' '.join(words[:at])} approach" for at in (1, 2))
        return next(filter(None, map(self._by_title.get, (text, *turned))), None)

    def verb(self, code: str) -> str:
        """The first term of a title."""
        return min(name_terms(self.titles[code].partition(" ")[0]), default="")

    def begun(self, text: str) -> list[str]:
        """The codes whose titles are the lower-case `text` and an approach."""
        return [code for ending in _APPROACH_ENDINGS if (code := self._by_title.get(f"{text}, {ending}"))]

    def widened(self, sites: list[str]) -> list[str]:
        """`sites`, then those that hold the first: many tables have only "Upper Bone" or "Abdomen"."""
        return [*sites, *self._wider.get(sites[0], ())]

    def closest(self, model: str, approaches: str, wanted: Mapping[str, float]) -> str | None:
        """The code most like `model` among those with its first four characters, if there are any.

        It takes the first of `approaches` that exists, and another device or qualifier where the
        `wanted` terms, by their weights, ask for most of what that title adds.
        """
        if not (codes := self.rows.get(model[:4])):
            return None
        if model[0] in SECTIONS_WITH_APPROACH:
            offered = {code[4] for code in codes}
            preferred = approaches + model[4] + USUAL_APPROACHES + _CHARACTERS
            approach = next(character for character in preferred if character in offered)
            codes = [code for code in codes if code[4] == approach]

        def likeness(code: str) -> tuple[bool, ...]:
            return (
                code[4] == model[4],
                code[5] == model[5],
                code[6] == model[6],
                code[5] == "Z",
                code[6] == "Z",
            )

        usual = max(codes, key=likeness)
        if not wanted or len(codes) == 1:
            return usual
        weights = {**dict.fromkeys(given := self.terms(usual), 0.0), **wanted}

        def fit(code: str) -> tuple[float, int]:
            title = self.terms(code) - _SAY_NOTHING
            return round(fsum(weights.get(term, -_UNASKED_COST) for term in title), 3), len(title & given)

        best = max(codes, key=lambda code: (fit(code), likeness(code)))
        return best if fit(best)[0] > fit(usual)[0] else usual

    def added(self, code: str) -> frozenset[str]:
        """The terms of a title that some other code of its row lacks."""
        row = self.rows[code[:4]]
        return self.terms(code) - _SAY_NOTHING - (self.terms(row[0]) & self.terms(row[-1]))

    def on_side(self, code: str, side: str) -> tuple[str, ...]:
        """`code` moved to `side` if its part has sides. Both sides may take two codes."""
        by_side: dict[str, str] = {}
        for other in (code, *(code[:3] + part + code[4:] for part in _CHARACTERS)):
            if other in self.titles and self.terms(other) - SIDES == self.terms(code) - SIDES:
                named = re.findall("Right and Left|Bilateral|Right|Left|$", self.titles[other])[0]
                by_side.setdefault("bilateral" if " " in named else named.lower(), other)
        if side == "bilateral" and side not in by_side and {"right", "left"} <= by_side.keys():
            return by_side["right"], by_side["left"]
        return (by_side.get(side, code),)
