"""A causal language model that scores and continues token sequences. It needs only torch and transformers."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor, nn

from outdomain import runtime
from outdomain.errors import OutdomainError
from outdomain.neural.loading import read_model, read_tokenizer, write
from outdomain.neural.precision import PROBES, prepacked
from outdomain.neural.tokens import TOKENIZING
from outdomain.neural.trie import Trie, merges, tries

# Tokens in a pass. Attention over a merged row grows with its square, which a CPU feels first.
CPU_TOKENS, GPU_TOKENS = 384, 2048
MAX_WINDOW = 1024  # longer texts are read in windows of this many tokens, whatever the model could take
_LOGIT_ROWS = 16  # rows of logits that fit a CPU's cache while they are normalised

Floats = NDArray[np.float64]


class Example(NamedTuple):
    """Tokens to be predicted, and the tokens before them."""

    context: list[int]
    target: list[int]


class Targets(NamedTuple):
    """Where in a trie's logits each target token is predicted."""

    nodes: Tensor  # the nodes whose logits are needed
    rows: Tensor  # for each target token, its row among those logits
    tokens: Tensor

    @classmethod
    def of(cls, trie: Trie, examples: Sequence[Example], device: torch.device) -> "Targets":
        nodes = [node for n, path in trie.paths.items() for node in path[len(examples[n].context) - 1 :]]
        tokens = [token for number in trie.paths for token in examples[number].target]
        needed, rows = torch.tensor(nodes, device=device).unique(return_inverse=True)
        return cls(needed, rows, torch.tensor(tokens, device=device))


