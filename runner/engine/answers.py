"""From an answer to its stored score, and back for the answers that an earlier invocation stored."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from runner.ask.cache import ReplyCache
from runner.ask.decisions import Decisions
from runner.cases import Case
from runner.cases.subgroups import with_profile_groups
from runner.digest import digest
from runner.engine.plan import Plan
from runner.engine.selection import Unit
from runner.matching import Matcher
from runner.scoring.answers import ScoredAnswer
from runner.scoring.counts import Counts
from runner.store import Store, replies, runs
from runner.store.records import LeaderboardRow
from runner.strategy import Answer
from runner.strategy.baselines import Baselines
from runner.strategy.tools import run_tool
from runner.tasks import Task

_ANSWERS_PER_WRITE = 200


class ScoringWorker:
    """The slow work, kept off the event loop: whatever may load the matcher, and the baselines' counts.

    The matcher has a thread of its own, since litellm prepares each call in the loop's default executor.
    """

    def __init__(self, plan: Plan, store: Store) -> None:
        self._dataset, self._scorers, self._store = plan.dataset, plan.scorers, store
        self._run = plan.run.id
        self._baselines: asyncio.Task[Baselines] | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="matcher")
        self._searchers: dict[Task, Matcher] = {}

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def score(
        self, label: str, unit: Unit, case: Case, answer: Answer, turns: list[str]
    ) -> ScoredAnswer:
        scorer, gold = self._scorers[unit.task], case.gold[unit.task]
        score = partial(
            scorer.score_answer, answer, gold, label=label, case_id=case.id, repeat=unit.repeat, turns=turns
        )
        if scorer.phrases(answer.items):
            return await asyncio.get_running_loop().run_in_executor(self._thread, score)
        return score()

    async def baselines(self) -> Baselines:
        if self._baselines is None:  # It may read a training split of several GB.
            labels = [scorer.labels for scorer in self._scorers.values()]
            work = asyncio.to_thread(Baselines, self._dataset, list(self._scorers), labels)
            self._baselines = asyncio.create_task(work)
        return await asyncio.shield(self._baselines)

    def stored_tool_result(self, task: Task, name: str, argument: str) -> str | None:
        return replies.tool_result(self._store, self._tool_key(task, name, argument))

    async def use_tool(self, task: Task, name: str, argument: str) -> str:
        replies.record_tool_use(self._store, self._tool_key(task, name, argument), self._run)
        if (stored := self.stored_tool_result(task, name, argument)) is not None:
            return stored
        vocabulary = self._scorers[task].vocabulary
        if task not in self._searchers:  # Always the default matcher: --matcher must not change an answer.
            self._searchers[task] = Matcher(vocabulary)
        result = await asyncio.get_running_loop().run_in_executor(
            self._thread, run_tool, name, argument, vocabulary, self._searchers[task]
        )
        return replies.keep_tool_result(self._store, self._tool_key(task, name, argument), result)

    def _tool_key(self, task: Task, name: str, argument: str) -> str:
        return digest([task, self._scorers[task].vocabulary.pool.tree, name, argument])


class ResultWriter:
    """Writes answers and decisions in bulk. One lost to a kill is worked out again from the replies."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self.decisions = Decisions(store, plan.run.id, again=plan.settings.reprompt_again)
        own = {scorer.id for scorer in plan.scorers.values()}
        self._other_scorers = runs.scorers_of(store, plan.run.id) - own
        self._unwritten: list[tuple[str, Case, ScoredAnswer]] = []

    def add(self, case: Case, answer: ScoredAnswer) -> None:
        self._unwritten.append((self._plan.scorers[answer.task].id, with_profile_groups(case), answer))
        if len(self._unwritten) >= _ANSWERS_PER_WRITE:
            self.write()

    def write(self) -> None:
        answers, self._unwritten = self._unwritten, []
        if answers or self.decisions.unsaved:
            with self._store.writing():
                self.decisions.save({key for _, _, answer in answers for key in answer.turns})
                runs.save_answers(self._store, self._plan.run, answers)
                for _, _, answer in answers if self._other_scorers else ():
                    if answer.turns:  # A baseline's answer rightly differs with the label set.
                        runs.drop_superseded(self._store, self._plan.run.id, self._other_scorers, answer)


def finished_answers(
    plan: Plan, store: Store, decisions: Decisions, cache: ReplyCache, row: LeaderboardRow
) -> Iterator[tuple[Unit, Counts, int, list[str]]]:
    """(unit, counts, reprompts, request keys) of a row's stored answers that need no more work."""
    for task in row.tasks:
        stored = runs.stored_counts(store, plan.run.id, plan.scorers[task].id, row.label, task)
        for case_id, repeat, counts, reprompts, turns, truncated in stored:
            unit = plan.units.find(task, case_id, repeat)
            if (
                unit is not None
                and decisions.are_settled(turns)
                and cache.is_settled(turns, truncated=truncated)
            ):
                yield unit, counts, reprompts, turns
