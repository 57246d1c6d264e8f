"""Score answers made elsewhere, and record them as a run."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from runner.cases import Case, Dataset
from runner.cases.case import shuffled
from runner.cases.frames import Frame
from runner.cases.layout import Layout
from runner.cases.opening import split_sheet
from runner.cases.subgroups import with_profile_groups
from runner.codes import normalise
from runner.digest import digest
from runner.errors import InputError
from runner.matching import DEFAULT_EMBEDDING_MODEL
from runner.parsing import Item, parse
from runner.results.adjustments import Labels, adjust, dropped_notes
from runner.results.answer_files import GivenAnswer, check_not_notes, given_answers, read_answers
from runner.results.summary import Summary, summarise
from runner.scoring.answers import Answer, ScoredAnswer
from runner.scoring.items import Notation
from runner.scoring.listed import read_listed
from runner.scoring.scorer import Scorer, load_scorer
from runner.store import Store, runs
from runner.store.records import ZERO_SHOT, LeaderboardRow, Run
from runner.tasks import TASKS, Task
from runner.text import encodable
from runner.version import __version__

_AT_ONCE = 500
_Contents = dict[str, str | tuple[str, ...]]


@dataclass(frozen=True)
class Scored:
    summary: Summary
    missing_ids: Sequence[str]
    """Cases with no answer. They are not scored, and leave the run incomplete."""
    unknown_ids: Sequence[str]
    """Answers to cases that the data lacks, or that have no gold for the task. They are left out."""
    malformed: Sequence[str] = field(default_factory=list)
    """Where a list of codes holds something else. Such an entry is matched as a phrase."""

    @property
    def extras(self) -> dict[str, Any]:
        """The JSON fields beside the summary's."""
        return {"missing_ids": list(self.missing_ids), "unknown_ids": list(self.unknown_ids)}

    def as_json(self) -> dict[str, Any]:
        return self.summary.as_json() | self.extras


def score_answers(
    store: Store,
    dataset: Dataset,
    answers: Path | Frame | Mapping[Any, str | Sequence[str] | None],
    *,
    tasks: Sequence[Task] | None = None,
    name: str | None = None,
    matcher: str = "clinical",
    embedding_model: str = DEFAULT_EMBEDDING_MODEL,
    notation: Notation = "both",
    layout: Layout = Layout(),
    labels: Labels | None = None,
    corrections: Path | None = None,
    command: str = "",
) -> Scored:
    """Score a file or DataFrame of answers, or a mapping of case id to text (or to a list of codes).

    Answers that do not name their task need exactly one, from `tasks` or the data. `name` is the model of
    the answers that name none. Raises InputError, with nothing recorded.
    """
    given = given_answers(answers) if isinstance(answers, Mapping) else read_answers(answers, layout)
    check_not_notes(given, dataset)
    default_name = encodable(name or (_name_of(answers) if isinstance(answers, Path) else "answers"))
    if name and len({answer.model for answer in given}) == 1:
        given = [replace(answer, model=None) for answer in given]
    order = shuffled(dataset.entries, 0)
    present = {task: ids for task in TASKS if (ids := [entry.id for entry in order if task in entry.tasks])}
    given = _with_tasks(given, tasks, list(present), dataset.name)
    selection = {task: present[task] for task in present if task in (tasks or {each.task for each in given})}
    contents, unknown = _sort_out(given, selection, default_name)
    if not any(contents.values()):
        raise InputError(
            f"No answer has the id of a case of {dataset.name} with gold for the task. "
            f"Its ids look like {dataset.entries[0].id!r}. Check --data and --tasks."
        )
    scorers = {
        task: load_scorer(task, dataset.folder, matcher, embedding_model, notation) for task in selection
    }
    scorers = adjust(scorers, labels, corrections, dataset)
    run = _run(dataset, list(selection), contents)
    descriptions = {task: scorer.description for task, scorer in scorers.items()}
    for last in runs.invocations(store, run.id)[:1]:
        for text in dropped_notes(last.scorers, descriptions):
            logging.getLogger(__name__).warning("%s", text)
    for (model, task), own in contents.items():
        entries = iter(own.items())
        while part := list(islice(entries, _AT_ONCE)):
            runs.save_answers(store, run, list(_score(dataset, model, part, scorers[task])))
    missing = {
        case_id: None
        for row in run.rows
        for task in row.tasks
        for case_id in selection[task]
        if case_id not in contents.get((row.label, task), ())
    }
    with store.writing():
        runs.save_run(store, run)
        invocation = runs.begin_invocation(
            store, run.id, selection, command=command,
            settings={"seed": 0, "layout": dataset.layout.as_json(), "version": __version__},
            scorers=descriptions, prices={},
        )  # fmt: skip
        runs.end_invocation(store, invocation, "incomplete" if missing else "complete")
    malformed = [
        each.where
        for each in given
        if each.task and isinstance(each.content, tuple)
        if not all(normalise(each.task, code) for code in each.content)
    ]
    return Scored(summarise(store, run), sorted(missing), unknown, malformed)


