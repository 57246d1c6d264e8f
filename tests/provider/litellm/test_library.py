import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from runner.provider.litellm import library
from runner.provider.reply import read_reply
from tests.rigs.calls import default_model, send
from tests.rigs.loopback import Loopback


@pytest.fixture
def server():
    with Loopback(answer=lambda seen: "- I10") as server:
        yield server


@pytest.mark.parametrize(("arguments", "logged"), [([], []), (["litellm"], ["before", "after"])])
def test_evaluate_leaves_the_host_program_as_it_was(server, tmp_path, arguments, logged):
    environment = os.environ | server.env("openai", "anthropic", "ollama")
    command = [sys.executable, "-m", "tests.provider.litellm.host", *arguments]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == {"changed": [], "logged": logged}
    assert len(server.seen) == 3 + len(logged)


def test_litellm_loads_its_tokenizer_only_to_use_it(server, monkeypatch):
    with library.configured() as litellm:
        pass
    loads, load = [], litellm.main._get_encoding
    monkeypatch.setattr(litellm.main, "_get_encoding", lambda: loads.append(1) or load())
    assert read_reply(send(default_model(server, "gemini"))[0]).text and not loads
    with library.configured(), monkeypatch.context() as patch:
        patch.setattr(library.tap, "current", SimpleNamespace(get=lambda: True))
        assert litellm.main._get_encoding().encode("fever") == load().encode("fever")


def test_the_shortcuts_spare_litellm_work_and_change_no_reply(server, monkeypatch):
    """On a release that lacks their undocumented names this fails, though calls there are only slower."""
    model, work = default_model(server, "openai"), []
    with library.configured() as litellm:
        pass

    def watch(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **more: work.append(name) or original(*given, **more))

    watch(litellm.Logging, "response_cost_calculator")
    watch(litellm.utils, "_client_async_logging_helper")
    quick = read_reply(send(model)[0])
    assert work == []

    bare = SimpleNamespace(utils=SimpleNamespace())
    logging_switch, skip_pricing = library._logging_switch, library._skip_pricing
    monkeypatch.setattr(library, "_logging_switch", lambda litellm: logging_switch(bare))
    monkeypatch.setattr(library, "_skip_pricing", lambda litellm: skip_pricing(bare))
    assert read_reply(send(model)[0]) == quick
    assert set(work) == {"response_cost_calculator", "_client_async_logging_helper"}
