"""Work that may load the matcher, done on one thread away from the event loop."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from runner.cases import Case
from runner.digest import digest
from runner.engine.selection import Unit
from runner.matching import Matcher
from runner.scoring.answers import ScoredAnswer
from runner.scoring.scorer import Scorer
from runner.store import Store, replies
from runner.strategy import Answer
from runner.strategy.tools import run_tool
from runner.tasks import Task


class Desk:
    """litellm prepares each call in the loop's default executor, so nothing slow may go there."""

    def __init__(self, scorers: Mapping[Task, Scorer], store: Store) -> None:
        self._scorers, self._store = scorers, store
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

    def stored_tool_result(self, task: Task, name: str, argument: str) -> str | None:
        return replies.tool_result(self._store, self._tool_key(task, name, argument))

    async def use_tool(self, task: Task, name: str, argument: str) -> str:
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
