"""Reading and writing a Hugging Face checkpoint in a local folder, and reporting what goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import logging

from outdomain.errors import OutdomainError


@contextmanager
def quiet() -> Iterator[None]:
    """Silence transformers' load reports and bars: what matters in them is checked here."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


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
        with quiet(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # for weights that the checkpoint lacks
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


def read_model(auto: Any, folder: Path, trust_remote_code: bool) -> tuple[Any, set[str]]:
    """The model in float32, and the names of the weights that the checkpoint does not hold."""
    model, report = read(auto, folder, trust_remote_code, dtype=torch.float32, output_loading_info=True)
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
    with quiet():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
