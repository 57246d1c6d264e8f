import io

import pytest
from rich.console import Console

from runner.terminal.preparing import announce_reading, quote_progress, starting
from tests.rigs.fake_clock import fake_clock


def test_a_large_quote_shows_a_line_at_once_and_then_ever_fewer(capsys):
    with fake_clock() as clock, quote_progress() as show:
        for done in range(0, 10_001, 1000):
            show(done, 10_000)
            clock.now += 1
    lines = "".join(f"Quoting 10,000 answers: {share}%\n" for share in (0, 10, 30, 70))
    assert capsys.readouterr() == ("", lines)


def test_small_work_shows_nothing_and_a_large_folder_is_named(tmp_path, capsys):
    with quote_progress() as show:
        show(0, 100)
    announce_reading("sample")
    announce_reading(tmp_path)
    assert capsys.readouterr() == ("", "")
    (tmp_path / "test.jsonl").write_bytes(bytes(6_000_000))
    announce_reading(tmp_path)
    assert capsys.readouterr() == ("", f"Reading {tmp_path} (6 MB)...\n")


def test_a_packed_file_and_a_training_split_count_as_large(tmp_path, capsys):
    (tmp_path / "train.jsonl").write_bytes(bytes(6_000_000))
    (packed := tmp_path / "cases.parquet").write_bytes(bytes(2_000_000))
    announce_reading(tmp_path)
    announce_reading(tmp_path, with_training=True)
    announce_reading(packed)
    assert capsys.readouterr().err == f"Reading {tmp_path} (6 MB)...\nReading {packed} (2 MB)...\n"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_told_that_a_run_is_starting(is_terminal, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    console = Console(file=io.StringIO(), force_terminal=is_terminal)
    with starting(console):
        assert ("Starting..." in console.file.getvalue()) is is_terminal