class LanguageModel:
    mean_error = 0.03  # that bfloat16 may bring to the log-probability of a token

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model = model.eval()
        self.tokenizer = tokenizer
        self.dtype = torch.float32  # of the matrix products, but for the last
        self.end: int = tokenizer.eos_token_id
        self.start: int = self.end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self.positions: int | None = getattr(model.config, "max_position_embeddings", None)
        self.window = min(self.positions or MAX_WINDOW, MAX_WINDOW)
        self.budget = (CPU_TOKENS if self.device.type == "cpu" else GPU_TOKENS) * merges(model)
        _fuse_gelu(model)

    @classmethod
    def load(cls, folder: Path, trust_remote_code: bool = False) -> Self:
        model, missing = read_model(transformers.AutoModelForCausalLM, folder, trust_remote_code)
        tokenizer = read_tokenizer(folder, trust_remote_code)
        # transformers will put a causal head on BERT, which then sees the very tokens it predicts.
        masked = any(name.endswith("MaskedLM") for name in model.config.architectures or ())
        if missing or masked or tokenizer.eos_token_id is None:
            raise OutdomainError(
                f"The checkpoint in {folder} ({model.config.model_type}) is not a causal language model. "
                "Name one such as openai-community/gpt2."
            )
        return cls(model.to(runtime.device()), tokenizer)

    def converted(self, dtype: torch.dtype) -> Self:
        clone = copy.copy(self)
        # GPT-2's logits lie near -100, where bfloat16 counts in halves.
        clone.model, clone.dtype = prepacked(self.model, dtype, self.model.get_output_embeddings()), dtype
        return clone

    def agrees_with(self, exact: Self) -> bool:
        texts = self.encode(PROBES)
        errors = np.concatenate(self.read(texts)) - np.concatenate(exact.read(texts))
        return bool(np.abs(errors).mean() <= self.mean_error)

    @contextmanager
    def mixed_precision(self) -> Iterator[None]:
        """Run weights that are being trained as `converted` runs fixed ones."""
        if self.dtype == torch.float32:
            yield
            return
        head, device = self.model.get_output_embeddings(), self.device.type
        self.model.set_output_embeddings(_InFloat32(head))
        try:
            with torch.autocast(device, self.dtype, cache_enabled=False):
                yield
        finally:
            self.model.set_output_embeddings(head)

    def save(self, folder: Path) -> None:
        write(self.model, self.tokenizer, folder)

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Token ids. Text that spells a special token stays text."""
        if not texts:
            return []
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        with TOKENIZING:
            return self.tokenizer(list(texts), **options)["input_ids"]

    def logits(self, nodes: Tensor, **inputs: Any) -> tuple[Tensor, Any]:
        """Next-token logits at `nodes` only, (nodes, vocabulary), and the model's cache."""
        output = self.model(**inputs, logits_to_keep=nodes)
        logits = output.logits[0]
        # A model that ignores `logits_to_keep` returns a row for every node.
        return logits if len(logits) == len(nodes) else logits[nodes], output.get("cache")

    def merge(self, examples: Sequence[Example]) -> list[Trie]:
        sequences = [example.context + example.target[:-1] for example in examples]
        return list(tries(sequences, self.budget))

    @torch.inference_mode()
    def log_probabilities(self, examples: Sequence[Example]) -> list[Floats]:
        """The log-probability of each target token. Contexts and targets must not be empty."""
        scores: dict[int, Floats] = {}
        for trie in runtime.progress(self.merge(examples), "Scoring with the language model"):
            targets = Targets.of(trie, examples, self.device)
            logits, _ = self.logits(targets.nodes, **trie.inputs(self.device), use_cache=False)
            blocks = logits.split(_LOGIT_ROWS if logits.is_cpu else len(logits))
            totals = torch.cat([block.logsumexp(1) for block in blocks])
            flat = (logits[targets.rows, targets.tokens] - totals[targets.rows]).double().cpu().numpy()
            ends = np.cumsum([len(examples[number].target) for number in trie.paths])
            scores.update(zip(trie.paths, np.split(flat, ends[:-1]), strict=True))
        return [scores[number] for number in range(len(examples))]

    def read(self, texts: Sequence[list[int]]) -> list[Floats]:
        """The log-probability of every token of each text, after a start token, whatever its length."""
        windows = [self.windows(tokens) for tokens in texts]
        scores = iter(self.log_probabilities([example for text in windows for example in text]))
        return [np.concatenate([np.empty(0), *(next(scores) for _ in text)]) for text in windows]

    def windows(self, tokens: list[int]) -> list[Example]:
        """Each token is a target exactly once. Later windows reread a quarter of a window as context."""
        overlap = self.window // 4
        first = [Example([self.start], tokens[: self.window])] if tokens else []
        return first + [
            Example([self.start, *tokens[at - overlap : at]], tokens[at : at + self.window - overlap])
            for at in range(self.window, len(tokens), self.window - overlap)
        ]

    @torch.inference_mode()
    def greedy(self, contexts: Sequence[list[int]], steps: int) -> list[list[int]]:
        """The likeliest next tokens after each context: at least one, then until the end token."""
        distinct = sorted(set(map(tuple, contexts)))
        written: list[list[int]] = [[] for _ in distinct]
        for trie in runtime.progress(list(tries(distinct, self.budget)), "Predicting objects"):
            active, cached, cache = list(trie.paths), 0, None
            for step in range(steps):
                leaves = torch.tensor([trie.paths[number][-1] for number in active], device=self.device)
                leaves, rows = (leaves - cached).unique(return_inverse=True)
                inputs = trie.inputs(self.device, cached)
                logits, cache = self.logits(leaves, **inputs, cache=cache, use_cache=True)
                cached = 0 if cache is None else len(trie.tokens)
                if step == 0:
                    logits[:, self.end] = -torch.inf
                chosen = zip(active, logits.max(1).indices[rows].tolist(), strict=True)
                unfinished = {number: token for number, token in chosen if token != self.end}
                for number, token in unfinished.items():
                    written[number].append(token)
                    trie.extend(number, token)
                if not (active := list(unfinished)):
                    break
        by_context = dict(zip(distinct, written, strict=True))
        return [by_context[tuple(context)] for context in contexts]


class _InFloat32(nn.Module):
    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer, self.weight = layer, layer.weight

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return self.layer(input.float())


def _fuse_gelu(model: nn.Module) -> None:
    """GPT-2 spells its activation out in eight operations. torch has the same function as one."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child).__name__ == "NewGELUActivation":
                setattr(parent, name, nn.GELU(approximate="tanh"))
