import asyncio
import threading

import pytest

import runner
from runner import hub
from runner.provider import embedded
from runner.provider.call import CallError, Failure, Request
from runner.provider.catalog import Catalog
from runner.provider.client import Client
from runner.provider.reply import read_reply

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
FRANCE = "What is the capital of France?"
TEMPLATE = "{% for message in messages %}{{ message.content }} {% endfor %}"


def request(text, **parameters):
    return Request("embedded/x", None, ({"role": "user", "content": text},), {"max_tokens": 10} | parameters)


async def send(name, text, **parameters):
    model = Catalog({}).model(f"embedded/{name}")
    raw, _ = await Client().send(model, request(text, **parameters), deadline_s=600)
    return read_reply(raw)


def save_tiny_model(folder, kind):
    """A random two-layer model whose words are numbers. Gives it as transformers runs it."""
    import tokenizers
    import torch
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(n): n for n in range(500)}, unk_token="0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, chat_template=TEMPLATE)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=500, hidden_size=32, intermediate_size=64, num_hidden_layers=2, head_dim=8,
        num_attention_heads=4, num_key_value_heads=2, max_position_embeddings=64,
        sliding_window=16 if kind == "gemma2" else None,
        initializer_range=0.5, bos_token_id=1, eos_token_id=2, pad_token_id=0,
    )  # fmt: skip
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    save_tiny_model(folder, "llama")
    return str(folder)


def generate(folder, *requests):
    from runner.provider.embedded_model import LanguageModel

    return answers_of(LanguageModel(str(folder)), *requests)


def answers_of(model, *requests):
    prompts, answers = [model.prompt(each, lambda: False) for each in requests], {}
    model.generate(prompts, answers.__setitem__)
    return [read_reply(answers[prompt]).text for prompt in prompts]


def test_provider_file_names_a_free_local_model():
    catalog = Catalog({})
    (id,) = catalog.default_models(catalog.named("embedded"))
    assert id == f"embedded/{NAME}"
    assert catalog.model(id).is_local
    assert not catalog.model(id).missing


def test_the_default_model_answers_with_true_usage_and_finish():
    async def both():
        return await asyncio.gather(send(NAME, FRANCE), send(NAME, FRANCE, max_tokens=2))

    whole, cut = asyncio.run(both())
    assert (whole.text, whole.finish) == ("The capital of France is Paris.", "stop")
    assert (whole.usage.input_tokens, whole.usage.output_tokens) == (37, 8)
    assert (cut.text, cut.finish) == ("The capital", "length")


def test_a_run_with_no_key_evaluates_the_default_model_and_replays(tmp_path, monkeypatch, capsys):
    if not hub.cached_folder(NAME, "model.safetensors"):
        try:
            asyncio.run(send(NAME, FRANCE, max_tokens=1))
        except CallError as error:
            if "Cannot download" not in str(error):
                raise
            pytest.skip(str(error))
    monkeypatch.chdir(tmp_path)
    case = {"id": "a", "note": "Cough and fever.", "gold": {"diagnoses": ["J18.9"]}}
    options = {"providers": "all", "max_tokens": 8, "reprompts": 0}
    first = runner.evaluate([case], **options).as_json()
    assert "No API key was found" in capsys.readouterr().err
    [row] = (it for it in first["results"] if it["model"] == f"embedded/{NAME}")
    assert (first["complete"], first["cost_usd"], row["scored"]) == (True, 0, 1)
    monkeypatch.delattr(embedded, "complete")
    assert runner.evaluate([case], **options).as_json()["results"] == first["results"]


def test_a_downloaded_model_loads_without_asking_the_hubs_client(monkeypatch):
    from runner.provider.embedded_model import LanguageModel

    def refuse(**_):
        pytest.fail("The hub's client began to prepare a request.")

    asyncio.run(send(NAME, FRANCE, max_tokens=1))
    monkeypatch.setattr("huggingface_hub.file_download.build_hf_headers", refuse)
    assert LanguageModel(NAME).window == 8192


