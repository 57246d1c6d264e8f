import json
import subprocess
import sys

import pytest

from runner.errors import InputError
from runner.provider.catalog import Catalog, read_environment
from runner.provider.model import Limits
from runner.provider.prices import Price

SHIPPED = Catalog({})


def ready(**variables):
    catalog = Catalog(variables)
    return [provider.name for provider in catalog.providers if catalog.ready(provider)]


def with_file(folder, name, text, **variables):
    (folder / f"{name}.toml").write_text(text, encoding="utf-8")
    return Catalog(variables, folder)


def test_every_hosted_default_model_has_a_price_and_a_window():
    hosted = [it for it in SHIPPED.providers if it.models and not it.local]
    models = [SHIPPED.model(id) for provider in hosted for id in SHIPPED.default_models(provider)]
    assert len(models) == 14
    assert [it.id for it in models if not (it.price and it.window and it.max_tokens >= 4096)] == []


def test_readiness_is_read_from_variables():
    assert ready() == ready(OPENAI_API_KEY=" ") == []
    assert ready(GOOGLE_API_KEY="k", TOGETHER_API_KEY="k") == ["gemini", "together"]
    assert ready(AZURE_API_KEY="k", OLLAMA_MODEL="m", HOSTED_VLLM_API_BASE="http://localhost:8000") == []
    assert ready(OLLAMA_MODEL="m", OLLAMA_API_BASE="http://localhost:11434") == ["ollama"]
    assert ready(AWS_PROFILE="p", AWS_REGION="r", VERTEXAI_PROJECT="p") == []
    assert ready(AWS_ACCESS_KEY_ID="a", AWS_SECRET_ACCESS_KEY="s", AWS_REGION="r") == ["bedrock"]


def test_missing_names_what_is_left_to_set():
    catalog = Catalog({"AWS_ACCESS_KEY_ID": "a", "AZURE_API_KEY": "k"})
    assert catalog.missing(catalog.named("bedrock")) == ["AWS_SECRET_ACCESS_KEY", "AWS_REGION"]
    assert catalog.missing(catalog.named("Azure")) == ["AZURE_API_BASE"]
    assert catalog.missing(catalog.named("hosted_vllm")) == ["HOSTED_VLLM_API_BASE", "HOSTED_VLLM_MODEL"]


def test_a_model_needs_a_key_only_where_the_server_does():
    assert SHIPPED.model("openai/x").missing == ("OPENAI_API_KEY",)
    assert SHIPPED.model("openai/x", api_base="https://gpu.example/v1").missing == ()
    assert SHIPPED.model("openai/x", api_base="https://gpu.example", key_variable="LAB").missing == ("LAB",)
    assert SHIPPED.model("ollama/x").missing == ()
    assert SHIPPED.model("hosted_vllm/x").missing == ("HOSTED_VLLM_API_BASE",)
    assert SHIPPED.model("cerebras/x").missing == ("CEREBRAS_API_KEY",)


def test_the_variable_to_fix_is_the_one_that_was_used():
    model = Catalog({"GOOGLE_API_KEY": "secret-1"}).model("gemini/x")
    assert (model.key, model.key_variable) == ("secret-1", "GOOGLE_API_KEY")


def test_a_model_variable_replaces_the_default():
    catalog = Catalog({"AZURE_DEPLOYMENT": "mine", "OLLAMA_MODEL": "a:8b, b"})
    assert catalog.default_models(catalog.named("azure")) == ["azure/mine"]
    assert catalog.default_models(catalog.named("ollama")) == ["ollama_chat/a:8b", "ollama_chat/b"]


