import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
_PROVIDER_VARIABLES = (
    "ANTHROPIC_", "AWS_", "AZURE_", "COHERE_", "DEEPSEEK_", "FIREWORKS_", "GEMINI_", "GOOGLE_", "GROQ_",
    "HOSTED_VLLM_", "LITELLM_", "MISTRAL_", "OLLAMA_", "OPENAI_", "OPENROUTER_", "TOGETHER", "VERTEX", "XAI_",
)  # fmt: skip
collect_ignore = ["servers"]  # They need llama.cpp and Ollama: make test-servers.

# No test may find a real key, or look for one at a cloud's metadata address.
for variable in [name for name in os.environ if name.startswith(_PROVIDER_VARIABLES)]:
    del os.environ[variable]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["NO_GCE_CHECK"] = "true"
os.environ["CLIBENCH_HOME"] = str(ROOT / ".clibench_cache")
os.environ["PYTHONPATH"] = str(ROOT)


def _shared(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs the reference data in ../shared/{name}, which is not part of the project")
    return SHARED / name


@pytest.fixture(scope="session")
def shared_data():
    return _shared("data")


@pytest.fixture(scope="session")
def matching_data():
    return _shared("data-matching")


@pytest.fixture(scope="session")
def outside_data():
    return _shared("data-outside")


@pytest.fixture(scope="session")
def released_data():
    return _shared("released")


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """An empty current folder, with OpenAI, Anthropic and Gemini pointed at a stand-in provider."""
    from tests.rigs.loopback import Loopback
    from tests.rigs.workbench import Workbench

    monkeypatch.chdir(tmp_path)
    with Loopback() as server:
        for name, value in server.env("openai", "anthropic", "gemini").items():
            monkeypatch.setenv(name, value)
        yield Workbench(tmp_path, server)
