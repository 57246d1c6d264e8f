import io

import pytest
from rich.console import Console

from runner.engine.progress import Progress, RowProgress, TaskProgress
from runner.tasks import TASKS
from runner.terminal.live_view import frame, plain_line
from runner.terminal.units import amount, dollar_range, duration
from tests.rigs.fake_clock import fake_clock, simulate
from tests.rigs.loopback import Loopback
from tests.rigs.workbench import MODEL, invented_cases


def progress(labels):
    figures = {"total": 119_000, "done": 59_500, "tp": 2, "fp": 3, "fn": 3, "hits": 1200, "retries": 7}
    tasks = {task: TaskProgress(**figures, failures=2, spent_usd=12.5) for task in TASKS}
    return Progress("abc", [RowProgress(label, tasks) for label in labels], budget_usd=900)


def drawn(progress, **options):
    console = Console(file=io.StringIO(), width=80)
    console.print(frame(progress, 80, 24, **options))
    return console.file.getvalue().splitlines()


def test_sixteen_models_and_the_baselines_fit_80_by_24():
    labels = [f"fireworks_ai/accounts/fireworks/models/glm-5p{n}-flash" for n in range(18)]
    lines = drawn(progress(labels))
    assert len(lines) <= 23 and all(len(line) <= 80 for line in lines)
    assert lines[18].split() == ["glm-5p17-flash", *["50%", ".40"] * 4, "4.8k", "28", "8", "$50.00"]


def test_a_few_models_get_a_line_for_each_task_and_names_stay_text():
    lines = drawn(progress(["a/[bold]x\x1b[2J"]), ascii_only=True)
    assert lines[1].startswith(r"a/[bold]x\x1b[2J") and all(line.isascii() for line in lines)
    assert lines[2].split() == [
        "diagnoses",
        "#########---------",
        "60k/119k",
        "0.400",
        "1.2k",
        "7",
        "2",
        "$12.50",
    ]


def test_an_unknown_price_shows_as_unknown():
    shown = progress(["a/b"])
    shown.rows[0].tasks["labs"].spent_usd = None
    assert "Spent unknown on" in drawn(shown)[-1] and "unknown" in plain_line(shown)


@pytest.mark.parametrize(("count", "text"), [(999, "999"), (1000, "1.0k"), (9960, "10k"), (999_600, "1.0M")])
def test_amounts_take_four_characters(count, text):
    assert amount(count) == text


def test_durations():
    assert [duration(it) for it in (None, 59.6, 7, 7260)] == ["?", "1m00s", "7s", "2h01m"]


def test_ranges_are_rounded_outwards():
    ranges = [dollar_range(*it) for it in ((0.001, 0.009), (0.049, 0.07), (4.399, 95.2), (999.9, 1200))]
    assert ranges == ["<$0.01", "$0.04-0.07", "$4.39-96", "$999-1,200"]


def test_paid_answers_that_wait_for_matching_are_progress():
    row = RowProgress("a/b", {"labs": TaskProgress(total=4, done=1, bought=3)})
    shown = Progress("abc", [row])
    with fake_clock() as clock, row.scoring("labs"), row.scoring("labs"):
        assert not row.waits_for
        clock.now += 2
        lines = drawn(shown, ascii_only=True)
        assert "a/b 0.000 (waiting: matching)" in plain_line(shown)
    assert lines[1].startswith("a/b (waiting: matching)")
    assert lines[2].split()[1:3] == ["####+++++++++-----", "3/4"]
    assert lines[3].startswith("3 of 4 answers") and "ETA" not in lines[3] and "on 3 replies" in lines[4]
    assert lines[5] == "Waiting for matching (2 answers)." and not row.waits_for


@pytest.mark.parametrize(
    ("options", "quota", "is_limited"), [({}, None, False), ({"rpm": 60}, None, True), ({}, 60, True)]
)
def test_a_row_says_when_it_waits_for_a_rate_limit(tmp_path, monkeypatch, options, quota, is_limited):
    waits, tick = set(), RowProgress.tick
    monkeypatch.setattr(RowProgress, "tick", lambda row: (waits.update(row.waits_for), tick(row)))
    server = Loopback(rpm=quota, latency_s=2)
    simulate(server, invented_cases(40), tmp_path, models=MODEL, **options)
    assert waits == ({"rate limit"} if is_limited else set())


def test_the_embedded_model_says_what_it_is_doing():
    shown = progress(["embedded/x"])
    assert "The model is" not in drawn(shown)[-1] + plain_line(shown)
    shown.embedded_activity = lambda: "loading"
    assert drawn(shown)[-1] == "The model is loading." and plain_line(shown).endswith(drawn(shown)[-1])


def test_a_wait_fits_beside_many_models():
    shown = progress([f"fireworks_ai/accounts/fireworks/models/glm-5p{n}-flash" for n in range(18)])
    shown.rows[0].is_rate_limited = lambda: True
    lines = drawn(shown)
    assert "(limit)" in lines[1] and len(lines[1]) == len(lines[2]) and len(lines) <= 23
    assert lines[-1] == "Waiting for a rate limit (1 row)."
