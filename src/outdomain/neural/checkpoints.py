"""Hugging Face checkpoints as local folders."""

import json
from pathlib import Path

from outdomain.errors import OutdomainError
from outdomain.files import write_text
from outdomain.home import cache
from outdomain.settings import Checkpoint

# Repositories also hold the same weights for other frameworks, several times the size.
_SUPPORT = (".json", ".txt", ".model", ".spm", ".codes")
_OTHER_FORMATS = ("onnx/", "openvino/", "coreml/")


def _wanted(files: list[str], checkpoint: Checkpoint) -> list[str]:
    files = [file for file in files if not file.startswith(_OTHER_FORMATS)]
    weights = [file for file in files if file.endswith(".safetensors")]
    weights = weights or [file for file in files if "pytorch_model" in file]
    suffixes = (*_SUPPORT, ".py") if checkpoint.trust_remote_code else _SUPPORT
    return weights + [file for file in files if file.endswith(suffixes)]


def _download(checkpoint: Checkpoint) -> Path:
    import huggingface_hub as hub

    if hub.is_offline_mode():
        return Path(hub.snapshot_download(checkpoint.name, revision=checkpoint.revision))
    info = hub.model_info(checkpoint.name, revision=checkpoint.revision)
    files = _wanted([file.rfilename for file in info.siblings or []], checkpoint)
    return Path(hub.snapshot_download(checkpoint.name, revision=checkpoint.revision, allow_patterns=files))


def fetch(checkpoint: Checkpoint) -> Path:
    """The checkpoint's folder, named for its commit if it came from the hub.

    The first fetch is remembered: later ones need no network, and a branch that moves changes no result.
    """
    if Path(checkpoint.name).is_absolute():
        if not Path(checkpoint.name).is_dir():
            raise OutdomainError(f"The checkpoint folder {checkpoint.name} does not exist.")
        return Path(checkpoint.name)
    name = f"{checkpoint.name}@{checkpoint.revision or 'main'}" + "+code" * checkpoint.trust_remote_code
    record = cache() / "checkpoints" / f"{name.replace('/', '--')}.json"
    if record.exists() and (folder := Path(json.loads(record.read_text())["folder"])).is_dir():
        return folder
    try:
        folder = _download(checkpoint)
    except Exception as error:  # the hub's client raises its own errors and its HTTP library's
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise OutdomainError(
            f"Cannot get the checkpoint '{checkpoint.name}': {cause} "
            "Check its name and the network, or name a folder that holds it."
        ) from error
    write_text(record, json.dumps({"folder": str(folder)}))
    return folder
