import io

import pytest
from rich.console import Console

from runner.engine.progress import Progress, RowProgress, TaskProgress
from runner.tasks import TASKS
from runner.terminal.live_view import frame, plain_line
from runner.terminal.units import amount, duration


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
    assert "Spent unknown now" in drawn(shown)[-1] and "unknown" in plain_line(shown)


@pytest.mark.parametrize(("count", "text"), [(999, "999"), (1000, "1.0k"), (9960, "10k"), (999_600, "1.0M")])
def test_amounts_take_four_characters(count, text):
    assert amount(count) == text


def test_durations():
    assert [duration(it) for it in (None, 59.6, 7, 7260)] == ["?", "1m00s", "7s", "2h01m"]
