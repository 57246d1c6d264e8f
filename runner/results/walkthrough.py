"""One case from prompt to score."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from runner.cases import Dataset
from runner.codes import Vocabulary
from runner.digest import as_text
from runner.errors import InputError
from runner.prompting.record import parts_for, record_of
from runner.prompting.templates import Prompts
from runner.provider.call import Message
from runner.provider.reply import read_reply
from runner.results.error_analysis import FLAG_TEXTS
from runner.results.run_data import data_of
from runner.results.vocabularies import title_of, vocabulary_of
from runner.scoring.answers import ScoredAnswer, ScoredItem
from runner.scoring.counts import NO_LABEL, WRONG, Gold, f1, pooled
from runner.scoring.label_set import within
from runner.store import Store
from runner.store.replies import StoredReply, look_up, messages_of
from runner.store.results import Scope
from runner.store.runs import all_runs, invocations
from runner.tasks import Task


@dataclass(frozen=True)
class Step:
    """A message sent, a reply (`assistant`, `reasoning`, `tool call`), or the `provider`'s verdict."""

    role: str
    text: str
    raw: Mapping[str, Any] | None = None
    """A reply as it is stored."""


@dataclass(frozen=True)
class JudgedCode:
    code: str
    title: str | None
    verdict: str
    """A predicted code is `right`, `wrong`, or near, as in `same category`. Gold is `found` or `missed`."""


@dataclass(frozen=True)
class JudgedItem:
    written: str | None
    phrase: str | None
    method: str
    similarity: float
    invented: bool
    codes: Sequence[JudgedCode]
    flags: Sequence[str]

    @property
    def remark(self) -> str:
        """What a reader should know beside the method, in brackets."""
        remarks = ["invented code"] * self.invented + [
            FLAG_TEXTS[flag][0].lower() for flag in self.flags if flag != self.method
        ]
        return f" ({'; '.join(remarks)})" if remarks else ""


@dataclass(frozen=True)
class Walkthrough:
    case_id: str
    task: str
    label: str
    repeat: int
    outcome: str
    reprompts: int
    truncated: bool
    cut_off: bool
    conversation: Sequence[Step]
    items: Sequence[JudgedItem]
    gold: Sequence[JudgedCode]
    levels: Sequence[Mapping[str, Any]]
    micro_f1: float
    record: str | None = None
    """For an answer with no messages to show it: the parts of the case's record that the task covers."""
    record_missing: str | None = None
    """Why such an answer has no `record`."""

    @property
    def steps(self) -> list[Step]:
        """The conversation, after the record if that is given apart."""
        text = self.record_missing or self.record
        return [*([] if text is None else [Step("record", text)]), *self.conversation]


class RecordFinder:
    """The records in a scope's data. It is read only if one is asked for, wherever a run last found it."""

    def __init__(self, scope: Scope) -> None:
        self._store = scope.store
        runs = (run for run in all_runs(scope.store) if run.identity["data"] == scope.run.identity["data"])
        self._runs = sorted(runs, key=lambda run: run.id != scope.run.id)

    def find(self, case_id: str, task: Task) -> tuple[str | None, str | None]:
        """The record, or else why there is none."""
        if self._dataset is not None:
            record = record_of(self._dataset.get(case_id), parts_for(task))
            return self._prompts.record(record).strip(), None
        if not any(run.data_path for run in self._runs):
            return None, "The record cannot be shown, as the cases were not read from a file."
        return None, (
            "The record cannot be shown, as the run's data has moved or changed. To say where it is now: "
            f"python -m runner score {self._runs[0].id} --data PATH"
        )

    @cached_property
    def _dataset(self) -> Dataset | None:
        found = (data_of(run, invocations(self._store, run.id)[0]) for run in self._runs)
        return next((dataset for dataset in found if dataset is not None), None)

    @cached_property
    def _prompts(self) -> Prompts:
        return Prompts()


def walk_through(scopes: Sequence[Scope], case_id: str, labels: Sequence[str]) -> list[Walkthrough]:
    """Every answer of those rows to one case. Raises InputError if there is none."""
    places = [(scope, ids.index(case_id)) for scope in scopes if case_id in (ids := scope.selected())]
    if not places:
        tasks = " or ".join(scope.task for scope in scopes)
        raise InputError(
            f"The run has no case {case_id!r} for {tasks}. Without --case, `show` lists the ids."
        )
    records = RecordFinder(scopes[0])
    found = [
        each
        for scope, place in places
        for each in walkthroughs(scope.only(place), vocabulary_of(scope), labels, records)
    ]
    if not found:
        raise InputError(
            f"Case {case_id!r} has no answer from {', '.join(labels)}. `runs` shows what is left."
        )
    return found


