"""From an order's words to its class. Gold and answers both come through `Classifier.classify`."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from runner.codes.atc import NOT_PRESCRIBED
from runner.codes.pool import Pool
from runner.matching.advice import not_clinical
from runner.matching.match import FLUSH, NO_MATCH, Match, Resolver, similarity
from runner.matching.prescriptions.lexicon import DrugLexicon
from runner.matching.prescriptions.name_map import NameMap
from runner.matching.prescriptions.orders import Order, PhraseOrders, read_orders
from runner.matching.prescriptions.routes import class_by_route, read_route, tokens

_SHARES = {"spelling": 0.9, "stem": 0.6}
"""How much of a name the two steps that guess account for."""
_OTHER_WORD = 0.25
"""The weight of a word beside a drug's name, which has 1."""
_SHORTEST_PREFIX = 3
"""Letters before a stem, so that "April" is no ACE inhibitor."""


class Classifier:
    def __init__(self, pool: Pool) -> None:
        self._titles = pool.titles
        self._lexicon = DrugLexicon(pool)
        self._map = NameMap(pool, self._lexicon) if pool.drug_rows is None else None

    def classify(self, phrase: str, route: str = "") -> Match:
        """One class for each order in `phrase`. `route` is for a table that has it in a column of its own.

        A flush or a diluent has none, and the method `FLUSH`.
        """
        found = tokens(phrase)
        ordered = read_orders(found, self._lexicon)
        if not ordered.orders and not_clinical(phrase):
            return NO_MATCH
        if self._map and (codes := self._map.named(phrase)):
            return self._match(codes, "alias", 1.0, self._every_class(ordered.orders))
        if self._map and not ordered.orders and (codes := self._map.of_unknown(ordered)):
            return self._match(codes, "alias", 1.0)
        alone = len(ordered.unknown) == 1 and not ordered.drugs
        corrected = [self._lexicon.corrected(t, alone=alone) if t in ordered.unknown else t for t in found]
        if corrected != found:
            again = read_orders(corrected, self._lexicon)
            if len(again.drugs) > len(ordered.drugs) or (again.orders and not ordered.orders):
                return self._resolve(again, read_route(route), "spelling")
        if not ordered.orders:
            return self._by_stem(ordered.unknown)
        return self._resolve(ordered, read_route(route) if route else [])

    def _resolve(self, ordered: PhraseOrders, routes: list[str], method: str = "") -> Match:
        orders = ordered.orders
        codes = [code for order in orders for code in self._classes(order, routes)]
        if set(codes) == {NOT_PRESCRIBED}:
            return Match((), FLUSH, 0.0, self._in_pool(self._every_class(orders)))
        first = orders[0].entry
        method = method or ("list" if orders[1:] else "combination" if len(first.drugs) > 1 else first.method)
        stated = len(orders) + _OTHER_WORD * len(ordered.unknown)
        fit = similarity(len(orders) * _SHARES.get(method, 1.0), stated, 0)
        return self._match(codes, method, fit, self._every_class(orders))

    def _classes(self, order: Order, routes: list[str]) -> Sequence[str]:
        drugs = order.entry.drugs
        if not drugs:
            return order.entry.classes
        if self._map and (codes := self._map.of_product(drugs)):
            return codes
        drug = self._lexicon.products.get(drugs) or self._lexicon.drugs[min(drugs)]
        return [class_by_route(drug, routes + order.routes)]

    def _every_class(self, orders: list[Order]) -> list[str]:
        """Of each product that is named, and of its ingredients."""
        named = [order.entry.drugs for order in orders]
        drugs = [self._lexicon.products[each] for each in named if len(each) > 1]
        drugs += [self._lexicon.drugs[name] for each in named for name in sorted(each)]
        return [code for drug in drugs for code in drug.every_class]

    def _by_stem(self, unknown: list[str]) -> Match:
        """Only the first word that may be a name is tried."""
        word = unknown[0] if unknown else ""
        fitting = [
            stem
            for stem in self._lexicon.stems
            if len(word) >= len(stem) + _SHORTEST_PREFIX
            and (word.startswith(stem[:-1]) if stem.endswith("-") else word.endswith(stem))
        ]
        if not fitting:
            return NO_MATCH
        fit = similarity(_SHARES["stem"], 1 + _OTHER_WORD * len(unknown[1:]), 0)
        return self._match([self._lexicon.stems[max(fitting, key=len)]], "stem", fit)

    def _match(self, codes: Iterable[str], method: str, fit: float, related: Iterable[str] = ()) -> Match:
        if not (kept := self._in_pool(codes)):
            return NO_MATCH
        return Match(kept, method, fit, tuple(code for code in self._in_pool(related) if code not in kept))

    def _in_pool(self, codes: Iterable[str]) -> tuple[str, ...]:
        """An older pool lacks the newest classes, and has their parents."""
        nearest = (next((c[:n] for n in (5, 4, 3) if c[:n] in self._titles), "") for c in codes)
        return tuple(dict.fromkeys(filter(None, nearest)))


class PrescriptionsResolver(Resolver):
    def match(self, phrase: str) -> Match:
        return self._classifier.classify(phrase)

    @cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self.vocabulary.pool)
