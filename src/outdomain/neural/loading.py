"""Reading and writing a Hugging Face checkpoint in a local folder, and reporting what goes wrong."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from logging import ERROR, LogRecord, getLogger
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.overrides import TorchFunctionMode
from transformers.utils import logging

from outdomain.errors import OutdomainError

# transformers patches torch's own functions while it builds a model, so two threads must not build at once.
LOADING = threading.RLock()


@contextmanager
def quiet() -> Iterator[None]:
    """Silence transformers' warnings in this thread alone: what matters in them is checked here."""
    thread = threading.get_ident()

    def wanted(record: LogRecord) -> bool:
        return record.thread != thread or record.levelno >= ERROR

    with ExitStack() as filters:
        for handler in getLogger("transformers").handlers:
            handler.addFilter(wanted)
            filters.callback(handler.removeFilter, wanted)
        yield


@contextmanager
def _alone() -> Iterator[None]:
    """Read or write a checkpoint while no other thread does, with no warnings or bars."""
    with LOADING, quiet():
        hook = logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
        try:
            yield
        finally:
            logging.set_tqdm_hook(hook)


class _OwnGenerator(TorchFunctionMode):
    """Draws the weights that a checkpoint lacks from a fixed seed.

    Seeding torch's global generator and restoring it would change the numbers that other threads draw.
    """

    DRAWS = ("normal_", "uniform_", "trunc_normal_", "kaiming_uniform_", "rand", "randn")

    def __init__(self) -> None:
        super().__init__()
        self.generator = torch.Generator().manual_seed(0)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__name__", None) in self.DRAWS and kwargs.get("generator") is None:
            kwargs = kwargs | {"generator": self.generator}
        return func(*args, **kwargs)


@contextmanager
def gpu_memory(
    advice: str = "Free some of it, or set CUDA_VISIBLE_DEVICES= to use the CPU.",
) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise OutdomainError(f"The GPU ran out of memory. {advice}") from None


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Load from `folder` without touching the random state, and name it in any failure."""
    try:
        with _alone(), _OwnGenerator():
            yield
    # The tokenizers and safetensors libraries raise plain Exception for a damaged file.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        if "trust_remote_code" in str(error):
            cause = "it runs code of its own. If you trust that code, set trust_remote_code: true."
        raise OutdomainError(f"Cannot load the checkpoint in {folder}: {cause}") from error


def read(auto: Any, folder: Path, trust_remote_code: bool, **options: Any) -> Any:
    with loading(folder):
        return auto.from_pretrained(
            folder, local_files_only=True, trust_remote_code=trust_remote_code, **options
        )


def installed_code_only(folder: Path, trust_remote_code: bool) -> dict[str, Any]:
    """Options for `from_pretrained` under which transformers fetches no kernel from the hub.

    It would by default on a GPU, and on any device if a checkpoint's config names one or is quantised.
    """
    for file in () if trust_remote_code else (*folder.glob("config.json"), *folder.glob("*/config.json")):
        if json.loads(file.read_bytes()).get("quantization_config"):
            raise ValueError("a quantised checkpoint may fetch kernels, which needs trust_remote_code")
    return {"use_kernels": False, "attn_implementation": None, "experts_implementation": None}


def read_model(auto: Any, folder: Path, trust_remote_code: bool) -> tuple[Any, set[str]]:
    """The model in float32, and the names of the weights that the checkpoint does not hold."""
    with loading(folder):
        options = installed_code_only(folder, trust_remote_code)
    model, report = read(
        auto, folder, trust_remote_code, dtype=torch.float32, output_loading_info=True, **options
    )
    if model.config.is_encoder_decoder:
        raise OutdomainError(
            f"The checkpoint in {folder} is an encoder-decoder ({model.config.model_type}). "
            "Name an encoder, such as BERT."
        )
    missing = set(report["missing_keys"])
    prefix = "" if model.base_model is model else f"{model.base_model_prefix}."
    if needed := sorted(key for key in missing if key.startswith(prefix) and "pooler" not in key):
        raise OutdomainError(
            f"The checkpoint in {folder} lacks {len(needed)} of its encoder's weights, such as "
            f"{needed[0]}. Check that its config.json and its weights belong together."
        )
    # A .bin file may keep TensorFlow's transposed layout, which fused AdamW would silently misread.
    for weight in model.parameters():
        weight.data = weight.data.contiguous()
    return model, missing


def read_tokenizer(folder: Path, trust_remote_code: bool) -> Any:
    tokenizer = read(transformers.AutoTokenizer, folder, trust_remote_code)
    # With no tokenizer files, transformers builds one that reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OutdomainError(
            f"The checkpoint in {folder} has no vocabulary. Save its tokenizer in the same folder."
        )
    return tokenizer


def write(model: Any, tokenizer: Any, folder: Path) -> None:
    with _alone():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
