"""The name map of a dataset of format 1. Its gold came from that map, so its answers must too."""

from collections import Counter
from functools import cached_property

from runner.codes.pool import Pool
from runner.matching.prescriptions.lexicon import DrugLexicon
from runner.matching.prescriptions.orders import PhraseOrders, read_orders
from runner.matching.prescriptions.routes import tokens

_SHORTEST_UNKNOWN = 5
"""Letters. The map holds scraps such as "Prop", which a longer phrase would not mean as drugs."""


class NameMap:
    def __init__(self, pool: Pool, lexicon: DrugLexicon) -> None:
        self._lexicon = lexicon
        self._classes: dict[str, set[str]] = {}
        for code, names in pool.names.items():
            for name in names:
                self._classes.setdefault(" ".join(name.lower().split()), set()).add(code[:5])

    def named(self, name: str) -> tuple[str, ...]:
        return tuple(sorted(self._classes.get(name.lower(), ())))

    def of_product(self, drugs: frozenset[str]) -> tuple[str, ...]:
        """The classes of the bare generic name, or else those that the product's names agree on."""
        return (self.named(min(drugs)) if len(drugs) == 1 else ()) or self._agreed.get(drugs, ())

    def of_unknown(self, ordered: PhraseOrders) -> tuple[str, ...]:
        """The classes of a name that only the map knows."""
        if len("".join(ordered.unknown)) < _SHORTEST_UNKNOWN:
            return ()
        return self._agreed.get(frozenset(ordered.unknown), ())

    @cached_property
    def _agreed(self) -> dict[frozenset[str], tuple[str, ...]]:
        """The classes given more than half as often as the commonest, which outvotes stray errors."""
        votes: dict[frozenset[str], Counter[str]] = {}
        for name, codes in self._classes.items():
            ordered = read_orders(tokens(name), self._lexicon)
            votes.setdefault(ordered.drugs or frozenset(ordered.unknown), Counter()).update(codes)
        return {
            key: tuple(sorted(code for code, count in counts.items() if 2 * count > max(counts.values())))
            for key, counts in votes.items()
        }
