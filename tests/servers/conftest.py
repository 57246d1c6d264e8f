"""Real llama.cpp and Ollama on loopback, with one small model. Run by `make test-servers` only."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

import httpx
import pytest

from tests.rigs.workbench import Workbench, wait_until

WEIGHTS = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = 768
"""The model is converted with this window in place of its own, so that it is cheap to overflow."""
MODELFILE = '''FROM .
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
'''
HOW_TO_INSTALL = """\
Install them from their makers, or from conda-forge. There each needs an environment of its own,
or Ollama loads llama.cpp's libraries and crashes:
  micromamba create -p ~/llama.cpp -c conda-forge 'llama.cpp=*=cpu*'
  micromamba create -p ~/ollama -c conda-forge 'ollama=*=cpu*'
  export PATH=$PATH:~/llama.cpp/bin:~/ollama/bin
"""


@dataclass(frozen=True)
class Server:
    url: str
    model: str
    log: Path


@pytest.fixture(scope="session", autouse=True)
def programs():
    if missing := [name for name in ("llama-server", "ollama") if not shutil.which(name)]:
        pytest.exit(f"{' and '.join(missing)} must be on PATH. {HOW_TO_INSTALL}", returncode=2)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("servers")
    yield path
    for weights in ("weights", "models"):
        shutil.rmtree(path / weights, ignore_errors=True)


@pytest.fixture(scope="session")
def environment(folder):
    """The servers get a home of their own, and a proxy that forwards nothing and notes what it is asked."""
    asked = []

    class Proxy(StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline())

    with ThreadingTCPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_address[1]}"
        yield {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "NO_PROXY": "127.0.0.1",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), url),
            **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
        }
        proxy.shutdown()
    assert asked == [], "A server tried to reach another machine."


@contextmanager
def running(command, environment, ready_url, log):
    def is_ready():
        time.sleep(0.1)
        assert process.poll() is None, log.read_text(errors="replace")
        try:
            return httpx.get(ready_url, trust_env=False).is_success
        except httpx.TransportError:
            return False

    with log.open("wb") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        wait_until(is_ready)
        yield
    finally:
        process.terminate()
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def copy_weights(target):
    from huggingface_hub import snapshot_download

    source = snapshot_download(WEIGHTS, allow_patterns=["config.json", "*token*.json", "model.safetensors"])
    target.mkdir()
    for name in ("model.safetensors", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"):
        shutil.copy(Path(source, name), target)
    config = json.loads(Path(source, "config.json").read_text())
    (target / "config.json").write_text(json.dumps(config | {"max_position_embeddings": WINDOW}))
    (target / "Modelfile").write_text(MODELFILE)


@pytest.fixture(scope="session")
def ollama(folder, environment, request):
    """Ollama, which also converts the weights to the GGUF file that llama.cpp reads."""
    url, log = f"http://127.0.0.1:{free_port()}", folder / "ollama.log"
    environment = environment | {"OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    environment["OLLAMA_MODELS"] = str(folder / "models")
    copy_weights(folder / "weights")
    with running(["ollama", "serve"], environment, url, log):
        created = subprocess.run(
            ["ollama", "create", "small", "--quantize", "q8_0"],
            cwd=folder / "weights",
            env=environment,
            capture_output=True,
        )
        assert created.returncode == 0, created.stderr.decode(errors="replace")[-500:]
        report(request, "Ollama", httpx.get(f"{url}/api/version", trust_env=False).json()["version"])
        yield Server(url, "ollama_chat/small", log)


@pytest.fixture(scope="session")
def llama_cpp(folder, environment, ollama, request):
    """llama-server as it starts by default: four slots that share one cache."""
    shown = httpx.post(f"{ollama.url}/api/show", json={"model": "small"}, trust_env=False).json()
    gguf = re.search(r"^FROM (.+)", shown["modelfile"], re.MULTILINE)[1]
    port, log = free_port(), folder / "llama-server.log"
    url = f"http://127.0.0.1:{port}"
    command = ["llama-server", "--model", gguf, "--host", "127.0.0.1", "--port", str(port), "--offline"]
    command += ["--threads", "1", "--ctx-size", str(WINDOW), "--parallel", "4", "--kv-unified"]
    with running(command, environment, f"{url}/health", log):
        report(request, "llama.cpp", httpx.get(f"{url}/props", trust_env=False).json()["build_info"])
        yield Server(f"{url}/v1", "hosted_vllm/small", log)


def report(request, name, version):
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print(f"\n{name} {version}")


@pytest.fixture(params=["llama_cpp", "ollama"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workbench(tmp_path, None)
