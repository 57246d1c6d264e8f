import json
import stat
from pathlib import Path

import pytest

from runner.cases import Case
from runner.report.privacy import Redactor
from runner.store.records import ZERO_SHOT, LeaderboardRow, Run
from tests.rigs.stores import DRUGS, always, listing, record

MODEL = "hosted_vllm//home/ann/tuned/checkpoint-9"
SETTINGS = {
    "endpoint": "https://gateway.example/token-in-path/v1",
    "parameters": {"temperature": 0.25, "extra_headers": {"x-team": "header-secret"}},
}


def fill(store, **run):
    cases = [
        Case(
            f"stay-{n}-id", f"person-{n}-id",
            {"prescriptions": (DRUGS[0], "P01BA") if n == 0 else (DRUGS[0],)},
            note="record-words",
            groups={
                "mrn": (f"mrn-{n}-value",),
                "doctor": ("doctor-common" if n < 6 else f"doctor-rare-{n}",),
                "language": ("Common tongue" if n else "Rare tongue",),
            },
        )
        for n in range(12)
    ]  # fmt: skip
    said = always(listing(DRUGS[1], "C98XX", "Zzyzx-qq") + "\n\nThese are reply-words.")
    record(store, cases, {MODEL: said}, run={"data_path": "/home/ann/ward-9.jsonl", **run})
    with store.writing() as db:
        path = f'$.identity.models."{MODEL}"'
        db.execute(
            "update runs set definition = json_set(definition, ?, json(?))", [path, json.dumps(SETTINGS)]
        )


PRIVATE = ["stay-3-id", "record-words", "reply-words", "zzyzx", "c98xx", "mrn-3-value", "doctor-rare"]
NEVER = ["person-3-id", "/home/ann", "ward-9", "token-in-path", "header-secret"]


def report(cli, *options):
    found = cli("report", "--out", "r.html", *options)
    assert found.status == 0
    return Path("r.html").read_text(encoding="utf-8").lower(), found.err


def test_the_default_report_can_be_shared(store, cli):
    fill(store)
    page, _ = report(cli)
    assert [text for text in PRIVATE + NEVER if text in page] == []
    shown = ["doctor-common", "(rarer values)", "rare tongue", "p01ba", "checkpoint-9", "version-2026-01"]
    assert [
        text for text in [*shown, "temperature=0.25", "gateway.example", "d" * 64] if text not in page
    ] == []


def test_restricted_data_also_keeps_rare_values_and_codes_back(store, cli):
    fill(store, restricted=True)
    page, _ = report(cli)
    assert "rare tongue" not in page and "p01ba" not in page
    assert "common tongue" in page and DRUGS[0].lower() in page


def test_cases_adds_the_text_with_a_warning_and_for_the_owner_alone(store, cli):
    fill(store)
    page, warning = report(cli, "--cases")
    assert [text for text in PRIVATE + NEVER if text in page] == PRIVATE
    assert "holds record text" in warning and "holds record text" in page
    assert stat.S_IMODE(Path("r.html").stat().st_mode) == 0o600
    page, _ = report(cli, "--cases", "--case-limit", 3)
    assert "stay-2-id" in page and "stay-3-id" not in page and "the first 3 cases" in page


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("together_ai/Qwen/Qwen3.8-Flash [agent, 3-shot]", "together_ai/Qwen/Qwen3.8-Flash [agent, 3-shot]"),
        ("codiesp/test", "codiesp/test"),
        ("/home/ann lee/models/mini", "mini"),
        ("hosted_vllm/~/models/mini", "hosted_vllm/mini"),
        ("../ann/mini", "mini"),
        ("C:\\Users\\ann\\mini", "mini"),
        ("at=https://ann:pw@host:8000/v1?key=k, x=1", "at=https://host:8000, x=1"),
        ("m [api_key=sk-1234, lora=/data/ann/lora]", "m [api_key=(hidden), lora=lora]"),
    ],
)
def test_settings_lose_their_folders_and_secrets(text, expected):
    rows = (LeaderboardRow("m", ZERO_SHOT, ("labs",)),)
    run = Run("r", 0, {"models": {"m": {"parameters": {"api_key": "sk-1234"}}}}, rows, "data", "")
    assert Redactor(run, cases=False).scrub(text) == expected
