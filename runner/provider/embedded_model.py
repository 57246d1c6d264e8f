"""Load a chat model with transformers, and answer several prompts at once with its `generate`."""

import logging
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from jinja2 import TemplateError

from runner import hub
from runner.logs import silenced
from runner.provider.call import CallError, Failure, Request
from runner.provider.embedded_prefixes import PromptReader
from runner.provider.redaction import cleaned
from runner.text import counted

_FILES = ["*.json", "*.safetensors", "*.jinja", "merges.txt", "tokenizer.model"]
_BATCH_TOKENS = 10_000  # With padding and answers. It bounds the memory of their keys and values.
_LIST_NUMBER = re.compile(r"^\s*\d+[.)]", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class TokenisedPrompt:
    tokens: list[int]
    max_tokens: int
    temperature: float
    top_p: float
    seed: int | None
    is_cancelled: Callable[[], bool]


class LanguageModel:
    """The model in a folder, or on the Hugging Face hub. Once it is downloaded, nothing is contacted.

    `report` is told what the model is doing, in words.
    """

    def __init__(self, name: str, report: Callable[[str], None] = lambda _: None) -> None:
        self._name, self._report = name, report
        with hub.loading_quietly():
            self._network, self._tokenizer = _load_or_download(name, report)
        self._reader = PromptReader(self._network)
        config = self._network.config.get_text_config()
        self.window: int | None = getattr(config, "max_position_embeddings", None)
        ends = self._network.generation_config.eos_token_id
        self._end_tokens = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        # Only the request decides how tokens are chosen, whatever penalties the model's makers suggest.
        self._network.generation_config = transformers.GenerationConfig()

    def prompt(self, request: Request, is_cancelled: Callable[[], bool]) -> TokenisedPrompt:
        """The request in tokens, or a `CallError` that holds none of its text."""
        given = {name: value for name, value in request.parameters.items() if value is not None}
        cap, temperature, top_p = given["max_tokens"], given.get("temperature", 0), given.get("top_p", 1)
        if cap < 1 or temperature < 0 or not 0 < top_p <= 1:
            raise CallError(
                Failure.BAD_PARAMETER, "The parameter max_tokens, temperature or top_p is out of range."
            )
        messages = [
            {"role": it["role"], "content": it.get("content") or ""} for it in cleaned(request.messages)
        ]
        try:
            with silenced("transformers"):
                tokens = self._tokenizer.apply_chat_template(
                    messages, add_generation_prompt=True, return_dict=False
                )
        except (TemplateError, ValueError, IndexError):
            raise CallError(Failure.REJECTED, "The model's chat template refuses these messages.") from None
        if self.window and (cap := min(cap, self.window - len(tokens))) < 1:
            raise CallError(
                Failure.OVERFLOW,
                f"This model's maximum context length is {self.window} tokens, "
                f"and the prompt has {len(tokens)}.",
            )
        return TokenisedPrompt(tokens, cap, temperature, top_p, given.get("seed"), is_cancelled)

    def next_batch(self, prompts: Sequence[TokenisedPrompt]) -> list[TokenisedPrompt]:
        """The first prompt, and as many as fit of those nearest to it in length, which need least padding."""
        batch: list[TokenisedPrompt] = []
        for prompt in sorted(prompts, key=lambda it: abs(len(it.tokens) - len(prompts[0].tokens))):
            larger = [*batch, prompt]
            width = max(len(it.tokens) for it in larger) + max(it.max_tokens for it in larger)
            if batch and (width * len(larger) > _BATCH_TOKENS or width > (self.window or width)):
                break
            batch = larger
        return batch

    def generate(
        self, prompts: Sequence[TokenisedPrompt], on_answer: Callable[[TokenisedPrompt, dict[str, Any]], None]
    ) -> None:
        """Give each prompt's chat completion as it ends. Raises `CancelledError` once none is wanted."""
        width, cap = max(len(it.tokens) for it in prompts), max(it.max_tokens for it in prompts)
        padded = torch.tensor([[-1] * (width - len(prompt.tokens)) + prompt.tokens for prompt in prompts])
        unanswered = set(prompts)

        def have_ended(tokens: Any, *_: Any, **__: Any) -> Any:
            for prompt, written in zip(prompts, tokens[:, width:].tolist(), strict=True):
                if prompt in unanswered and self._has_ended(prompt, written):
                    unanswered.remove(prompt)
                    on_answer(prompt, self._completion(prompt, written))
            if count := len(unanswered):
                self._report(f"writing {counted(count, 'answer')}, at token {tokens.shape[1] - width}")
            return torch.tensor([prompt not in unanswered for prompt in prompts])

        def on_prompt(number: int) -> None:
            self._report(f"reading prompt {number} of {len(prompts)}")

        def check_wanted(*_: Any) -> None:
            if all(it.is_cancelled() for it in unanswered) or not threading.main_thread().is_alive():
                raise CancelledError

        with silenced("transformers"), torch.inference_mode(), ExitStack() as hooks:
            # Reading the prompts is one step of many seconds, which Ctrl-C should not have to wait for.
            for layer in self._network.modules():
                if isinstance(layer, torch.nn.Linear):
                    hooks.enter_context(layer.register_forward_pre_hook(check_wanted))
            self._report(f"reading {counted(len(prompts), 'prompt')}")
            self._network.generate(
                input_ids=padded.clamp(min=0),
                attention_mask=(padded >= 0).long(),
                cache=self._reader.cache_for([it.tokens for it in prompts], cap, on_prompt),
                max_new_tokens=cap,
                do_sample=False,
                logits_processor=[_sampler(prompts)],
                stopping_criteria=[have_ended],
            )

    def _has_ended(self, prompt: TokenisedPrompt, written: list[int]) -> bool:
        if prompt.is_cancelled() or written[-1] in self._end_tokens or len(written) >= prompt.max_tokens:
            return True
        return is_looping(self._text(written))

    def _text(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def _completion(self, prompt: TokenisedPrompt, written: list[int]) -> dict[str, Any]:
        message = {"role": "assistant", "content": self._text(written)}
        finish = "stop" if written[-1] in self._end_tokens else "length"
        return {
            "object": "chat.completion",
            "model": self._name,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": len(prompt.tokens), "completion_tokens": len(written)},
        }


def is_looping(text: str) -> bool:
    """Whether the text ends with one stretch three times over, list numbers aside."""
    tail = _LIST_NUMBER.sub("", text)[-900:]
    return any(tail.endswith(tail[-size:] * 3) for size in range(8, len(tail) // 3 + 1))


def _sampler(prompts: Sequence[TokenisedPrompt]) -> Callable[[Any, Any], Any]:
    """Sampling with a seed for each prompt. transformers' own has one for the whole process."""
    generators = {row: torch.Generator() for row, prompt in enumerate(prompts) if prompt.temperature}
    for row, generator in generators.items():
        seed = prompts[row].seed
        generator.manual_seed(generator.seed() if seed is None else seed % 2**63)

    def sample(tokens: Any, scores: Any) -> Any:
        for row, generator in generators.items():
            logits = (scores[row : row + 1] - scores[row].max()).double() / prompts[row].temperature
            chances = transformers.TopPLogitsWarper(prompts[row].top_p)(tokens, logits).softmax(-1)
            scores[row, torch.multinomial(chances[0], 1, generator=generator)] = torch.inf
        return scores

    return sample


def _load_or_download(name: str, report: Callable[[str], None]) -> tuple[Any, Any]:
    try:
        return _load(name)
    except (OSError, ValueError):
        if Path(name).is_dir():
            raise _unknown(f"{name} does not hold a chat model and its tokenizer.") from None
    logging.getLogger(__name__).warning("Downloading %s from Hugging Face. This happens once.", name)
    report("being downloaded")
    try:
        snapshot_download(name, allow_patterns=_FILES)
    except Exception as error:  # The hub's errors, and those of its HTTP libraries, share no base.
        raise _unknown(
            f"Cannot download {name} from Hugging Face ({type(error).__name__}). Check the name and the "
            "connection, or copy the model's folder here and use --models embedded/FOLDER."
        ) from None
    try:
        return _load(name)
    except (OSError, ValueError):
        raise _unknown(
            f"{name} is not a chat model with safetensors weights that transformers knows."
        ) from None


def _load(name: str) -> tuple[Any, Any]:
    folder = Path(name) if Path(name).is_dir() else hub.cached_folder(name, "config.json")
    if folder is None:
        raise FileNotFoundError(name)
    options = {"local_files_only": True, "trust_remote_code": False}
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
    if not tokenizer.chat_template:
        raise ValueError("no chat template")
    network = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, **options
    )
    return network, tokenizer


def _unknown(message: str) -> CallError:
    return CallError(Failure.UNKNOWN_MODEL, message)
