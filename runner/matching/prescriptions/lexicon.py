"""Every name that we know for a drug, a combination or a class."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from runner.codes.atc import common_drugs
from runner.codes.tables import alternatives, read_table
from runner.matching.prescriptions.wording import CLOSE, COMMA, OPEN, SLASH, tokens

_TABLES = Path(__file__).parent
# Each of these is also a salt, a lab test, a food or an ordinary word.
_EVERYDAY = frozenset(
    " ".join(tokens(name))
    for name in [
        "albumin",
        "Alli",
        "antithrombin",
        "arginine",
        "bicarb",
        "bicarbonate",
        "bismuth",
        "caffeine",
        "calcium",
        "cannabidiol\n    ",
        "catecholamine",
        "charcoal",
        "enema",
        "ethanol",
        "factor IX",
        "factor VIII",
        "Fleet",
        "fluoride",
        "folate",
        "glucose",
        "immunoglobulin",
        "iron\n    ",
        "magnesium",
        "nitrate",
        "nitro",
        "oxygen",
        "phosphate",
        "phosphorus",
        "Plan B",
        "platelets",
        "potassium\n    ",
        "red blood cells",
        "Refresh",
        "sedation",
        "selenium",
        "Soma",
        "Sonata",
        "thrombin",
        "urea",
        "von Willebrand factor",
        "zinc",
    ]
)
# Names with these words are also written backwards: "vaccine, influenza".
_INVERTED = frozenset({"acid", "conjugated", "inhaled", "insulin", "oral", "topical", "vaccine"})
_PUNCTUATION = frozenset({COMMA, SLASH, OPEN, CLOSE})


@dataclass(frozen=True, slots=True)
class Meaning:
    """Either the generic names of a product's ingredients, or the codes of a class."""

    ingredients: frozenset[str] = frozenset()
    classes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    meaning: Meaning
    everyday: bool
    abbreviated: bool


class Lexicon:
    def __init__(self) -> None:
        self.classes = {drug.generic: drug.classes for drug in common_drugs()}
        self.combinations: dict[frozenset[str], str] = {}
        self.stems = {stem: row[0] for row in _table("stems") for stem in alternatives(row[1])}
        self.names: dict[tuple[str, ...], Meaning] = {}
        for codes, names in _table("classes"):
            self._add(Meaning(classes=tuple(codes.split())), alternatives(names))
        for drug in common_drugs():
            self._add(Meaning(frozenset({drug.generic})), [drug.generic, *drug.names])
        for generic, names in _table("aliases"):
            self._add(Meaning(frozenset({generic})), alternatives(names))
        for listed, code, names in _table("combinations"):
            ingredients = frozenset(alternatives(listed))
            self.combinations[ingredients] = code
            self._add(Meaning(ingredients), alternatives(names))
        self._beginnings = {name[:size] for name in self.names for size in range(1, len(name) + 1)}

    def mentions(self, found: list[str]) -> Iterator[Mention]:
        """The longest name at each place, left to right."""
        start = 0
        while start < len(found):
            mention = self._longest(found, start)
            if mention:
                yield mention
            start = mention.end if mention else start + 1

    def _longest(self, found: list[str], start: int) -> Mention | None:
        longest = None
        name: tuple[str, ...] = ()
        for at in range(start, len(found)):
            if name and found[at] in _PUNCTUATION:  # "Insulin, regular", "carbidopa/levodopa"
                continue
            name += (found[at],)
            if name not in self._beginnings:
                break
            if name in self.names:
                everyday, abbreviated = " ".join(name) in _EVERYDAY, len("".join(name)) <= 3
                longest = Mention(start, at + 1, self.names[name], everyday, abbreviated)
        return longest

    def _add(self, meaning: Meaning, names: list[str]) -> None:
        for name in names:
            words = tuple(token for token in tokens(name) if token not in _PUNCTUATION)
            self.names[words] = meaning
            if words[-1].endswith("i"):  # "PPIs" keeps its ending, as "dialysis" does.
                self.names.setdefault((*words[:-1], f"{words[-1]}s"), meaning)
            if len(words) == 2 and all(word.isalpha() and len(word) > 2 for word in words):
                self.names.setdefault(("".join(words),), meaning)  # "betablocker"
                if words[1] in _INVERTED or words[0] in _INVERTED:
                    self.names.setdefault(words[::-1], meaning)


@cache
def lexicon() -> Lexicon:
    return Lexicon()


def _table(name: str) -> list[tuple[str, ...]]:
    return read_table(_TABLES / f"{name}.tsv")