def test_download_failure_says_what_to_do(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(CallError, match=r"Cannot download nobody/absent .* embedded/FOLDER"):
        asyncio.run(send("nobody/absent", FRANCE))


def test_failures_are_sorted_by_what_to_do(tiny, tmp_path):
    for name, text, parameters, failure in [
        (tiny, "cough " * 64, {}, Failure.OVERFLOW),
        (tiny, "cough", {"top_p": 2}, Failure.BAD_PARAMETER),
        (tmp_path, "cough", {}, Failure.UNKNOWN_MODEL),
    ]:
        with pytest.raises(CallError) as raised:
            asyncio.run(send(name, text, **parameters))
        assert raised.value.failure is failure
        assert "cough" not in str(raised.value)


def test_the_model_has_its_own_thread_which_stops_when_the_call_is_cancelled(tiny, monkeypatch):
    from transformers.models.llama.modeling_llama import LlamaDecoderLayer

    threads, forward = [], LlamaDecoderLayer.forward
    began, cancelled = threading.Event(), threading.Event()

    def held(*arguments, **options):
        threads.append(threading.current_thread())
        began.set()
        cancelled.wait(60)
        return forward(*arguments, **options)

    async def cancel():
        call = asyncio.create_task(send(tiny, "7 8 9"))
        await asyncio.to_thread(began.wait, 60)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        cancelled.set()

    monkeypatch.setattr(LlamaDecoderLayer, "forward", held)
    asyncio.run(cancel())
    threads[0].join()
    assert [thread.name for thread in threads] == ["embedded-model"]  # The second layer never ran.


@pytest.mark.parametrize("kind", ["llama", "qwen3", "gemma2", "gpt_neox"])
def test_a_batch_gives_what_each_prompt_gives_alone(tmp_path, kind):
    import torch

    network = save_tiny_model(tmp_path, kind)
    prompts = [(list(range(10, 50)), 3), ([7], 5), ([9, 8, 7], 2)]
    prompts += [([*range(10, 10 + shared), 7], 4) for shared in (16, 32, 35)]
    alone = [
        network.generate(torch.tensor([tokens]), max_new_tokens=cap, do_sample=False)[
            0, len(tokens) :
        ].tolist()
        for tokens, cap in prompts
    ]
    texts = generate(
        tmp_path, *(request(" ".join(map(str, tokens)), max_tokens=cap) for tokens, cap in prompts)
    )
    assert [list(map(int, text.split())) for text in texts] == alone


@pytest.mark.parametrize(("kept_bytes", "read_again"), [(1 << 20, 3), (5000, 19), (0, 35)])
def test_a_shared_beginning_is_read_once_while_memory_allows(tiny, monkeypatch, kept_bytes, read_again):
    from runner.provider.embedded_model import LanguageModel

    monkeypatch.setattr("runner.provider.embedded_prefixes._KEPT_BYTES", kept_bytes)
    record = " ".join(map(str, range(10, 45)))
    first, second = (request(f"{record} {task}", max_tokens=3) for task in (7, 8))
    model, read = LanguageModel(tiny), []
    embedding = model._network.get_input_embeddings()
    embedding.register_forward_pre_hook(lambda _, tokens: read.append(tokens[0].numel()))
    answers = answers_of(model, first) + answers_of(model, second)
    assert read == [35, 1, 1, 1, read_again, 1, 1, 1]
    assert answers == generate(tiny, first) + generate(tiny, second)


def test_a_short_answer_does_not_wait_for_its_batch_and_the_work_is_reported(tiny):
    from runner.provider.embedded_model import LanguageModel

    events = []
    model = LanguageModel(tiny, events.append)
    prompts = [model.prompt(request("7 8", max_tokens=cap), lambda: False) for cap in (2, 1)]
    model.generate(prompts, lambda prompt, _: events.append(prompts.index(prompt)))
    assert events[1:] == [
        "reading prompt 1 of 2",
        "reading prompt 2 of 2",
        1,
        "writing 1 answer, at token 1",
        0,
    ]


def test_a_batch_holds_prompts_of_like_length_that_fit_the_window_together(tiny):
    from runner.provider.embedded_model import LanguageModel

    model = LanguageModel(tiny)
    prompts = [model.prompt(request("7 " * size), lambda: False) for size in (5, 60, 30, 6)]
    assert [len(prompt.tokens) for prompt in model.next_batch(prompts)] == [5, 6, 30]


def test_sampling_follows_its_seed_and_top_p(tiny):
    settings = [{"seed": 1}, {"seed": 1}, {"seed": 2}, {"top_p": 1e-6}]
    requests = [request("7 8", temperature=2.0, **each) for each in settings]
    one, again, other, narrow, greedy = generate(tiny, *requests, request("7 8"))
    assert one == again != other
    assert narrow == greedy != one
    assert generate(tiny, requests[0]) == [one]


@pytest.mark.parametrize(
    ("text", "looping"),
    [
        ("1. Gout\n2. Anemia\n3. Anemia\n4. Anemia", True),
        ("pain and fever, pain and fever, pain and fever, ", True),
        ("1. Gout\n2. Anemia\n3. Anemia\n", False),
        ("- Furosemide 20 mg daily\n- Lisinopril 20 mg daily\n- Metoprolol 20 mg daily\n", False),
        ("Platelets 100000000", False),
    ],
)
def test_loops(text, looping):
    from runner.provider.embedded_model import is_looping

    assert is_looping(text) is looping
