"""Find the requests that one row will make, by running its strategy against the store."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runner import strategy
from runner.ask.asker import Asker, Target, Unanswered
from runner.ask.cache import ReplyCache
from runner.ask.decisions import Decisions
from runner.cases import Case
from runner.engine.answers import ScoringWorker, finished_answers
from runner.engine.ask_sequences import AskSequences, MeasuredPrompt, measure
from runner.engine.placeholders import Placeholders
from runner.engine.plan import Plan, PlannedRow
from runner.engine.row_quote import Form, RowQuote, form_of
from runner.engine.selection import Unit
from runner.provider.call import Failure, ProviderReply, Request
from runner.provider.reply import read_reply
from runner.store import Store, replies
from runner.store.replies import StoredReply
from runner.strategy.builtin import STEPS
from runner.strategy.failures import StrategyFailed
from runner.tasks import Task

_REMEMBERED_FORMS = 64


class Simulation:
    """Stored replies are replayed, and each other request gets a placeholder.

    `seen` holds the requests that any row has counted. Without `sequences`, the strategy runs for every unit.
    """

    def __init__(
        self,
        plan: Plan,
        store: Store,
        planned: PlannedRow,
        tools: ScoringWorker,
        sequences: AskSequences | None,
        seen: set[int],
    ) -> None:
        assert planned.target
        self._target: Target = planned.target
        self._plan, self._store, self._sequences, self._seen = plan, store, sequences, seen
        self.planned, self.quote = planned, RowQuote(plan, store, planned, self._target)
        self._placeholders = Placeholders(planned.setup.strategy, tools)
        self._setup = replace(planned.setup, use_tool=self._placeholders.use_tool)
        self._cache = ReplyCache(store, self._target.model, again=plan.settings.ask_again)
        self._has_outcomes = replies.has_outcomes(store, self._target.model.id)
        self._decisions = Decisions(store, plan.run.id, again=plan.settings.reprompt_again)
        self._forms: dict[str, Form] = {}
        self._usual_form = self._form(self._target.parameters)
        self._is_first = True
        self._failure: str | None = None
        self.finished: set[Unit] = set()
        self.most_turns = 0
        """The most placeholder replies, one after another, that any unit had."""
        self.is_partial = False
        self.parameters: dict[frozenset[str], Mapping[str, Any]] = {}

    def count_finished(self) -> None:
        """Count the requests of the stored answers that need no more work."""
        row, store = self.planned.row, self._store
        in_steps = replace(row, tasks=tuple(task for task in STEPS if task in row.tasks))
        for unit, *_, turns in finished_answers(self._plan, store, self._decisions, self._cache, in_steps):
            self.finished.add(unit)
            for key in turns:
                if self._is_new(key):
                    self.quote.add_stored(unit.task, replies.cost_of(store, key))

    async def count(self, case: Case, unit: Unit) -> None:
        self._is_first = True
        if not await self._follow_sequence(case, unit):
            await self._replay(case, unit)

    def notes(self) -> list[str]:
        label, is_own = self.planned.row.label, self._setup.strategy.is_own
        if self.is_partial:
            return [
                f"{label} may cost more: the quote ran it on made-up replies, and stops where {self._failure}"
            ]
        notes = [f"{label} will leave a case unanswered: {self._failure}"] if self._failure else []
        if is_own and self.most_turns:
            notes.append(
                f"{label} was quoted on made-up replies. If real ones make it ask more, --budget caps it."
            )
        return notes

    async def _follow_sequence(self, case: Case, unit: Unit) -> bool:
        """False, with nothing counted, if the store has an outcome that may lead the strategy elsewhere."""
        if self._sequences is None:
            return False
        sequence = await self._sequences.of(case, unit.task, self.planned.setup, self._target)
        requests = []
        for prompt, own, sample in sequence.asks:
            form = self._form(self._target.with_own(own)) if own else self._usual_form
            key = form.key(prompt.hashes, unit.repeat + sample * self._plan.settings.repeats)
            stored = self._stored(key)
            if stored is not None and not (sequence.turns == 1 and self._is_accepted(key, stored)):
                return False
            requests.append((key, prompt, form, stored))
        for key, prompt, form, stored in requests:
            if stored is not None:
                self._count_stored(unit.task, key, stored)
                continue
            if self._is_new(key):
                self._add_unpaid(unit.task, prompt, form)
            self.most_turns = max(self.most_turns, sequence.turns)
        return True

    def _stored(self, key: str) -> StoredReply | Failure | None:
        return self._cache.stored(key) if self._has_outcomes else None

    def _is_accepted(self, key: str, stored: StoredReply | Failure) -> bool:
        """Whether nothing follows a reply, however the parser reads it."""
        return (
            isinstance(stored, StoredReply)
            and read_reply(stored.raw).finish != "length"
            and (not self._setup.reprompts or self._decisions.rules_out(key, "reprompt"))
        )

    def _count_stored(self, task: Task, key: str, stored: StoredReply | Failure) -> None:
        if self._is_new(key):
            self.quote.add_stored(task, stored.cost_usd if isinstance(stored, StoredReply) else 0)

    def _form(self, parameters: Mapping[str, Any]) -> Form:
        if (name := repr(parameters)) not in self._forms:
            if len(self._forms) >= _REMEMBERED_FORMS:  # A user's parameters may differ for each case.
                self._forms.clear()
            self._forms[name] = form_of(self._target, parameters)
        return self._forms[name]

    async def _replay(self, case: Case, unit: Unit) -> None:
        self._unit, self._placeholders.turns = unit, 0
        repeats = self._plan.settings.repeats
        ask = Asker(self._target, self._reply_to, self._decisions, unit.repeat, repeats=repeats)
        try:
            await strategy.answer(case, unit.task, ask, setup=self._setup)
        except StrategyFailed as error:
            if self._placeholders.turns and not self.is_partial:
                self._failure, self.is_partial = str(error), True
            self._failure = self._failure or str(error)
        except Unanswered:
            pass
        self._decisions.unsaved.clear()
        self.most_turns = max(self.most_turns, self._placeholders.turns)

    async def _reply_to(self, request: Request, _prefix: str | None) -> ProviderReply | Failure:
        task = self._unit.task
        if (found := self._stored(request.key)) is not None:
            self._count_stored(task, request.key, found)
            return read_reply(found.raw) if isinstance(found, StoredReply) else found
        # Requests that are made of placeholder replies alone are equal here, and will differ for each case.
        is_made_up = self._placeholders.turns and self._setup.strategy.is_own
        if self._is_new(f"{request.key}{self._unit}" if is_made_up else request.key):
            self._add_unpaid(task, measure(request.messages), self._form(request.parameters))
        # An asker tells replies apart by their identity.
        return replace(await self._placeholders.reply(request.messages, request.parameters))

    def _add_unpaid(self, task: Task, prompt: MeasuredPrompt, form: Form) -> None:
        self.parameters.setdefault(frozenset(form.parameters), form.parameters)
        self.quote.add_unpaid(task, prompt, form, is_first=self._is_first)
        self._is_first = False

    def _is_new(self, key: str) -> bool:
        if (short := hash(key)) in self._seen:
            return False
        self._seen.add(short)
        return True
