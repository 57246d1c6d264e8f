import importlib
import os
import subprocess
import sys

import pytest

from runner.strategy.failures import explain
from runner.strategy.fingerprint import fingerprint

CELL = """
import functools, re
PROMPTS = {"diagnoses": "List them"}
WORDS = {"one", "two", "three"}
PATTERN = re.compile("a+")
log, calls = [], 0

class Picker:
    def __init__(self): self.top = 5
    def pick(self): return "first"

@functools.cache
def helper(n=3): return helper(n - 1) if n else "base"

picker = Picker()

def make(suffix):
    async def answer(question, ask):
        global calls
        calls += 1
        log.append(question)
        return [PROMPTS, [word in WORDS for word in "xy"], PATTERN, helper(), picker.pick(), suffix, 0.5]
    return answer

answer = make("!")
"""


PINNED = "9e04996805240764b81c56a566d03f7cd71ce19879e3bf418952616c80e66f39"


def typed(source):
    """As at a prompt, where a function has no file."""
    names = {"__name__": "typed_cell"}
    exec(compile(source, "<stdin>", "exec"), names)
    return names


@pytest.fixture(autouse=True)
def module_of_cell(monkeypatch):
    monkeypatch.setitem(sys.modules, "typed_cell", type(sys)("typed_cell"))


@pytest.mark.parametrize(
    "edit",
    [("0.5", "0.6"), ("List them", "Name them"), ("two", "2"), ("a+", "b+"), ("first", "last"),
     ("= 5", "= 6"), ("base", "end"), ("n=3", "n=4"), ("!", "?")],
)  # fmt: skip
def test_an_edit_to_anything_that_it_uses_changes_it(edit):
    assert fingerprint(typed(CELL.replace(*edit))["answer"]) != fingerprint(typed(CELL)["answer"])


def test_comments_other_cells_logs_and_counters_do_not():
    names = typed("# A comment.\nunused = 1\n" + CELL)
    names["log"].append("a question")
    names["calls"] += 1
    assert fingerprint(names["answer"]) == fingerprint(typed(CELL)["answer"])


def test_it_is_the_same_in_every_process():
    script = f"{CELL}\nfrom runner.strategy.fingerprint import fingerprint\nprint(fingerprint(answer))"
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    "source",
    [
        "import my_helpers\nasync def answer(q, ask): return my_helpers.text()",
        "async def answer(q, ask):\n    from my_helpers import text\n    return text()",
    ],
)
def test_it_covers_the_users_other_modules(tmp_path, monkeypatch, source):
    monkeypatch.syspath_prepend(tmp_path)
    found = set()
    for text in ("short", "a longer one"):
        (tmp_path / "my_helpers.py").write_text(f"def text(): return {text!r}")
        importlib.invalidate_caches()
        found.add(fingerprint(typed(source)["answer"]))
        sys.modules.pop("my_helpers", None)
    assert len(found) == 2


def imported(folder, source):
    (path := folder / "typed_cell.py").write_text(source)
    names = {"__name__": "typed_cell"}
    exec(compile(source, str(path), "exec"), names)
    return names["answer"]


def test_code_in_a_file_has_one_checksum_in_every_version_of_python(tmp_path):
    assert fingerprint(imported(tmp_path, CELL)) == PINNED
    assert fingerprint(imported(tmp_path, CELL.replace("first", "last"))) != PINNED


def test_code_that_was_edited_after_its_import_is_not_taken_for_the_edit(tmp_path):
    old = imported(tmp_path, CELL)
    new = imported(tmp_path, CELL.replace("0.5", "0.25"))
    assert fingerprint(old) != fingerprint(new)


def test_a_message_is_shown_only_if_the_source_holds_it():
    shown = []
    for key in ("codes", "SECRET".lower()):
        try:
            {}[key]
        except KeyError as error:
            shown.append(explain(error).partition(",")[0])
    assert shown == ["KeyError (codes)", "KeyError"]
