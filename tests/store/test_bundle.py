import json
import shlex
import shutil
import tarfile
from pathlib import Path

import pytest

from runner.codes.pool import Pool, write_pool
from runner.store.scrubbing import files_named, scrubbed_command
from tests.rigs.marked import files_holding, marked_answer, marked_data, table_of
from tests.rigs.stores import always, drug_cases, record
from tests.rigs.workbench import MODEL, invented_cases, levels


def test_a_colleague_gets_the_same_table_and_replays_for_free(bench, cli, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    alpha, beta = marked_data(bench, "ALPHAMARK"), marked_data(bench, "BETAMARK")
    bench.server.answer, chosen = marked_answer, []
    for way in (["--shots", 1], ["--strategy", "agent"]):
        flags = ["run", "--models", MODEL, *way, "--yes", "--json", "--cache", bench.folder / "cache"]
        chosen.append(cli(*flags, "--data", alpha, "--limit", 5).json["run"])
        cli(*flags, "--data", beta)
    bench.evaluate(data=alpha, models="openai/gpt-6-sol")
    cli("run", "--models", MODEL, "--shots", 1, "--yes", "--data", alpha)
    tables = [table_of(run) for run in chosen]

    outcome = cli("bundle", *chosen, "--out", "colleague/given", "--json")
    assert (outcome.json["runs"], outcome.json["warnings"]) == (chosen, [])
    assert sorted(path.name for path in Path("colleague/given").iterdir()) == [".gitignore", "clibench.db"]
    for text in ("BETAMARK", "nthrax", "gpt-6-sol", bench.folder.name):
        assert files_holding("cache", text) and not files_holding("colleague", text), text

    alpha.rename(f"colleague/{alpha.name}")
    monkeypatch.chdir("colleague")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert [table_of(run, "given") for run in chosen] == tables
    assert table_of(tables[0]["result"], "given")["results"] == tables[0]["results"]
    assert cli("show", *chosen, "--cache", "given").status == 0
    listed = {it["run"]: it["command"] for it in cli("runs", "--json", "--cache", "given").json["runs"]}
    assert listed.keys() == set(chosen)
    bench.query("delete from answers", "colleague/given")
    bench.server.seen.clear()
    for run, table in zip(chosen, tables, strict=True):
        replayed = cli(*shlex.split(listed[run])[3:], "--json").json
        assert (replayed["run"], levels(replayed), bench.server.seen) == (run, levels(table), [])


def test_a_datasets_own_pool_goes_with_it_through_merge_and_purge(bench, cli):
    (data := bench.folder / "data").mkdir()
    bench.write(invented_cases(4, gold={"procedures": ["02HV33Z"]}), data / "test.jsonl")
    write_pool(data, "procedures", Pool("own tree", {"02HV33Z": "Zorbling", "0BH17EZ": "POOLMARK"}))
    bench.server.answer = lambda _: "- Zorbling"
    run = bench.evaluate(data=data)["run"]
    assert cli("bundle", run, "--out", "given", "--json").json["warnings"] == []
    shutil.rmtree(data)
    assert "were not found" in cli("bundle", run, "--out", "late").err
    assert "--data" in cli("score", run, "--read", "words", "--cache", "late").err

    assert cli("bundle", run, "--cache", "given", "--out", "again", "--json").json["warnings"] == []
    assert cli("merge", "again", "--cache", "theirs").status == 0
    [result] = cli("score", run, "--read", "words", "--cache", "theirs", "--json").json["results"]
    assert (result["tree"], result["read"], result["micro_f1"]) == ("own tree", "words", 1)
    assert files_holding("theirs", "POOLMARK")
    assert cli("purge", run, "--yes", "--cache", "theirs").status == 0
    assert not files_holding("theirs", "POOLMARK")


def test_a_secret_parameter_is_hidden_and_whoever_knows_it_still_replays(bench, cli):
    plain = {"params": {"extra_body": {"api_token": "SECRETMARK"}}}
    named = {"rows": {"named": {"params": {"extra_body": {"api_token": "SECRETMARK-2"}}}}}
    outputs = [bench.evaluate(**options) for options in (plain, named)]
    outcome = cli("bundle", *(it["run"] for it in outputs), "--out", "given")
    assert outcome.err.count("has a secret") == 2 and not files_holding("given", "SECRETMARK")
    for output in outputs:
        shown = table_of(output["result"], "given")
        assert list(levels(shown).values()) == list(levels(output).values())
    assert bench.evaluate(cache="given", **plain)["complete"] and len(bench.server.seen) == 12


def test_it_warns_of_restricted_records_and_keeps_them_private(store, cli):
    run = record(store, drug_cases(2), {"a/one": always("none")}, run={"restricted": True})
    outcome = cli("bundle", run.id, "--out", "given", "--json")
    assert outcome.json["restricted"] and "holds restricted records" in outcome.err
    assert Path("given/clibench.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("out", ["cache", "file", "file/inner"])
def test_it_writes_only_to_a_folder_of_its_own(store, cli, out):
    run = record(store, drug_cases(2), {"a/one": always("none")})
    Path("file").write_text("mine")
    assert cli("bundle", run.id, "--out", out).status == 2 and Path("file").read_text() == "mine"
    assert cli("bundle", "zz", "--out", "new").status == 2 and not Path("new").exists()


def test_a_command_loses_folders_secrets_and_consent():
    command = (
        "python -m runner --yes --config=/home/ann/study.toml --models a/b,c/d --long --cache /home/ann/c "
        "--data 'C:\\Users\\ann\\my cases.csv' --shard 0/2 --allow-restricted openai --seed -1 -y "
        "--strategy agent,/home/ann/way.py:ask --prompts ann/terse/ --embedding-model org/name "
        """--param 'extra_body={"key": "hush"}' --param top_p=1"""
    )
    assert scrubbed_command(command, "given", {"hush": "(hidden 1)"}) == (
        "python -m runner --config study.toml --models a/b,c/d --long --data 'my cases.csv' --shard 0/2 "
        "--seed -1 --strategy agent,way.py:ask --prompts terse --embedding-model org/name "
        "--param 'extra_body=(hidden)' --param top_p=1 --cache given"
    )
    assert files_named(command) == ["study.toml", "terse", "way.py"]
    assert files_named("python -m runner --strategy zero-shot,ann/way.py") == ["way.py"]


def test_the_command_for_the_table_shows_a_table_of_one_run_too(store, cli):
    run = record(store, drug_cases(2), {"a/one": always("none")})
    out = " ".join(cli("bundle", run.id, "--out", "given").out.split())
    command = out.partition("To see the table: python -m runner ")[2].partition("given")[0]
    assert "Rank" in cli(*command.split(), "given").out


def test_runs_of_the_last_release_are_bundled_from_a_store_that_stays_as_it_was(released_data, bench, cli):
    with tarfile.open(released_data / "6bc7bdb.tar.xz") as packed:
        packed.extractall(filter="data")
    before = Path("cache/clibench.db").read_bytes()
    commands = [json.loads(Path("commands.json").read_text("utf-8"))[place] for place in (1, 2, 5, 7)]
    assert cli("bundle", *(it["run"] for it in commands), "--out", "given").status == 0
    assert Path("cache/clibench.db").read_bytes() == before
    for command in commands:
        assert levels(table_of(command["run"], "given")) == levels(command["json"])
    bench.query("delete from answers", "given")
    for command in commands:
        lines = cli("run", *command["args"], "--cache", "given", "--dry-run").json["quote"]["lines"]
        assert all(line["cached"] == line["requests"] for line in lines)
