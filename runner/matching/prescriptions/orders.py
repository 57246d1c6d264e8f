"""Which of the drugs and classes that a phrase names it orders, and by which routes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from runner.matching.prescriptions.lexicon import DrugLexicon, Entry
from runner.matching.prescriptions.routes import ROUTE, routes_in
from runner.phrases.clauses import JOINS, Clause, read_clauses
from runner.phrases.normaliser import SEMICOLON

_REASONS = frozenset({"purpose", "cause", "condition", "time"})
_ADDS = frozenset({"and", "comma", "slash", "with", "next"})
_JOINED = frozenset({"slash", "with", "next"})
"""The links inside a combination's name. `next` is a name that follows another in one clause."""


@dataclass(slots=True)
class Order:
    entry: Entry
    link: str
    routes: list[str]


@dataclass(slots=True)
class PhraseOrders:
    orders: list[Order] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """The words that might name a drug: those of no name, dose, route or schedule, outside any reason."""

    @property
    def drugs(self) -> frozenset[str]:
        return frozenset(drug for order in self.orders for drug in order.entry.drugs)


def read_orders(found: Sequence[str], lexicon: DrugLexicon) -> PhraseOrders:
    """What the tokens of a phrase order, as written. A fixed combination is one order."""
    reader = _OrderReader(lexicon)
    for at, clause in enumerate(read_clauses(lexicon.terms(found), "prescriptions")):
        if not clause.negated:
            reader.read(clause if at else replace(clause, link="head"))
    return PhraseOrders(_combined(reader.orders or reader.in_reasons[:1], lexicon), reader.unknown)


class _OrderReader:
    def __init__(self, lexicon: DrugLexicon) -> None:
        self._lexicon = lexicon
        self.orders: list[Order] = []
        self.in_reasons: list[Order] = []
        """These count only if nothing else is ordered: "Plan for heparin"."""
        self.unknown: list[str] = []
        self._heading_routes: list[str] = []
        self._aside = False
        """Whether the last clause was a reason or a comment that a list would continue."""
        self._measuring = self._changing = self._examples = False

    def read(self, clause: Clause) -> None:
        terms = self._lexicon.roles.rewrite(clause.terms)
        link = "and" if clause.cue == (SEMICOLON,) and self._has_drug else clause.link
        unknown = [term for term in terms if self._is_unknown(term)]
        self._measuring = "$measuring" in terms or (self._measuring and link in JOINS)
        self._changing |= "$change" in terms and not self.orders
        self._examples |= link == "example"
        named = self._named(terms, link, plain=not unknown)
        if not named and not unknown and not self._aside:  # A dose or a route, of the order before it.
            (self.orders[-1].routes if self.orders else self._heading_routes).extend(routes_in(terms))
        elif link in _REASONS or (self._aside and link in JOINS | {"with"} and self.orders):
            self.in_reasons += [order for order, leads in named if leads]
            self._aside = bool(named) or (self._aside and link not in _REASONS)
        else:
            if not self._has_drug or link in _ADDS:
                self.unknown += [] if self._measuring or "$measured" in terms else unknown
            kept = [self._add(order, leads=leads, terms=terms) for order, leads in named]
            self._aside = bool(self.orders and kept) and not any(kept) and link != "or"

    @property
    def _has_drug(self) -> bool:
        return any(order.entry.drugs for order in self.orders)

    def _is_unknown(self, term: str) -> bool:
        return term[0].isalpha() and not self._lexicon.is_salt(term)

    def _named(self, terms: list[str], link: str, *, plain: bool) -> list[tuple[Order, bool]]:
        """A clause's names, each with whether only the words of an order lead up to it."""
        named: list[tuple[Order, bool]] = []
        start = 0
        for at, term in enumerate(terms):
            if (entry := self._lexicon.entry(term)) is None:
                continue
            before, start = terms[start:at], at + 1
            following = next((t for t in terms[start:] if not t.startswith(ROUTE)), "")
            if following == "$measured" or "$measuring" in before[-1:]:
                continue
            if named and not before and self._lexicon.is_a("salt", entry):  # "Losartan potassium"
                continue
            doubtful = not plain or self._measuring or "$measured" in terms or link == "means"
            if doubtful and self._lexicon.is_a("everyday", entry):
                continue
            leads = not any(self._is_unknown(t) or t in ("$change", "$to") for t in before)
            order = Order(entry, "next" if named else link, [*entry.routes, *routes_in(terms)])
            named.append((order, leads))
        return named

    def _add(self, new: Order, *, leads: bool, terms: list[str]) -> bool:
        """Whether `new` is ordered, or is another name for what is."""
        if not self.orders or (self._changing and "$to" in terms and not leads):
            self.orders[:], new.routes = [new], new.routes + self._heading_routes
            return True
        last = self.orders[-1]
        if new.link == "or":  # Only the first of several alternatives counts.
            while len(self.orders) > 1 and self.orders[-1].link == "comma":
                self.orders.pop()
            return False
        explains_class = last.entry.classes and new.entry.drugs and leads and new.link not in JOINS
        if explains_class or self._narrows(new.entry, last.entry):
            self.orders[-1] = Order(new.entry, last.link, new.routes + last.routes)
            return True
        if new.entry.drugs == last.entry.drugs != frozenset() and new.link not in ("and", "comma"):
            last.routes += new.routes  # "Fluticasone (Flonase)"
            return True
        if any(self._narrows(order.entry, new.entry) for order in self.orders):
            return True
        if not leads or new.link not in (_ADDS if new.entry.drugs else JOINS):
            return False
        if self._examples and new.link == "comma":
            return False
        diluent = self._lexicon.is_a("fluid", new.entry) and not self._lexicon.is_a("fluid", last.entry)
        if not (diluent and new.link in ("next", "slash")):
            self.orders.append(new)
        return True

    def _narrows(self, one: Entry, other: Entry) -> bool:
        """Whether `one` is a member, a subclass or a particular product of `other`."""
        if other.drugs and (one.drugs == other.drugs or not self._lexicon.is_a("broad", other)):
            return one.drugs > other.drugs
        wider = other.classes or tuple(code[:4] for code in self._lexicon.classes(other))
        codes = self._lexicon.classes(one)
        return any(code.startswith(wider) for code in (codes if other.classes else codes[:1]))


def _combined(orders: list[Order], lexicon: DrugLexicon) -> list[Order]:
    """Neighbouring orders that are the ingredients of one product become one order."""
    for size in range(min(len(orders), 5), 1, -1):
        for start in range(len(orders) - size + 1):
            run = orders[start : start + size]
            drugs = frozenset(drug for order in run for drug in order.entry.drugs)
            joined = drugs in lexicon.listed_products or all(order.link in _JOINED for order in run[1:])
            if drugs in lexicon.products and joined and all(order.entry.drugs for order in run):
                product = Order(Entry(drugs), run[0].link, [r for order in run for r in order.routes])
                return _combined([*orders[:start], product, *orders[start + size :]], lexicon)
    return orders