@pytest.mark.parametrize(
    ("typed", "id"),
    [
        ("gpt-6-luna", "openai/gpt-6-luna"),
        ("gpt-luna-latest", "openai/gpt-6-luna"),
        ("claude-sonnet-9", "anthropic/claude-sonnet-9"),
        (" OpenAI/x ", "openai/x"),
        ("ollama/qwen3:8b", "ollama_chat/qwen3:8b"),
        ("together/Qwen/Q", "together_ai/Qwen/Q"),
        ("lm_studio/x", "lm_studio/x"),
        ("aiohttp_openai/x", "aiohttp_openai/x"),  # None of litellm's files names it.
    ],
)
def test_ids_get_one_spelling(typed, id):
    assert SHIPPED.model(typed).id == id


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("antropic/x", "Did you mean anthropic"),
        ("llama", "PROVIDER/NAME"),
        ("openai/", "PROVIDER/NAME"),
        ("groq", "--providers groq"),
    ],
)
def test_an_unknown_id_is_refused_with_a_hint(typed, words):
    with pytest.raises(InputError, match=words):
        SHIPPED.model(typed)


@pytest.mark.parametrize(
    ("id", "typed", "endpoint"),
    [
        ("openai/x", "HTTPS://Host.example:443/v1/", "https://host.example/v1"),
        ("openai/x", "https://ann:pw@host.example/v1/chat/completions", "https://host.example/v1"),
        ("openai/x", "https://api.openai.com/v1/", None),
        ("openai/x", "localhost:8000/v1", "http://localhost:8000/v1"),
        ("openai/x", "http://0.0.0.0:8000", "http://127.0.0.1:8000"),
        ("anthropic/x", "https://api.anthropic.com/v1", None),
        ("ollama/x", "http://[::1]:11434/v1", "http://[::1]:11434"),
        ("cohere/x", "https://host.example", "https://host.example/v2/chat"),
        (
            "azure/x",
            "https://r.example/openai/deployments/x/chat/completions?api-version=1",
            "https://r.example",
        ),
    ],
)
def test_endpoints_get_one_spelling(id, typed, endpoint):
    assert SHIPPED.model(id, api_base=typed).endpoint == endpoint


@pytest.mark.parametrize(
    "typed", ["host.example/v1", "ftp://host", "http://", "http://h:x", "http://h/?key=hush", "sk-hush"]
)
def test_a_bad_base_url_is_named_but_not_quoted(typed):
    with pytest.raises(InputError, match="OPENAI_BASE_URL must") as raised:
        Catalog({"OPENAI_BASE_URL": typed}).model("openai/x")
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("id", "base", "local"),
    [
        ("ollama/x", None, True),
        ("hosted_vllm/x", "http://127.0.0.2:8000/v1", True),
        ("embedded/x", None, True),
        ("hosted_vllm/x", None, False),
        ("hosted_vllm/x", "http://10.0.0.5:8000", False),
        ("hosted_vllm/x", "http://localhost.example", False),
        ("hosted_vllm/x", "http://localhost@host.example", False),
        ("ollama/gpt-oss:120b-cloud", None, False),
        ("ollama/glm:cloud", None, False),
        ("openai/x", "http://127.0.0.1:4000", False),
        ("litellm_proxy/x", "http://localhost:4000", False),
    ],
)
def test_only_a_local_provider_on_loopback_is_local_and_free(id, base, local):
    model = SHIPPED.model(id, api_base=base)
    assert model.is_local == local
    assert model.price == (Price.flat(0, 0) if local else None)


def test_a_look_alike_has_no_price_until_it_is_given_one():
    assert SHIPPED.model("claude-sonnet-9").price is None
    assert SHIPPED.model("groq/gpt-6-luna").price is None
    assert SHIPPED.model("claude-sonnet-9", price=Price.flat(3, 15)).price.output == 15


def test_the_output_cap_leaves_room_in_the_window():
    assert SHIPPED.model("gpt-6-luna").max_tokens == 8192
    assert SHIPPED.model("cohere/command-r7b-12-2024").max_tokens == 4096
    assert SHIPPED.model("gpt-6-luna", window=4000).max_tokens == 1000


