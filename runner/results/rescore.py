"""Score a stored run again, with another matcher or a newer parser. No model is called."""

import shlex
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from runner.cases import Case, Dataset
from runner.codes import Vocabulary, load_vocabulary, normalise
from runner.errors import InputError
from runner.matching import DEFAULT_EMBEDDING_MODEL, Matcher
from runner.parsing import Item, parse
from runner.results.adjustments import Labels, adjust
from runner.results.listing import is_running
from runner.results.run_data import data_of, layout_of
from runner.results.summary import Summary, summarise
from runner.results.vocabularies import is_own, vocabulary_of
from runner.scoring.answers import Answer, ScoredAnswer
from runner.scoring.corrections import corrections_in
from runner.scoring.items import Notation
from runner.scoring.label_set import LabelSet, labels_in
from runner.scoring.listed import read_listed
from runner.scoring.scorer import Scorer
from runner.store import Store, runs
from runner.store.python_calls import is_python_call, with_arguments
from runner.store.records import Invocation, LeaderboardRow, Run
from runner.store.result_ids import fingerprint
from runner.store.results import Scope, scopes
from runner.strategy.baselines import BASELINES, Baselines
from runner.tasks import Task


@dataclass(frozen=True)
class Rescored:
    summary: Summary
    now_unreadable: int
    """Answers that an earlier parser accepted and this one cannot read. They score as empty."""


def rescore(
    store: Store,
    run: Run,
    *,
    matcher: str | None = None,
    embedding_model: str | None = None,
    notation: Notation = "both",
    dataset: Dataset | None = None,
    result: Invocation | None = None,
    labels: Labels | None = None,
    corrections: Path | None = None,
) -> Rescored:
    """Record a new invocation over the same cases, which becomes the run's results.

    The matcher, embedding model, labels and corrections default to the run's. `dataset` is needed only if
    the run's data has moved, and has code pools of its own or baselines that get another label set.
    Until the last answer is scored, the old results stand.
    `result` is the invocation whose cases to take, by default the latest.
    """
    latest = runs.invocations(store, run.id)[0]
    old = result or latest
    if is_running(store, latest):
        raise InputError(f"Run {run.id} is still running. Score it again when it has stopped.")
    if dataset is not None and dataset.checksum != run.identity["data"]:
        raise InputError(f"Run {run.id} was made on other data ({run.data_name}) than {dataset.name}.")
    dataset = dataset or data_of(run, old)
    tasks = scopes(store, run, old)
    scorers = {
        scope.task: todays_scorer(scope, dataset, matcher, embedding_model, notation) for scope in tasks
    }
    scorers = adjust(scorers, labels, corrections, dataset)
    changed = [scope for scope in tasks if scorers[scope.task].id != old.scorers[scope.task]["id"]]
    now_unreadable = 0
    for page in (page for scope in changed for page in scope.pages()):
        for row in (row for row in run.rows if page.task in row.tasks):
            scored = score_again(page, row, scorers[page.task], dataset)
            runs.save_answers(store, run, [(scorers[page.task].id, case, new) for case, _, new in scored])
            now_unreadable += sum(
                bool(was.turns) and was.outcome != new.outcome == "unreadable" for _, was, new in scored
            )
    if dataset is not None and dataset.path:
        runs.save_run(store, run := replace(run, data_path=str(dataset.path), notice=dataset.notice))
    # A merge or a kill leaves answers that no result has yet.
    if changed or fingerprint(store.rows, old.id, (0, 1)).result != latest.result:
        layout = dataset.layout if dataset else layout_of(old)
        with store.writing():
            new = runs.begin_invocation(
                store, run.id, {scope.task: scope.selected() for scope in tasks},
                command=_resuming(
                    old, matcher=matcher, embedding_model=embedding_model, labels=labels,
                    corrections=corrections,
                ),
                settings={**old.settings, "layout": layout.as_json(), "shard": None},
                scorers={task: scorer.description for task, scorer in scorers.items()},
                prices=old.prices, sizes=old.sizes,
            )  # fmt: skip
            runs.end_invocation(
                store, new, "incomplete" if old.state == "running" else old.state, old.problems
            )
    return Rescored(summarise(store, run), now_unreadable)


def todays_scorer(
    scope: Scope,
    dataset: Dataset | None,
    matcher: str | None = None,
    embedding_model: str | None = None,
    notation: Notation = "both",
) -> Scorer:
    """This version's scorer, with the scope's settings but for those given. Raises InputError."""
    vocabulary, before = _vocabulary(scope, dataset), scope.invocation.scorers[scope.task]
    chosen = Matcher(
        vocabulary,
        name=matcher or before["matcher"],
        embedding_model=embedding_model or before.get("embedding_model", DEFAULT_EMBEDDING_MODEL),
    )
    chosen.check()
    return Scorer(vocabulary, chosen, notation, labels_in(before, scope.task), corrections_in(before))


