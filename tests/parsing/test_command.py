import json

import pytest
from typer.testing import CliRunner

from runner.cli.app import make_app
from runner.errors import InputError

ANSWER = "1. H81.09 – Ménière disease\r\n2. Gout\r\n"


def run(data, *arguments):
    return CliRunner().invoke(make_app(), ["parse", *arguments], input=data, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_any_usual_encoding_is_read(encoding):
    assert json.loads(run(ANSWER.encode(encoding), "diagnoses", "--json")) == {
        "outcome": "list",
        "items": [{"code": "H81.09", "phrase": "Ménière disease"}, {"code": None, "phrase": "Gout"}],
    }


def test_listing_is_readable():
    assert run(ANSWER.encode(), "diagnoses") == "list: 2 items\n  H81.09  Ménière disease\n  -       Gout\n"


def test_empty_input_is_unreadable():
    assert json.loads(run(b"", "labs", "--json")) == {"outcome": "unreadable", "items": []}


def test_bytes_that_are_no_text_are_refused():
    with pytest.raises(InputError, match="not text"):
        run(bytes(range(255)), "labs")


def test_an_answer_cannot_drive_the_terminal():
    assert run(b"- \x1b[31mSepsis\x1b[0m", "diagnoses") == "list: 1 item\n  Sepsis\n"


@pytest.mark.parametrize(("data", "task", "cause"), [(b"", "drugs", "Unknown task"), (None, "labs", "16 MB")])
def test_bad_input_names_its_cause(data, task, cause):
    with pytest.raises(InputError, match=cause):
        run(b"x" * 16_000_001 if data is None else data, task)
