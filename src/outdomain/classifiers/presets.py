"""The model names. Dimensions and activations are those of "The Dark Side of the Language", section 2.2."""

from typing import Any, Literal

# The paper gives no training recipe. These rates and patiences were chosen on development data.
_KERMIT = {
    "kind": "network",
    "trees": {},
    "hidden": [4000, 2000],
    "dropout": 0.1,
    "learning_rate": 1e-4,
    "batch_size": 64,
    "patience": 2,
}
_MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def _transformer(checkpoint: str) -> dict[str, Any]:
    return {"kind": "transformer", "checkpoint": checkpoint}


PRESETS: dict[str, dict[str, Any]] = {
    "majority": {"kind": "majority"},
    "nb": {"kind": "bayes"},
    "svm": {"kind": "svm"},
    "tfidf": {"kind": "tfidf"},
    "bleach": {"kind": "bleach"},
    "boe": {"kind": "network", "vectors": {}, "hidden": [150, 50]},
    "boe_retrained": {"kind": "network", "word2vec": {}, "hidden": [150, 150], "activation": "tanh"},
    "kermit": _KERMIT,
    "boe_kermit": {**_KERMIT, "vectors": {}},
    "boe_retrained_kermit": {**_KERMIT, "word2vec": {}},
    "sbert": {
        "kind": "frozen",
        "checkpoint": "sentence-transformers/all-mpnet-base-v2",
        "pooling": "sentence",
    },
    "tuned": {**_transformer("FacebookAI/roberta-base"), "fallback": _MINILM, "contrast": 2},
    "minilm": _transformer(_MINILM),
    "bert": _transformer("google-bert/bert-base-uncased"),
    "bert_multi": _transformer("google-bert/bert-base-multilingual-cased"),
    "electra": _transformer("google/electra-base-discriminator"),
    "xlnet": _transformer("xlnet/xlnet-base-cased"),
    "ernie": _transformer("nghuyong/ernie-2.0-base-en"),
    "ensemble": {"kind": "ensemble"},
}

Effort = Literal["quick", "standard", "best"]
DEFAULT_MODELS: dict[Effort, list[Any]] = {
    "quick": ["majority", "tfidf"],
    "standard": ["majority", "tfidf", "sbert", "ensemble"],
    "best": ["majority", "tfidf", "sbert", "tuned", {"ensemble": {"shortcut": False}}],
}
