import asyncio
import signal
import threading

import pytest

import runner
from runner import api
from tests.rigs.workbench import MODEL, invented_cases


def test_every_public_name_is_there():
    assert all(getattr(runner, name) for name in runner.__all__)
    with pytest.raises(AttributeError):
        _ = runner.nothing


def test_the_blocking_form_works_inside_a_running_loop_as_in_jupyter(bench, capsys):
    async def cell():
        return runner.evaluate(invented_cases(3), models=[MODEL, "baseline/frequent"])

    results = asyncio.run(cell())
    assert results.complete and [(row["model"], row["scored"]) for row in results.rows()] == [
        (MODEL, 3),
        ("baseline/frequent", 3),
    ]
    assert runner.load_results(results.run).rows() == results.rows()
    assert capsys.readouterr().out == ""


def test_evaluations_may_be_awaited_together(bench):
    async def both():
        return await asyncio.gather(
            *(runner.evaluate_async(bench.data, models=MODEL, quiet=True) for _ in range(2))
        )

    assert [results.complete for results in asyncio.run(both())] == [True, True]
    assert len(bench.server.seen) == 6


def test_cancelling_keeps_the_replies_that_are_paid_for(bench):
    bench.server.latency_s = 0.5

    async def cancelled():
        task = asyncio.create_task(runner.evaluate_async(bench.data, models=MODEL, concurrency=2, quiet=True))
        while not bench.server.seen and not task.done():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancelled())
    assert 0 < runner.load_results().rows()[0]["scored"] == len(bench.server.seen) < 6


def test_an_interrupt_ends_the_embedding_of_examples(bench, monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    (folder := bench.folder / "set").mkdir()
    bench.write(invented_cases(200), folder / "train.jsonl")
    bench.write(invented_cases(1), folder / "test.jsonl")
    embedded, passed_on, interrupt = [], threading.Event(), api._Evaluation.interrupt

    def embed(_, texts):
        embedded.extend(texts)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        passed_on.wait(60)
        return [[1.0]] * len(texts)

    monkeypatch.setattr(api._Evaluation, "interrupt", lambda it: (interrupt(it), passed_on.set()))
    monkeypatch.setattr("runner.matching.embedder.Embedder.embed_in_bulk", embed)
    with pytest.raises(KeyboardInterrupt):
        bench.evaluate(data=folder, shots=1, examples="similar")
    assert (len(embedded), bench.server.seen) == (64, [])


def test_texts_are_scored_and_leave_no_store(bench):
    cases = [{"id": n, "note": "n", "gold": {"diagnoses": ["I10"]}} for n in (1, 2, 3)]
    results = runner.score_texts({1: "- Hypertension", 2: ["J18.9"], 9: "I10"}, cases)
    assert (results.rows()[0]["micro_f1"], results.complete) == (0.5, False)
    assert (results.as_json()["missing_ids"], results.as_json()["unknown_ids"]) == (["3"], ["9"])
    assert not (bench.folder / "cache").exists()
