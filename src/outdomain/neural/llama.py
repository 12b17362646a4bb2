"""A Llama model that scores tokens, and no more, in half the time of the stock one on a CPU.

The forward pass calls the Hugging Face model's own submodules. It keeps to one number format between them,
skips the masked half of attention and never holds all the logits.
"""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outdomain.neural.causal import Example, Floats, LanguageModel, Targets
from outdomain.neural.packed import attend_in_bfloat16
from outdomain.neural.precision import prepacked
from outdomain.neural.trie import Trie

_QUERIES = 96  # that attend at once, each lot to no later node than its last
_WORDS = 2048  # columns of logits that fit a CPU's cache while they are summed


class Llama(LanguageModel):
    mean_error = 0.06  # its logits are in bfloat16 too

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        self.body = model.base_model
        words = model.get_output_embeddings().weight.detach()
        # The same probabilities from smaller logits, which lose less in bfloat16.
        self.words: Tensor = words - words.mean(0)
        self.head = nn.ModuleList(map(_linear, self.words.split(_WORDS)))

    def converted(self, dtype: torch.dtype) -> Self:
        clone = copy.copy(self)
        clone.body, clone.head, clone.dtype = prepacked(self.body, dtype), prepacked(self.head, dtype), dtype
        for layer in clone.body.layers if dtype == torch.bfloat16 else ():
            layer.mlp.gate_proj.activation, layer.mlp.act_fn = "swish", nn.Identity()
        return clone

    def log_probabilities(self, examples: Sequence[Example]) -> list[Floats]:
        return [scores[0] for scores in self.watch(examples, [self.end])]

    @torch.inference_mode()
    def watch(self, examples: Sequence[Example], watched: list[int]) -> list[Floats]:
        """For each example, the log-probability of each target token, and of any watched one in its place."""
        found: dict[int, Floats] = {}
        for trie in self.merge(examples):
            targets = Targets.of(trie, examples, self.device)
            states = self.body.norm(self._states(trie)[targets.nodes])
            rounded = states.to(self.dtype)
            # Centred logits lie far below 88, where exp overflows, so no maximum is taken off.
            totals = sum(part(rounded).exp_().sum(1, dtype=torch.float32) for part in self.head)
            states = states[targets.rows]
            logits = (
                (states * self.words[targets.tokens]).sum(1),
                (states @ self.words[watched].T).logsumexp(1),
            )
            scores = (torch.stack(logits) - torch.log(totals)[targets.rows]).double().cpu().numpy()
            ends = np.cumsum([len(examples[number].target) for number in trie.paths])
            found.update(zip(trie.paths, np.split(scores, ends[:-1], 1), strict=True))
        return [found[number] for number in range(len(examples))]

    def _states(self, trie: Trie) -> Tensor:
        """The last layer's output: (nodes, hidden), in float32."""
        body, inputs, nodes = self.body, trie.inputs(self.device), len(trie.tokens)
        hidden = body.embed_tokens(inputs["input_ids"][0])
        cos, sin = body.rotary_emb(hidden, torch.tensor([trie.depths], device=self.device))
        half = cos.shape[-1] // 2
        sin = torch.cat([-sin[..., :half], sin[..., half:]], -1)
        cos, sin = (part[0, :, None].to(self.dtype) for part in (cos, sin))
        causal = torch.full((1, 1, nodes, nodes), -torch.inf, device=self.device).triu(1)
        mask = inputs.get("attention_mask", causal)[0, 0].to(self.dtype)
        groups = body.layers[0].self_attn.num_key_value_groups
        masks = [
            mask[start : start + _QUERIES, : start + _QUERIES].repeat_interleave(groups, 0)[None, None]
            for start in range(0, nodes, _QUERIES)
        ]
        for layer in body.layers:
            attention, normed = layer.self_attn, self._normed(layer.input_layernorm, hidden)
            query, key, value = (
                project(normed).unflatten(1, (-1, 2 * half))
                for project in (attention.q_proj, attention.k_proj, attention.v_proj)
            )
            query, key = (torch.addcmul(part * cos, part.roll(half, -1), sin) for part in (query, key))
            hidden += attention.o_proj(_attend(query, key, value, masks))
            hidden += layer.mlp(self._normed(layer.post_attention_layernorm, hidden))
        return hidden

    def _normed(self, norm: Any, hidden: Tensor) -> Tensor:
        squares = torch.linalg.vector_norm(hidden, dim=1, keepdim=True).square_() / hidden.shape[1]
        return (hidden * (squares + norm.variance_epsilon).rsqrt_()).mul_(norm.weight).to(self.dtype)


def _linear(weight: Tensor) -> nn.Linear:
    layer = nn.Linear(1, 1, bias=False, device="meta")
    layer.weight = nn.Parameter(weight, requires_grad=False)
    return layer


def _attend(query: Tensor, key: Tensor, value: Tensor, masks: list[Tensor]) -> Tensor:
    """From (nodes, heads, size) to (nodes, hidden). The heads that share a key are rows of one product."""
    key, value = (part.transpose(0, 1).contiguous()[None] for part in (key, value))
    query = query.unflatten(1, (key.shape[1], -1)).transpose(0, 1)  # (keys' heads, nodes, group, size)
    attend = attend_in_bfloat16 if query.dtype == torch.bfloat16 else functional.scaled_dot_product_attention
    contexts = []
    for lot, mask in zip(query.split(_QUERIES, 1), masks, strict=True):
        seen = mask.shape[-1]
        context = attend(lot.flatten(1, 2)[None], key[:, :, :seen], value[:, :, :seen], mask)
        contexts.append(context.reshape(lot.shape).transpose(0, 1).flatten(1))
    return torch.cat(contexts)
