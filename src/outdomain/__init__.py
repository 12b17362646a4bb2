"""How well language models carry over to unseen text, and whether the result can be believed."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Imported on first use: `outdomain --help` and the Snakefile must not wait for torch.
_PUBLIC = {
    "OutdomainError": "outdomain.errors",
    "compare": "outdomain.notebook.comparison",
    "encode_trees": "outdomain.features.trees",
    "load_model": "outdomain.classifiers.saved",
    "score_stories": "outdomain.stories.score",
}
__all__ = ["OutdomainError", "compare", "encode_trees", "load_model", "score_stories"]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'outdomain' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
