import pytest

import runner
from runner.cli.frontend import _command_line
from tests.rigs.loopback import Loopback
from tests.rigs.workbench import MODEL


def test_a_file_describes_a_run_with_an_endpoint_for_each_model_and_flags_override_it(bench, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "lab-key")
    (folder := bench.folder / "study").mkdir()
    with Loopback() as other:
        text = f"""
            data = "../cases.jsonl"
            limit = 2
            max-tokens = 300
            models = ["{MODEL}", "hosted_vllm/own"]
            [model."hosted_vllm/own"]
            api_base = "{other.url}/v1"
            key_variable = "LAB_KEY"
            max_tokens = 200
            params = {{ temperature = 0.2, top_p = 0.9 }}
        """
        (folder / "run.toml").write_text(text, "utf-8-sig", newline="\r\n")
        runner.evaluate(config="study/run.toml", quiet=True)
        assert [seen.max_tokens for seen in bench.server.seen] == [300, 300]
        assert [(seen.max_tokens, seen.key) for seen in other.seen] == [(200, "lab-key")] * 2
        flags = ["--limit", 1, "--max-tokens", 99, "--param", "temperature=1", "--models", "hosted_vllm/own"]
        assert bench.cli("--config", "study/run.toml", *flags)[0] == 0
        [seen] = other.seen[2:]
    assert (seen.max_tokens, seen.body["temperature"], seen.body["top_p"], len(bench.server.seen)) == (
        99,
        1,
        0.9,
        2,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("limit = ", "not valid TOML"),
        ("limt = 3", "run.toml, key limt: .*Did you mean limit"),
        ('[model."openai/x"]\nrpm = -1', r"key model\.openai/x\.rpm"),
        ('[model."openai/x"]\napi_key = "secret"', "no such setting"),
    ],
)
def test_a_faulty_file_is_named_with_its_key(bench, text, message):
    (bench.folder / "run.toml").write_text(text)
    with pytest.raises(runner.InputError, match=message):
        bench.evaluate(config="run.toml")


def test_a_table_for_a_model_that_is_not_run_is_pointed_out(bench, capsys):
    (bench.folder / "run.toml").write_text('models = "baseline/frequent"\n[model."openai/typo"]\nrpm = 5')
    bench.evaluate(config="run.toml", quiet=False)
    assert "not in this run: openai/typo" in capsys.readouterr().err


def test_a_quote_refuses_an_unknown_parameter(bench):
    with pytest.raises(runner.InputError, match="temprature"):
        runner.quote(bench.data, models=MODEL, params={"temprature": 1})


@pytest.mark.parametrize("flag", ["--api-base ", "--api-base=", "--api-base http://", "--api-base=https://"])
def test_the_resume_command_leaves_out_a_login(monkeypatch, flag):
    monkeypatch.setattr("sys.argv", f"runner --models vertex_ai/x@1 {flag}me:p@ss@localhost/v1?key=k".split())
    assert _command_line() == f"python -m runner --models vertex_ai/x@1 {flag}localhost/v1"
