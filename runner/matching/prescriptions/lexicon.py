"""Every name of a drug, a combination or a class: ours, a pool's titles, and the user's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from runner.codes.atc import NOT_PRESCRIBED, CommonDrug, class_titles, common_drugs
from runner.codes.pool import Pool
from runner.codes.tables import alternatives, read_table
from runner.matching.prescriptions.routes import TABLES, read_route, route_runs, routes_in, tokens
from runner.phrases.normaliser import CLOSE, COMMA, OPEN, SLASH, Runs
from runner.phrases.spelling import Speller

_SPANNED = frozenset({COMMA, SLASH, OPEN, CLOSE})
_ABBREVIATION = 3
"""Letters. A name so short may stand for something else."""

_Words = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Entry:
    """What one name means: the generic names of a product's ingredients, or the codes of a class."""

    drugs: frozenset[str] = frozenset()
    classes: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()
    """Those that the name implies, as Flonase is nasal."""
    method: str = "alias"
    words: _Words = ()


class DrugLexicon:
    """A name becomes the term of its entry, such as `@41`, and a route one such as `~oral`."""

    def __init__(self, pool: Pool) -> None:
        self.drugs = {drug.generic: drug for drug in common_drugs()}
        self.products: dict[frozenset[str], CommonDrug] = {}
        """Fixed combinations, by their ingredients."""
        self.listed_products: set[frozenset[str]] = set()
        """The combinations that are also written with "and"."""
        self.stems = {stem: code for code, stems in _table("stems") for stem in alternatives(stems)}
        self._kinds = {kind: {*map(name_words, alternatives(listed))} for kind, listed in _table("names")}
        roles = {name_words(w): [role] for role, listed in _table("words") for w in alternatives(listed)}
        self.roles = Runs(roles)
        self._names: dict[_Words, Entry] = {}
        for entry, names in self._our_entries():
            for name in names:
                self._add(name_words(name), entry)
        self._add_titles(pool)
        for name, route, code in sorted(pool.drug_rows or (), key=lambda row: bool(row[1])):
            self._add_row(name, route, code)
        self._terms = {f"@{number}": words for number, words in enumerate(self._names)}
        self._runs = Runs(route_runs().meanings | {words: [term] for term, words in self._terms.items()})

    def terms(self, found: Sequence[str]) -> list[str]:
        return self._runs.rewrite(found, _SPANNED)

    def entry(self, term: str) -> Entry | None:
        if (words := self._terms.get(term)) is None:
            return None
        entry = self._names[words]
        return replace(entry, words=words, routes=(*entry.routes, *routes_in(route_runs().rewrite(words))))

    def is_a(self, kind: str, entry: Entry) -> bool:
        """Whether a name, or its drug, is of a kind that `names.tsv` lists."""
        if kind == "everyday":
            short = len("".join(entry.words)) <= _ABBREVIATION
            return (
                short or entry.words in self._kinds[kind] or (entry.method, len(entry.words)) == ("title", 1)
            )
        if kind == "salt":
            return all((word,) in self._kinds[kind] for word in entry.words)
        return bool(entry.drugs) and all(name_words(drug) in self._kinds[kind] for drug in entry.drugs)

    def is_salt(self, word: str) -> bool:
        return (word,) in self._kinds["salt"]

    def classes(self, entry: Entry) -> tuple[str, ...]:
        return entry.classes or tuple(
            code for drug in sorted(entry.drugs) for code in self.drugs[drug].classes
        )

    def corrected(self, word: str, *, alone: bool) -> str:
        """The known word that `word` misspells. If an order names nothing else, it may be cut short."""
        if word in self._speller.known or len(word) < (5 if alone else 8):  # Else "ambient" is Ambien.
            return word
        whole = [w for w in self._speller.completions(word) if (w,) in self._names] if alone else []
        ours = [w for w in whole if self._names[w,].method == "alias"] or whole
        if ours and len({self.classes(self._names[w,])[0] for w in ours}) == 1:
            return ours[0]
        return self._speller.correct(word)

    @cached_property
    def _speller(self) -> Speller:
        runs = (*self._runs.meanings, *self.roles.meanings, *self._kinds["salt"])
        return Speller(word for run in runs for word in run)

    def _our_entries(self) -> Iterator[tuple[Entry, Sequence[str]]]:
        for codes, names in _table("classes"):
            yield Entry(classes=tuple(codes.split()), method="class"), alternatives(names)
        for drug in common_drugs():
            yield Entry(frozenset({drug.generic})), (drug.generic, *drug.names)
        for generic, names, route in _table("aliases", 3):
            yield Entry(frozenset({generic}), routes=tuple(route.split())), alternatives(names)
        for listed, codes, names, joined in _table("combinations", 4):
            ingredients = frozenset(alternatives(listed))
            self.products[ingredients] = CommonDrug(listed, tuple(codes.split()), ())
            if joined:
                self.listed_products.add(ingredients)
            yield Entry(ingredients), alternatives(names)

    def _add(self, words: _Words, entry: Entry) -> None:
        self._names[words] = entry
        if words[-1].endswith("i"):  # "PPIs" keeps its ending, as "dialysis" does.
            self._names.setdefault((*words[:-1], f"{words[-1]}s"), entry)
        if len(words) == 2 and all(word.isalpha() and len(word) > 2 for word in words):
            self._names.setdefault(("".join(words),), entry)  # "betablocker"
            if any((word,) in self._kinds["inverted"] for word in words):
                self._names.setdefault(words[::-1], entry)

    def _add_titles(self, pool: Pool) -> None:
        """Titles that we have no name for. A substance's title also tells of its class in older editions."""
        codes: dict[str, list[str]] = {}
        for code, title in sorted([*class_titles().items(), *pool.titles.items()]):
            if len(code) > 1:  # Level 1 names organs.
                codes.setdefault(title.lower(), []).append(code)
        ours = {words[0] for words in self._names if len(words) == 1}
        for title, found in codes.items():
            words, substance = name_words(title), len(found[0]) > 5
            classes = tuple(dict.fromkeys(code[:5] for code in found))
            if known := self._names.get(words):
                if substance and len(known.drugs) == 1:
                    drug = self.drugs[min(known.drugs)]
                    older = tuple(code for code in classes if code not in drug.classes)
                    self.drugs[drug.generic] = replace(drug, former=(*drug.former, *older))
            elif not words or words in self._kinds["vague"] or words in route_runs().meanings:
                continue
            elif not substance and all(classes[-1].startswith(code) for code in classes):
                self._names[words] = Entry(classes=classes[-1:], method="title")
            elif substance and ours.isdisjoint(words) and "and" not in words:
                systemic_first = sorted(classes, key=lambda code: code.startswith(_LOCAL))
                self.drugs[title] = CommonDrug(title, tuple(systemic_first), ())
                self._names[words] = Entry(frozenset({title}), method="title")

    def _add_row(self, name: str, route: str, code: str) -> None:
        """A row changes a drug under all its names. Any other name becomes a drug of its own."""
        known = self._names.get(name_words(name))
        if known is None or not known.drugs or known.routes:
            self.drugs[name] = CommonDrug(name, (code,), ())
            known = Entry(frozenset({name}))
        self._names[name_words(name)] = replace(known, method="alias")
        drug = self.products.get(known.drugs) or self.drugs[min(known.drugs)]
        if route:
            drug = replace(drug, by_route={**drug.by_route, **dict.fromkeys(read_route(route), code)})
        else:
            flushes = {name: kept for name, kept in drug.by_route.items() if kept == NOT_PRESCRIBED}
            drug = CommonDrug(drug.generic, (code,), (), flushes, drug.every_class)
        if len(known.drugs) > 1:
            self.products[known.drugs] = drug
        else:
            self.drugs[drug.generic] = drug


_LOCAL = ("A01", "B05C", "C05", "D", "G01", "G02CC", "M02", "R01A", "R02", "S")
"""The groups of ATC that hold local treatments."""


def name_words(name: str) -> _Words:
    return tuple(token for token in tokens(name) if token not in _SPANNED)


def _table(name: str, columns: int = 2) -> list[tuple[str, ...]]:
    return read_table(TABLES / f"{name}.tsv", columns=columns)