def _name_of(path: Path) -> str:
    file, sheet = split_sheet(path)
    return sheet or file.stem


def _with_tasks(
    given: Sequence[GivenAnswer], tasks: Sequence[Task] | None, present: Sequence[Task], data_name: str
) -> list[GivenAnswer]:
    """The answers to the chosen tasks, each naming its own."""
    if absent := [task for task in tasks or () if task not in present]:
        raise InputError(f"{data_name} has no case with gold for {absent[0]}, only for {', '.join(present)}.")
    choices = list(dict.fromkeys(tasks or present))
    if len(choices) > 1 and (vague := next((each for each in given if each.task is None), None)):
        raise InputError(
            f"{vague.where}: which task does this answer? Give one of {', '.join(choices)} with --tasks, "
            "or add a field named task."
        )
    named = [replace(each, task=each.task or choices[0]) for each in given]
    return [each for each in named if not tasks or each.task in tasks]


def _sort_out(
    given: Sequence[GivenAnswer], selection: Mapping[Task, Sequence[str]], default_name: str
) -> tuple[dict[tuple[str, Task], _Contents], list[str]]:
    """The contents by (model, task) and case id, and the unknown ids."""
    known = {task: set(ids) for task, ids in selection.items()}
    contents: dict[tuple[str, Task], _Contents] = {}
    seen: dict[tuple[str, Task | None, str], GivenAnswer] = {}
    unknown = []
    for answer in given:
        model = answer.model or default_name
        if (earlier := seen.setdefault((model, answer.task, answer.id), answer)) is not answer:
            raise InputError(
                f"{answer.where}, field 'id': a duplicate of the id at {earlier.where}. "
                "If the table has a row for each code, add --long."
            )
        if answer.task is None or answer.id not in known.get(answer.task, ()):
            unknown.append(answer.id)
        elif answer.content is not None:
            contents.setdefault((model, answer.task), {})[answer.id] = answer.content
    return contents, list(dict.fromkeys(unknown))


def _run(dataset: Dataset, tasks: Sequence[Task], contents: Mapping[tuple[str, Task], _Contents]) -> Run:
    """The same answers to the same data are the same run. Its prompts are not known."""
    models = sorted({model for model, _ in contents})
    answered = {task for _, task in contents}
    identity: dict[str, Any] = {
        "data": dataset.checksum, "prompts": None, "tasks": list(tasks), "reprompts": 0, "repeats": 1,
        "variants": [ZERO_SHOT], "models": {model: {} for model in models},
        "answers": digest(sorted(contents.items(), key=lambda each: each[0])),
    }  # fmt: skip
    rows = tuple(
        LeaderboardRow(
            model,
            ZERO_SHOT,
            tuple(task for task in tasks if (model, task) in contents or task not in answered),
        )
        for model in models
    )
    return Run(
        runs.run_id(identity), time.time(), identity, rows, dataset.name, str(dataset.path or ""),
        dataset.notice, dataset.restricted,
    )  # fmt: skip


def _score(
    dataset: Dataset, label: str, contents: Sequence[tuple[str, str | tuple[str, ...]]], scorer: Scorer
) -> Iterator[tuple[str, Case, ScoredAnswer]]:
    task = scorer.vocabulary.task
    answers = {case_id: _read(content, task) for case_id, content in contents}
    scorer.match_ahead(answer.items for answer in answers.values())
    for case_id, answer in answers.items():
        case = with_profile_groups(dataset.get(case_id))
        yield scorer.id, case, scorer.score_answer(answer, case.gold[task], label=label, case_id=case_id)


def _read(content: str | tuple[str, ...], task: Task) -> Answer:
    if isinstance(content, str):
        if listed := read_listed(content):
            return listed
        parsed = parse(content, task)
        return Answer(parsed.outcome, parsed.items, content)
    codes = ((normalise(task, entry), entry) for entry in content)
    items = tuple(dict.fromkeys(Item(code, None if code else entry) for code, entry in codes))
    text = "\n".join(item.code or item.phrase or "" for item in items)
    return Answer("list" if items else "none", items, text)
