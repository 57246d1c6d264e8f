"""Read prompts for `generate`, computing a shared beginning once.

A case's tasks begin with the same record, and a reprompt with the whole of its first prompt. `generate` alone
would read each in full, with padding, and copy the batch's keys and values for every token that it writes.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import transformers

_ARCHITECTURES = ("llama", "qwen2", "qwen3")  # Their state is a key and a value for each layer and token.
_BLOCK_TOKENS = 16
_KEPT_BYTES = 512 << 20


class PromptReader:
    """A state is a tensor by layer, key or value, head, token and dimension."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._blocks: dict[int, Any] = {}
        """The state of each block of tokens, by a hash of it and all before it. The last used come last."""

    def cache_for(
        self, prompts: Sequence[Sequence[int]], new_tokens: int, on_prompt: Callable[[int], None]
    ) -> Any:
        """A cache of all but each prompt's last token, padded on the left. None leaves them to `generate`."""
        config, width = self._network.config, max(map(len, prompts)) - 1
        if config.model_type not in _ARCHITECTURES:
            return None
        cache = transformers.StaticCache(config=config, max_cache_len=width + new_tokens)
        if any(cache.is_sliding):
            return None
        for row, tokens in enumerate(prompts):
            on_prompt(row + 1)
            if len(tokens) == 1:
                continue
            state = self._read(tokens[:-1])
            if not cache.get_seq_length():
                blank = torch.zeros(1).expand(len(prompts), state.shape[2], width, state.shape[4])
                for number in range(len(state)):
                    cache.update(blank, blank, number)
            place = row, slice(None), slice(width - state.shape[3], width)
            for layer, (keys, values) in zip(cache.layers, state, strict=True):
                layer.keys[place], layer.values[place] = keys, values
        return cache

    def _read(self, tokens: Sequence[int]) -> Any:
        names, known = _block_names(tokens), []
        for name in names:
            if name not in self._blocks:
                break
            known.append(self._blocks[name])
        cache = transformers.DynamicCache()
        for number, (keys, values) in enumerate(torch.cat(known, 3) if known else ()):
            cache.update(keys[None], values[None], number)
        if rest := tokens[len(known) * _BLOCK_TOKENS :]:
            self._network.base_model(input_ids=torch.tensor([rest]), cache=cache, use_cache=True)
        state = torch.stack([torch.cat([layer.keys, layer.values]) for layer in cache.layers])
        self._keep(names, state)
        return state

    def _keep(self, names: Sequence[int], state: Any) -> None:
        """A prompt's end is forgotten before its beginning."""
        blocks = state.split(_BLOCK_TOKENS, 3)
        for name, block in reversed(list(zip(names, blocks, strict=False))):
            self._blocks[name] = self._blocks.pop(name) if name in self._blocks else block.clone()
        while len(self._blocks) * blocks[0].nbytes > _KEPT_BYTES:
            del self._blocks[next(iter(self._blocks))]


def _block_names(tokens: Sequence[int]) -> list[int]:
    """Of the whole blocks."""
    names = [0]
    for end in range(_BLOCK_TOKENS, len(tokens) + 1, _BLOCK_TOKENS):
        names.append(hash((names[-1], *tokens[end - _BLOCK_TOKENS : end])))
    return names[1:]