def test_a_users_file_changes_only_the_keys_that_it_gives(tmp_path):
    text = 'rpm = 50\n[model."mine"]\nlike = "azure/gpt-6-luna"\ntpm = 900\n'
    model = with_file(tmp_path, "azure", text).model("azure/mine")
    assert (model.provider.limits, model.limits) == (Limits(256, 50, None), Limits(None, None, 900))
    assert (model.provider.batch, model.price.input, model.reasons) == ("azure", 0.1, True)


def test_a_new_provider_takes_no_python(tmp_path):
    text = (
        'route = "hosted_vllm"\nbase_url = "https://gpu.example/v1"\nkey_variables = ["LAB_KEY"]\n'
        'models = ["big"]\nwindow = 8000\nprice = { input = 1, output = 2 }\n'
    )
    catalog = with_file(tmp_path, "lab", text, LAB_KEY="k")
    model = catalog.model(*catalog.default_models(catalog.named("lab")))
    assert catalog.ready(model.provider)
    assert (model.id, model.litellm_id, model.endpoint) == (
        "lab/big",
        "hosted_vllm/big",
        "https://gpu.example/v1",
    )
    assert (model.price, model.max_tokens, model.is_local) == (Price.flat(1, 2), 2000, False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("rpm = ", "not valid TOML.*"),
        ("concurency = 3", "unknown key concurency. Did you mean concurrency"),
        ("rpm = 0", "rpm must be a number above zero"),
        ("rpm = inf", "rpm must be a number above zero"),
        ("window = true", "window must be a whole number"),
        ('batch = "mistral"', 'batch must be "openai", "azure", "anthropic" or "gemini"'),
        ("[option_variables]\nregion = []", "option_variables must be a table of lists"),
        ("[model]\nwindow = 9", "model must be a table for each model"),
        ('[model."m"]\nlocal = true', "unknown key local"),
        ('local = "false"', "local must be true or false"),
        ('key_variables = ["sk-a-key"]', "key_variables must be a list of variable names"),
        ('[model."m"]\nprice = { input = 1 }', "price must be USD"),
        ('prefix = "openai"', 'write route = "openai"'),
        ('models = ["m"]', "litellm has no prefix lab"),
    ],
)
def test_a_bad_file_is_named_with_its_key(tmp_path, text, words):
    with pytest.raises(InputError, match=rf"lab\.toml.*{words}"):
        with_file(tmp_path, "lab", text).model("lab/m")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_dotenv_is_read_however_it_was_saved(tmp_path, monkeypatch, encoding):
    lines = [
        'export XAI_API_KEY="a b"',
        "# clés",
        "GROQ_API_KEY = 'g' # mine",
        "COHERE_API_KEY=",
        "GEMINI_API_KEY=file",
        "AZURE_API_KEY=z",
    ]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode(encoding))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GEMINI_API_KEY", "process")
    monkeypatch.setenv("AZURE_API_KEY", "")
    found = read_environment()
    names = ("XAI", "GROQ", "COHERE", "GEMINI", "AZURE")
    assert [found.get(f"{name}_API_KEY") for name in names] == ["a b", "g", None, "process", "z"]


def test_a_dotenv_in_a_folder_above_is_not_read(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("XAI_API_KEY=k")
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    assert "XAI_API_KEY" not in read_environment()


def test_the_providers_command(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("GROQ_API_KEY=gsk-hush-hush\n")
    monkeypatch.setenv("COLUMNS", "80")

    def output(*options):
        command = [sys.executable, "-m", "runner", "providers", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    text, listing = output(), json.loads(output("--json"))
    [groq] = [entry for entry in listing["providers"] if entry["ready"]]
    assert groq["models"][0]["id"] == "groq/openai/gpt-oss-20b"
    assert [baseline["id"] for baseline in listing["baselines"]] == ["baseline/frequent", "baseline/history"]
    assert [name for entry in listing["providers"] for name in entry["missing"] if name not in text] == []
    assert max(map(len, text.splitlines())) <= 80
    assert "hush" not in text + json.dumps(listing)