def walkthroughs(
    scope: Scope, vocabulary: Vocabulary, labels: Iterable[str], records: RecordFinder
) -> Iterator[Walkthrough]:
    """The answers in a scope, row by row."""
    gold = dict(scope.gold())
    # A baseline reads no record, so it is given one only where there is no model to show it.
    models = {row.label for row in scope.run.rows if not row.is_baseline}
    for label in labels:
        for answer in list(scope.answers(label)):
            if answer.case_id in gold:
                found = _walkthrough(scope, answer, gold[answer.case_id], vocabulary)
                if not answer.turns and (label in models or not models):
                    record, missing = records.find(answer.case_id, scope.task)
                    found = replace(found, record=record, record_missing=missing)
                yield found


def _walkthrough(
    scope: Scope, answer: ScoredAnswer, codes: Sequence[str], vocabulary: Vocabulary
) -> Walkthrough:
    gold = Gold(codes, vocabulary, scope.label_set())
    codes = within(gold.labels, codes)
    given = {gold.place(code)[0] for item in answer.items for code in item.codes}
    return Walkthrough(
        answer.case_id, answer.task, answer.label, answer.repeat, answer.outcome, answer.reprompts,
        answer.truncated, answer.cut_off,
        conversation=list(_conversation(scope.store, answer.turns)) or [Step("answer", answer.text)],
        items=[judge(item, gold, vocabulary) for item in answer.items],
        gold=[
            JudgedCode(
                code, title_of(code, vocabulary), "found" if gold.place(code)[0] in given else "missed"
            )
            for code in codes
        ],
        levels=[
            {"name": name, "tp": tp, "fp": fp, "fn": fn, "f1": f1(tp, fp, fn)}
            for name, (tp, fp, fn) in zip(scope.levels, answer.counts, strict=True)
        ],
        micro_f1=f1(*pooled(answer.counts)),
    )  # fmt: skip


def judge(item: ScoredItem, gold: Gold, vocabulary: Vocabulary) -> JudgedItem:
    verdicts = {gold.finest: "right", WRONG: "wrong", NO_LABEL: "no label"}
    codes = []
    for code in item.codes:
        _, level = gold.place(code)
        verdict = verdicts.get(level) or f"same {vocabulary.levels[level]}"
        codes.append(JudgedCode(code, title_of(code, vocabulary), verdict))
    flags = tuple(item.flags or ())
    return JudgedItem(item.written, item.phrase, item.method, item.similarity, item.invented, codes, flags)


def _conversation(store: Store, turns: Sequence[str]) -> Iterator[Step]:
    """Each request repeats the conversation so far; only what it adds is given."""
    sent: list[Message] = []
    for key in turns:
        messages = messages_of(store, key)
        added = messages[len(sent) :] if messages[: len(sent)] == sent else messages
        if sent and added and added is not messages and added[0].get("role") == "assistant":
            added = added[1:]  # The last reply, sent back.
        for message in added:
            yield Step(message["role"], as_text(message.get("content")))
        sent = messages
        stored = look_up(store, key)
        if isinstance(stored, StoredReply):
            yield from _reply_steps(stored.raw)
        elif stored:
            yield Step("provider", f"The prompt was rejected: {stored.value}.")


def _reply_steps(raw: Mapping[str, Any]) -> Iterator[Step]:
    reply = read_reply(raw)
    message = (raw.get("choices") or [{}])[0].get("message") or {}
    if isinstance(reasoning := message.get("reasoning_content"), str) and reasoning:
        yield Step("reasoning", reasoning)
    refusal = message.get("refusal") or (message.get("provider_specific_fields") or {}).get("refusal")
    yield Step("assistant", reply.text or str(refusal or ""), raw)
    for call in reply.tool_calls:
        yield Step("tool call", f"{call.name}({call.arguments})")
    if reply.finish in ("length", "content_filter"):
        yield Step("provider", f"The reply ended early: {reply.finish}.")