def _vocabulary(scope: Scope, dataset: Dataset | None) -> Vocabulary:
    if dataset is not None:
        return load_vocabulary(scope.task, dataset.folder)
    vocabulary = vocabulary_of(scope)
    if not is_own(vocabulary, scope) and not Path(scope.run.data_path).exists():
        raise InputError(
            f"The run's code pool for {scope.task} is no longer at {scope.run.data_path}. "
            f"Say where its data is now: python -m runner score {scope.run.id} --data PATH"
        )
    return vocabulary


def score_again(
    page: Scope, row: LeaderboardRow, scorer: Scorer, dataset: Dataset | None
) -> list[tuple[Case, ScoredAnswer, ScoredAnswer]]:
    """A row's answers: each with its case, as it is stored, and under `scorer`."""
    stored, gold = list(page.answers(row.label)), dict(page.gold())
    answers = [_read_again(each) for each in stored]
    if row.model in BASELINES and "answers" not in page.run.identity and _had_other_labels(page, row, scorer):
        answers = _predict_again(page, row, [each.case_id for each in stored], scorer.labels, dataset)
    # A baseline has no words, and scores the same whichever part of a model's answer is read.
    reader = (
        Scorer(scorer.vocabulary, scorer.matcher, "both", scorer.labels, scorer.corrections)
        if row.is_baseline
        else scorer
    )
    reader.match_ahead([answer.items for answer in answers])
    scored = []
    for old, answer in zip(stored, answers, strict=True):
        # Given a case with no gold, the store keeps the one that it has.
        case = dataset.get(old.case_id) if dataset else Case(old.case_id, old.case_id, {})
        new = reader.score_answer(
            answer, case.gold.get(page.task, gold[case.id]),
            label=row.label, case_id=case.id, repeat=old.repeat, turns=old.turns,
        )  # fmt: skip
        scored.append((case, old, new))
    return scored


def _had_other_labels(page: Scope, row: LeaderboardRow, scorer: Scorer) -> bool:
    """In a table, a run's answers may be those of any of its scorers."""
    source = page.sources[row.label].usual
    known = (each.scorers.get(page.task, {}) for each in runs.invocations(page.store, page.run.id))
    own = (each for each in known if source and each.get("id") == source.scorer)
    before = next(own, page.invocation.scorers[page.task])
    return before.get("label_codes") != scorer.description.get("label_codes")


def _predict_again(
    page: Scope, row: LeaderboardRow, case_ids: list[str], labels: LabelSet | None, dataset: Dataset | None
) -> list[Answer]:
    if dataset is None:
        raise InputError(
            "Baselines predict within the label set, so a change of labels needs the run's data. "
            f"Say where it is: python -m runner score {page.run.id} --data PATH"
        )
    baselines = _baselines(dataset, page.task, labels)
    return [baselines.answer(row.model, dataset.get(case_id), page.task) for case_id in case_ids]


@lru_cache(maxsize=1)  # For the pages of one task.
def _baselines(dataset: Dataset, task: Task, labels: LabelSet | None) -> Baselines:
    return Baselines(dataset, [task], [labels])


def _read_again(stored: ScoredAnswer) -> Answer:
    if listed := read_listed(stored.text):
        return replace(listed, reprompts=stored.reprompts, truncated=stored.truncated)
    outcome, items = stored.outcome, [Item(item.written, item.phrase) for item in stored.items]
    lines = stored.text.splitlines()
    codes = [normalise(stored.task, line) for line in lines]
    # Baselines and files of codes never went through the parser: their text is their items, one to a line.
    if not stored.turns and outcome != "unreadable" and all(codes):
        items = [Item(code, None) for code in codes]
    elif outcome in ("list", "none", "unreadable") and (
        stored.turns or lines != [item.code or item.phrase for item in items]
    ):
        parsed = parse(stored.text, stored.task, cut_off=stored.cut_off)
        outcome, items = parsed.outcome, list(parsed.items)
    return Answer(outcome, items, stored.text, stored.cut_off, stored.reprompts, stored.truncated)


def _resuming(old: Invocation, **options: object) -> str:
    """The command that resumes the run as it is now scored. Of two values for an option, the last counts."""
    if is_python_call(old.command):
        return with_arguments(old.command, **{name: str(it) for name, it in options.items() if it})
    added = [f"--{name.replace('_', '-')} {shlex.quote(str(it))}" for name, it in options.items() if it]
    return " ".join([old.command, *added]) if old.command else ""
