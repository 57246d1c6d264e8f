"""Keep a conversation as it first went, so that a new parser never makes anyone pay again.

The parser's reading of a reply decides whether it is followed up, by a reprompt or by a try with a raised
cap, and the follow-up enters later prompts. So the first decision on each reply is stored, and stands.
"""

from collections.abc import Collection, Iterable

from runner import parsing
from runner.store import Store, decisions
from runner.store.decisions import Kind


class Decisions:
    """One run's decisions. A reply that is new to the run keeps the decision that another run made on it.

    With `again`, a follow-up that the parser now wants is taken, and the reversal is the run's own.
    """

    def __init__(self, store: Store, run: str, *, again: bool = False) -> None:
        self._store, self._run, self._again = store, run, again
        self._unsettled = decisions.not_followed_up(store, run, parsing.VERSION)
        self.unsaved: dict[tuple[str, Kind], tuple[bool, bool]] = {}
        self._reversed: set[tuple[str, Kind]] = set()

    def decide(self, key: str, kind: Kind, *, wanted: bool) -> bool:
        """Whether to follow up the reply to request `key`, given what the parser now wants."""
        stored = decisions.look_up(self._store, self._run, key, kind)
        taken = wanted if stored is None else stored
        self.unsaved[key, kind] = (taken, wanted)
        if wanted and not taken and self._again:
            self._reversed.add((key, kind))
            return True
        return taken

    def rules_out(self, key: str, kind: Kind) -> bool:
        """Whether a stored decision against a follow-up stands, whatever the parser now wants."""
        return not self._again and decisions.look_up(self._store, self._run, key, kind) is False

    def are_settled(self, turns: Iterable[str]) -> bool:
        """Whether a stored answer needs no replay: the parser has read its replies, and wants no more."""
        return self._unsettled.keys().isdisjoint(turns)

    def disputed(self) -> set[str]:
        """The keys of the replies that were accepted, and that the parser would now follow up."""
        found = decisions.not_followed_up(self._store, self._run, parsing.VERSION)
        return {key for key, wanted in found.items() if wanted}

    def save(self, answered: Collection[str]) -> None:
        """Call this before storing the answers whose turns are `answered`, in the same transaction.

        A reversal waits for its first new answer, so a run that cannot pay for one keeps the old.
        """
        store, run, parser = self._store, self._run, parsing.VERSION
        reversals = {(key, kind) for key, kind in self._reversed if key in answered}
        decisions.mark_read(store, run, parser, [key for key in answered if key in self._unsettled])
        decisions.save(store, run, parser, self.unsaved)
        decisions.take(store, run, reversals)
        self.unsaved = {}
        self._reversed -= reversals
