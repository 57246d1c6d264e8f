"""The Python API. docs/python.md says which names are public."""

import asyncio
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from runner import interrupts
from runner.api_results import Names, Origin, Results, ScratchFolder, row_choice
from runner.build.named import open_data
from runner.cases import Case, Dataset
from runner.cases.columns import Columns
from runner.cases.frames import Frame
from runner.cases.layout import Layout
from runner.engine.execution import Execution
from runner.engine.loop import run_and_close
from runner.engine.quote import Quote
from runner.engine.run import quoted
from runner.engine.run import run as run_evaluation
from runner.engine.run_file import read_settings
from runner.engine.settings import Settings
from runner.errors import InputError
from runner.matching.embedder import DEFAULT_EMBEDDING_MODEL
from runner.results.imported_answers import score_answers
from runner.results.load import load_summary
from runner.store import Store
from runner.store.python_calls import python_call
from runner.store.records import Invocation
from runner.tasks import as_task
from runner.terminal.console import make_console
from runner.terminal.live import Display
from runner.terminal.quote import print_quote

Data = str | Path | Dataset | Frame | Iterable[Case | Mapping[str, Any]]

_ONE_AT_A_TIME = threading.Lock()  # litellm's connections belong to the process, and to one event loop.


def load_cases(
    data: Data = "sample",
    *,
    vocab: str | Path | None = None,
    columns: Columns | None = None,
    long: bool = False,
) -> Dataset:
    """Validated cases, from what `--data` takes, or from a DataFrame, dictionaries or `Case` objects."""
    if isinstance(data, Dataset) and (columns or long):
        raise InputError("These cases are loaded already. Give columns and long to load_cases.")
    return _load(data, Layout.of(columns, long), vocab)


def _load(data: Data, layout: Layout, vocab: str | Path | None = None) -> Dataset:
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | Path):
        return open_data(data, vocab=None if vocab is None else Path(vocab), layout=layout)
    return Dataset.from_cases(data, layout=layout)


def load_results(
    run: Names = None,
    *,
    cache: str | Path = "cache",
    all: bool = False,
    models: Names = None,
    tasks: Names = None,
    min_cases: int | None = None,
) -> Results:
    """The figures of a stored run or result, by default the run last worked on.

    Several ids, or `all` for every run on the same data, make one table. `models` keeps the rows that have
    one of those texts in their label.
    """
    choice = {"every": all, "min_cases": min_cases, **row_choice(models, tasks)}
    with Store(cache, create=False) as store:
        summary = load_summary(store, [run] if isinstance(run, str) else run or (), **choice)
    return Results(summary, Origin.of(summary, cache, **choice))


def score_texts(
    answers: Mapping[Any, str | Sequence[str] | None] | Frame | str | Path,
    data: Data,
    *,
    task: str | None = None,
    name: str | None = None,
    matcher: str = "clinical",
    embedding_model: str = DEFAULT_EMBEDDING_MODEL,
    cache: str | Path | None = None,
    columns: Columns | None = None,
    long: bool = False,
    labels: str | Path | Iterable[str] | None = None,
    corrections: str | Path | None = None,
) -> Results:
    """Score answers made elsewhere: a mapping of case id to text or to codes, a DataFrame, or a file.

    With `cache`, they are recorded there as a run, for `compare` and `report`. `columns` and `long`
    describe the answers and the data, as they do for `score`. `labels` is a file, or the codes themselves.
    """
    layout = Layout.of(columns, long)
    dataset = _load(data, layout.for_cases())
    given = read_settings({"labels": labels, "corrections": corrections})
    arguments = {
        "answers": answers, "data": data, "task": task, "name": name, "matcher": matcher, "cache": cache,
        "embedding_model": None if embedding_model == DEFAULT_EMBEDDING_MODEL else embedding_model,
        "columns": columns, "long": long or None, "labels": labels, "corrections": corrections,
    }  # fmt: skip
    scratch = None if cache else ScratchFolder()
    folder = scratch.path if scratch else Path(cache or "")
    with Store(folder) as store:
        scored = score_answers(
            store,
            dataset,
            Path(answers) if isinstance(answers, str | PathLike) else answers,
            tasks=None if task is None else [as_task(task)],
            name=name,
            matcher=matcher,
            embedding_model=embedding_model,
            layout=layout.for_answers(dataset.layout),
            command=_call("score_texts", arguments),
            labels=given.labels,
            corrections=given.corrections,
        )
    return Results(scored.summary, Origin.of(scored.summary, folder, scratch), scored.extras)


