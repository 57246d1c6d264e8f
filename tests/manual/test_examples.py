"""Run each command that the manual or `--help` shows, on invented data and against the stand-in provider."""

import io
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import runner
from runner.build.mimic import build_mimic
from runner.build.mimic.sources import map_files
from tests.conftest import ROOT
from tests.manual.pages import PAGES, commands, example_files, invocations, tokens
from tests.rigs.invented_mimic import write_hospital
from tests.rigs.loopback import Loopback, default_answer
from tests.rigs.stores import cli
from tests.rigs.workbench import CLAUDE, MODEL, invented_cases

__all__ = ["cli"]

NOT_RUN = {"nearest", "similar"}
"""These need the embedding model, so only their flags are checked."""
SHARD = "$SLURM_ARRAY_TASK_ID"
PRICES = {"new-model": {"litellm_provider": "openai", "input_cost_per_token": 1e-7}}


def answer(seen):
    return default_answer(seen) + "\n- Sore joints"


def write_reader_files():
    """What the manual takes the reader to have."""
    Path("codiesp-cases").mkdir()
    for split, count in (("test", 3), ("train", 4)):
        cases = invented_cases(count, ("diagnoses", "procedures", "labs"))
        cases[0] |= {"id": "a1", "groups": {"sex": ["F"]}}
        Path(f"codiesp-cases/{split}.jsonl").write_text("\n".join(map(json.dumps, cases)))
    files = {
        "release/test/testD.tsv": "a\ti10\n",
        "release/test/testP.tsv": "a\t0ttb\n",
        "release/test/text_files/a.txt": "Caída.",
        "release/test/text_files_en/a.txt": "A fall.",
        "terse-prompts/role.jinja": "Be brief.",
        "answers.csv": "id,text\na1,Hypertension\nc1,I10\nc2,Pneumonia\n",
        "mine.csv": "id,text\na1,Hypertension\nc1,I10\nc2,Sepsis\n",
        "top50.txt": "I10\n",
        "review.csv": "task,phrase,codes\ndiagnoses,High pressure,I10\n",
        "prices-copy.json": json.dumps(PRICES),
    }
    for name, text in [*files.items(), *(file for page in PAGES for file in example_files(page))]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    shutil.make_archive("codiesp", "zip", "release")
    shutil.copytree(ROOT / "examples", "examples")
    hospital = write_hospital(Path("physionet.org"), notes=True)
    build_mimic(hospital, Path("data/mimic"), vocab=hospital / "vocab")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder with some runs, and what the manual's placeholders stand for in it."""
    folder = tmp_path_factory.mktemp("study")
    with Loopback(answer=answer) as server, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, value in server.env("openai", "anthropic", "azure", "ollama", "vllm").items():
            patch.setenv(name, value)
        write_reader_files()
        maps = map_files(folder / "physionet.org" / "vocab")
        patch.setattr("runner.build.mimic.maps.map_files", lambda vocab: maps)
        patch.setattr("runner.build.codiesp.fetch_codiesp", lambda: folder / "codiesp-cases")
        patch.setattr("runner.build.named._mimic_demo", lambda vocab: folder / "data" / "mimic")
        patch.setattr("runner.provider.price_update.TABLE_URL", "prices-copy.json")
        patch.setattr(
            "runner.provider.litellm.price_table.update_path", lambda: Path("prices.json").resolve()
        )
        runner.evaluate("data/mimic", models="hosted_vllm/my-model", tasks="labs", quiet=True)
        runner.evaluate(models="hosted_vllm/mine", tasks="labs", limit=1, quiet=True)
        first, second = (
            runner.evaluate("codiesp", models=models, quiet=True)
            for models in ([MODEL], [MODEL, CLAUDE, "baseline/frequent"])
        )
        placeholders = {
            "3f9a-7d41": first.result, "81c2-09be": second.result, "3f9a": first.run, "81c2": second.run,
            "[RUN]": second.run, "RUN": second.run, "ID": "a1", "PATH": "codiesp", "COMMAND": "show",
            "purge": "purge --yes",
            "http://localhost:8000/v1": f"{server.url}/v1",
        }  # fmt: skip
        yield folder, placeholders


@pytest.fixture
def type_in(study, cli, tmp_path, monkeypatch):
    """Runs the commands in a text, in a copy of the study, and gives what they printed."""
    folder, placeholders = study
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "study"))

    def run(arguments, stdin):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        outcome = cli(*arguments, *(["--help"] if NOT_RUN & set(arguments) else []))
        assert outcome.status == 0, (arguments, outcome.err)
        return outcome.out

    def type_in(text):
        text = re.sub(r"\S+", lambda word: placeholders.get(word[0], word[0]), text)
        if SHARD in text:
            text = "".join(text.replace(SHARD, str(shard)) for shard in range(8))
        text = text.replace("shards/*", " ".join(map(str, Path().glob("shards/*"))))
        return "".join(run(*each) for each in invocations(text))

    return type_in


def has_commands(page):
    return any(next(invocations(each.content), None) for each in tokens(page) if each.type != "inline")


@pytest.mark.parametrize("page", [page for page in PAGES if has_commands(page)])
def test_each_command_of_a_page_runs(page, type_in):
    for token in tokens(page):
        if token.type == "fence" and token.info == "python" and page == "docs/data.md":
            exec(token.content, {})  # It writes the files that the next commands read.
        elif token.type in ("fence", "code_inline"):
            printed = type_in(token.content)
            if token.info == "console":
                assert printed == token.content.partition("\n")[2]


def test_the_command_that_a_build_suggests_reads_what_was_built(type_in):
    printed = type_in("python -m runner build codiesp codiesp.zip --out codiesp")
    quote = json.loads(type_in(printed.rstrip() + " --json"))["quote"]
    assert {line["requests"] for line in quote["lines"]} == {1}


@pytest.mark.parametrize("cache", ["", " --cache 'my store'"])
def test_the_commands_that_scoring_and_a_review_suggest_run(cache, type_in, cli):
    scored = cli(*shlex.split(f"score answers.csv --data codiesp --tasks diagnoses{cache}"))
    assert "No row had" not in scored.out  # It is unknown, of answers made elsewhere.
    reviewed = cli(*shlex.split(f"review --out 'my sheet.csv'{cache}"))
    report, score = re.findall(r"python -m runner .*", scored.err + reviewed.err)
    assert ("--cache" in report, "--cache" in score) == (bool(cache), bool(cache))
    assert "Wrote report.html" in type_in(report)
    assert "answers" in type_in(score)


def test_each_example_in_the_help_runs(type_in):
    assert type_in("\n".join(command.help or "" for _, command in commands()))
