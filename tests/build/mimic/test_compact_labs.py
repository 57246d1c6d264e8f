import json
import re

import pytest

from benchmarks.token_estimate import count_tokens
from runner.build.mimic import build_mimic
from runner.build.mimic.compact_labs import LEGEND, LabResult, compact_labs
from runner.cases import load_dataset
from runner.errors import InputError
from tests.rigs.invented_mimic import contents, write_hospital
from tests.rigs.stores import cli

__all__ = ["cli"]

_HEAD = re.compile(r"(.*?)(?: \[([^\]]*)\])?(?=: d-?\d+: )")
_ENTRY = re.compile(
    r'(?:[:;] d(-?\d+): |, )(?:\[([^\]]*)\] )?("(?:[^"\\]|\\.)*"|[^,;*(]+?)(?:(\*)| \((\w+)\))?(?=[,;]|$)'
)


def read_compact(text):
    """Each line's results as (day, the sentence that the default form has)."""
    for line in text.split("\n")[1:]:
        head = _HEAD.match(line)
        label, scale, at, day, results = head[1], head[2] or "", head.end(), None, []
        while at < len(line):
            entry = _ENTRY.match(line, at)
            at, day, scale = entry.end(), entry[1] or day, (entry[2] or scale).replace("no unit or range", "")
            unit, _, span = scale.partition("range ")
            value = json.loads(entry[3]) if entry[3].startswith('"') else entry[3]
            words = " ".join(filter(None, (value, unit.removesuffix(", "), span and f"(range {span})")))
            flag = "abnormal" if entry[4] else entry[5]
            results.append((day, f"{label}: {words}{f', {flag}' if flag else ''}."))
        yield results


def read_sentences(text):
    draws = [draw.split("\n") for draw in text.split("\n\n") if draw]
    return [(re.match(r"Day (-?\d+)", draw[0])[1], line) for draw in draws for line in draw[1:]]


def build_both(root, vocab, folder):
    for form in ("sentences", "compact"):
        build_mimic(root, folder / form, vocab=vocab, labs=form)
    return folder / "sentences", folder / "compact"


def assert_same_results(sentences, compact):
    """Returns how many there are."""
    count = 0
    for long, short in zip(load_dataset(sentences), load_dataset(compact), strict=True):
        expected, lines = read_sentences(long.labs), list(read_compact(short.labs))
        assert sorted(result for line in lines for result in line) == sorted(expected)
        for line in lines:
            in_order = iter(expected)
            assert all(result in in_order for result in line)
        assert (long.id, long.gold, long.note) == (short.id, short.gold, short.note)
        count += len(expected)
    return count


def test_a_test_has_one_line_and_its_scale_is_repeated_only_when_it_changes():
    results = [
        LabResult(1, "Sodium", 1, "131", "mEq/L", "135-145", "abnormal"),
        LabResult(2, "Casts (Urine)", 1, 'few; "waxy"*', None, None, None),
        LabResult(1, "Sodium", 1, "140", "mEq/L", "135-145", "delta"),
        LabResult(1, "Sodium", 3, "134", "mEq/L", "133-145", None),
        LabResult(1, "Sodium", 3, "ERROR", None, None, None),
    ]
    assert compact_labs(results).split("\n") == [
        LEGEND,
        "Sodium [mEq/L, range 135-145]: d1: 131*, 140 (delta); d3: [mEq/L, range 133-145] 134, "
        "[no unit or range] ERROR",
        r'Casts (Urine): d1: "few; \"waxy\"*"',
    ]
    assert compact_labs([]) == ""


def test_the_default_is_sentences_and_results_name_the_compact_form(bench, cli, tmp_path):
    root = write_hospital(tmp_path / "mimic")
    sentences, compact = build_both(root, root / "vocab", tmp_path)
    assert assert_same_results(sentences, compact) > 3
    assert (
        "--data ./codiesp " in cli("build", "mimic", root, "--out", "codiesp", "--vocab", root / "vocab").out
    )
    assert contents(tmp_path / "codiesp") == contents(sentences)
    cli("build", "mimic", root, "--out", "short", "--vocab", root / "vocab", "--labs", "compact")
    run = ("--data", "short", "--models", "baseline/frequent", "--tasks", "diagnoses")
    shown = cli(*run).out
    cli("report", "--out", "report.html")
    for text in (shown, cli(*run, "--json").out, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "in the compact form" in " ".join(text.split())
    with pytest.raises(InputError, match="sentences or compact"):
        build_mimic(root, tmp_path / "other", labs="short")


def test_the_demo_keeps_every_result_in_at_most_055_of_the_tokens(shared_data, tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")  # So that what `count_tokens` sets is undone.
    folders = build_both(shared_data / "mimic-iv-demo", shared_data / "vocab", tmp_path)
    assert assert_same_results(*folders) > 30_000
    long, short = (count_tokens(load_dataset(it), ["diagnoses"]) for it in folders)
    assert all(after <= 0.55 * before for before, after in zip(long, short, strict=True))
