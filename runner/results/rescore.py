"""Score a stored run again, with another matcher or a newer parser. No model is called."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from runner.cases import Case, Dataset
from runner.codes import Vocabulary, load_vocabulary
from runner.errors import InputError
from runner.matching import DEFAULT_EMBEDDING_MODEL, Matcher
from runner.parsing import Item, parse
from runner.results.listing import is_running
from runner.results.summary import Summary, summarise
from runner.results.vocabularies import is_own, vocabulary_of
from runner.scoring.answers import ScoredAnswer
from runner.scoring.scorer import Scorer
from runner.store import Store, runs
from runner.store.records import Invocation, Run
from runner.store.results import Scope, scopes
from runner.tasks import Task


def rescore(
    store: Store,
    run: Run,
    *,
    matcher: str | None = None,
    embedding_model: str | None = None,
    dataset: Dataset | None = None,
) -> Summary:
    """Record a new invocation over the same cases, which becomes the run's results.

    The matcher and embedding model default to the run's. `dataset` is needed only if the run's data has
    code pools of its own and has moved. Until the last answer is scored, the old results stand.
    """
    old = runs.invocations(store, run.id)[0]
    if is_running(store, old):
        raise InputError(f"Run {run.id} is still running. Score it again when it has stopped.")
    if dataset is not None and dataset.checksum != run.identity["data"]:
        raise InputError(f"Run {run.id} was made on other data ({run.data_name}) than {dataset.name}.")
    tasks = scopes(store, run, old)
    scorers: dict[Task, Scorer] = {}
    for scope in tasks:
        vocabulary, before = _vocabulary(scope, dataset), old.scorers[scope.task]
        chosen = Matcher(
            vocabulary,
            name=matcher or before["matcher"],
            embedding_model=embedding_model or before.get("embedding_model", DEFAULT_EMBEDDING_MODEL),
        )
        chosen.check()
        scorers[scope.task] = Scorer(vocabulary, chosen)
    changed = [scope for scope in tasks if scorers[scope.task].id != old.scorers[scope.task]["id"]]
    for scope in changed:
        for page in scope.pages():
            for label in scope.labels:
                runs.save_answers(store, run, list(_score_again(page, label, scorers[scope.task])))
    if dataset is not None and dataset.path:
        runs.save_run(store, run := replace(run, data_path=str(dataset.path)))
    if changed:
        with store.writing():
            new = runs.begin_invocation(
                store, run.id, {scope.task: scope.selected() for scope in tasks},
                command=_resuming(old, matcher, embedding_model), settings=old.settings,
                scorers={task: scorer.description for task, scorer in scorers.items()},
                prices=old.prices, sizes=old.sizes,
            )  # fmt: skip
            runs.end_invocation(
                store, new, "incomplete" if old.state == "running" else old.state, old.problems
            )
    return summarise(store, run)


def _vocabulary(scope: Scope, dataset: Dataset | None) -> Vocabulary:
    if dataset is not None:
        return load_vocabulary(scope.task, dataset.folder)
    vocabulary = vocabulary_of(scope)
    if not is_own(vocabulary, scope) and not Path(scope.run.data_path).exists():
        raise InputError(
            f"The run's code pool for {scope.task} is no longer at {scope.run.data_path}. "
            "Say where its data is now with --data."
        )
    return vocabulary


def _score_again(page: Scope, label: str, scorer: Scorer) -> Iterator[tuple[str, Case, ScoredAnswer]]:
    answers = [(answer, _items(answer)) for answer in page.answers(label)]
    gold = dict(page.gold())
    match_ahead(scorer, [items for _, items in answers])
    for answer, items in answers:
        codes = gold[answer.case_id]
        score = scorer.score(items, codes)
        first = scorer.score((), codes) if answer.reprompts else score
        # The store already has the case, and keeps what it has.
        case = Case(answer.case_id, answer.case_id, {})
        yield (
            scorer.id,
            case,
            replace(answer, items=score.items, counts=score.counts, first_counts=first.counts),
        )


def match_ahead(scorer: Scorer, answers: Sequence[Sequence[Item]]) -> None:
    """Match many answers' phrases in one call, which embeds them together. The matcher remembers them."""
    if phrases := list(dict.fromkeys(phrase for items in answers for phrase in scorer.phrases(items))):
        scorer.matcher.match(phrases)


def _items(answer: ScoredAnswer) -> Sequence[Item]:
    if answer.outcome != "list":
        return ()
    # Baselines and files of codes never went through the parser: their text is their items, one to a line.
    if not answer.turns and answer.text == "\n".join(
        item.written or item.phrase or "" for item in answer.items
    ):
        return [Item(item.written, item.phrase) for item in answer.items]
    return parse(answer.text, answer.task, cut_off=answer.cut_off).items


def _resuming(old: Invocation, matcher: str | None, embedding_model: str | None) -> str:
    """The command that resumes the run as it is now scored. Of two values for an option, the last counts."""
    options = {"--matcher": matcher, "--embedding-model": embedding_model}
    added = [f"{option} {shlex.quote(value)}" for option, value in options.items() if value]
    return " ".join([old.command, *added]) if old.command else ""