def quote(data: Data | None = None, *, config: str | Path | None = None, **options: Any) -> dict[str, Any]:
    """What `evaluate` would cost: the `quote` object of `--dry-run --json`. Nothing is sent."""
    settings, dataset = _read(data, config, options)

    def simulate() -> dict[str, Any]:
        with quoted(settings, dataset) as (estimate, _):
            return estimate.as_json()

    if not _has_running_loop():
        return simulate()
    thread = ThreadPoolExecutor(1, "clibench")  # As in Jupyter. The simulation needs a loop of its own.
    try:
        return thread.submit(simulate).result()
    finally:
        thread.shutdown(wait=False)


def evaluate(
    data: Data | None = None,
    *,
    config: str | Path | None = None,
    yes: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Results:
    """Run an evaluation, and block until it ends. It works inside Jupyter's running event loop.

    `options` are the flags of `run`, with underscores. A run above $1, or at an unknown price, needs `yes`
    or `budget`. A KeyboardInterrupt waits briefly for paid replies before it is raised.
    """
    command = _call("evaluate", {"data": data, "config": config, **options, "yes": yes or None})
    evaluation = _Evaluation(*_read(data, config, options), command, yes=yes, quiet=quiet)
    try:
        return evaluation.outcome.result()
    except KeyboardInterrupt:
        evaluation.interrupt()
        try:
            evaluation.outcome.exception()
        finally:
            evaluation.interrupt()
        raise


async def evaluate_async(
    data: Data | None = None,
    *,
    config: str | Path | None = None,
    yes: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Results:
    """`evaluate`, without blocking the caller's event loop. Cancelling it interrupts the run."""
    command = _call("evaluate", {"data": data, "config": config, **options, "yes": yes or None})
    evaluation = _Evaluation(
        *await asyncio.to_thread(_read, data, config, options), command, yes=yes, quiet=quiet
    )
    outcome = asyncio.wrap_future(evaluation.outcome)
    try:
        return await asyncio.shield(outcome)
    except asyncio.CancelledError:
        evaluation.interrupt()
        try:
            await asyncio.gather(outcome, return_exceptions=True)
        finally:
            evaluation.interrupt()
        raise


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _read(
    data: Data | None, config: str | Path | None, options: Mapping[str, Any]
) -> tuple[Settings, Dataset]:
    settings = read_settings(options, None if config is None else Path(config))
    source = settings.data if data is None else data
    return settings, load_cases(source, vocab=settings.vocab, columns=settings.columns, long=settings.long)


def _call(function: str, arguments: Mapping[str, Any]) -> str:
    """Cases and answers that are held in Python appear as a variable, so that `runs` shows no record."""
    values, by_name = dict(arguments), {}
    for name, variable in (("answers", "answers"), ("data", "cases")):
        if not isinstance(values.get(name), str | PathLike | None):
            by_name[name] = variable
            del values[name]
    return python_call(function, values, by_name)


class _Evaluation:
    """An evaluation on a thread and an event loop of its own. It is the run's `Frontend`."""

    def __init__(self, settings: Settings, dataset: Dataset, command: str, *, yes: bool, quiet: bool) -> None:
        self.command = command
        self._settings, self._dataset, self._yes, self._quiet = settings, dataset, yes, quiet
        self._console = make_console(stderr=True)
        self._loop = asyncio.new_event_loop()
        self._execution: Execution | None = None
        self._interrupted = threading.Event()
        self.outcome: Future[Results] = Future()
        self.outcome.set_running_or_notify_cancel()
        threading.Thread(target=self._run, name="clibench").start()

    def interrupt(self) -> None:
        """A call made before the loop starts ends the quote, or else stops the run before it sends."""
        self._interrupted.set()
        with suppress(RuntimeError):  # It has ended.
            self._loop.call_soon_threadsafe(self._interrupt_on_loop)

    def _interrupt_on_loop(self) -> None:
        if self._execution:
            self._execution.interrupt()

    def _run(self) -> None:
        interrupts.listen(self._interrupted)
        try:
            with _ONE_AT_A_TIME:
                ending = run_evaluation(self._settings, self._dataset, self, lambda *_: interrupts.check())
        except BaseException as error:
            self.outcome.set_exception(error)
        else:
            origin = Origin.of(ending.summary, self._settings.cache)
            self.outcome.set_result(Results(ending.summary, origin, ending.extras))
        finally:
            self._loop.close()

    def show(self, quote: Quote) -> None:
        if not self._quiet:
            print_quote(self._console, quote, by_task=False)

    def confirm(self, quote: Quote) -> None:
        if not self._yes:
            raise InputError(
                f"This run would cost {quote.in_words}. Pass yes=True to accept, or budget=USD to cap it."
            )

    def starting(self) -> AbstractContextManager[object]:
        return nullcontext()

    def execute(self, execution: Execution) -> Invocation:
        self._execution = execution
        with nullcontext() if self._quiet else Display(self._console, execution.progress):
            return run_and_close(self._loop, execution.run())
