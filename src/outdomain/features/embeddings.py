"""A frozen encoder's vector for each text."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch.nn import functional

from outdomain import runtime
from outdomain.errors import OutdomainError
from outdomain.features.settings import Embeddings
from outdomain.neural.checkpoints import fetch
from outdomain.neural.encoder import Encoder, Pooling
from outdomain.neural.loading import LOADING, gpu_memory, loading
from outdomain.neural.precision import drop_unpacked, fastest, name_of
from outdomain.neural.sentences import SentenceEncoder


class Embedded(NamedTuple):
    vectors: np.ndarray  # float32, a row a text
    truncated: np.ndarray  # whether each text had more tokens than its windows hold
    number_format: str  # that the encoder computed in


_Embedder = Callable[[Sequence[str]], Embedded]

_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "cls": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_cls_token": "cls",
}
_PLAIN_TRANSFORMER = {
    "do_lower_case": False,
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}


def embed(texts: Sequence[str], spec: Embeddings) -> Embedded:
    with gpu_memory():
        with LOADING:  # or each thread that finds the cache empty would load a copy
            embedder = _embedder(fetch(spec.checkpoint), spec)
        return embedder(texts)


@lru_cache(maxsize=4)  # a large file is embedded piece by piece, by each model in use
def _embedder(folder: Path, spec: Embeddings) -> _Embedder:
    if spec.pooling != "sentence":
        return _pooled(folder, spec, spec.max_tokens, spec.pooling, unit=False)
    if not (folder / "modules.json").exists():
        raise OutdomainError(
            f"'{spec.checkpoint.name}' is not a sentence-transformers checkpoint: it has no modules.json. "
            "Set its pooling to mean or cls."
        )
    with loading(folder):
        recipe = _plain_recipe(folder)
    if recipe is None:
        return _by_sentence_transformers(folder, spec)
    window, pooling, unit = recipe
    return _pooled(folder, spec, min(spec.max_tokens, window or spec.max_tokens), pooling, unit)


def _pooled(folder: Path, spec: Embeddings, max_tokens: int, pooling: Pooling, unit: bool) -> _Embedder:
    encoder = Encoder.load(folder, max_tokens, pooling, spec.checkpoint.trust_remote_code, spec.max_windows)
    encoder = fastest(encoder.to(runtime.device()), spec.precision)
    if encoder.packs:  # other architectures may read a layer's weights themselves
        drop_unpacked(encoder)

    def run(texts: Sequence[str]) -> Embedded:
        tokens = encoder.tokenize(texts)
        vectors = encoder.vectors(tokens)
        vectors = functional.normalize(vectors) if unit else vectors
        return Embedded(vectors.numpy(), tokens.truncated, name_of(encoder.dtype))

    return run


def _plain_recipe(folder: Path) -> tuple[int | None, Pooling, bool] | None:
    """The window, the pooling and whether to normalise, if the checkpoint asks for nothing more."""

    def config(*path: str) -> Any:
        file = folder.joinpath(*path)
        return json.loads(file.read_bytes()) if file.exists() else {}

    modules = config("modules.json")
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return None
    transformer, pooling = config("sentence_bert_config.json"), config(modules[1]["path"], "config.json")
    general = config("config_sentence_transformers.json")
    modes = [key for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    mode = str(pooling.get("pooling_mode") or "+".join(modes))
    plain = (
        transformer
        and all(
            key == "max_seq_length" or _PLAIN_TRANSFORMER.get(key) == on for key, on in transformer.items()
        )
        and all(module["type"].startswith("sentence_transformers.") for module in modules)
        and not (modules[0]["path"] or general.get("default_prompt_name") or general.get("truncate_dim"))
        and not config("config.json").get("is_encoder_decoder")
        and mode in _POOLINGS
    )
    return (transformer.get("max_seq_length"), _POOLINGS[mode], "Normalize" in kinds) if plain else None


def _by_sentence_transformers(folder: Path, spec: Embeddings) -> _Embedder:
    encoder = SentenceEncoder(folder, spec.max_tokens, spec.max_windows, spec.checkpoint.trust_remote_code)
    encoder = fastest(encoder, spec.precision)
    return lambda texts: Embedded(*encoder.embed(texts), name_of(encoder.dtype))
