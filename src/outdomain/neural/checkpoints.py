"""Hugging Face checkpoints as local folders."""

import json
from pathlib import Path, PurePosixPath

from outdomain.errors import OutdomainError
from outdomain.files import files_under, write_text
from outdomain.home import cache
from outdomain.settings import Checkpoint

_SUPPORT = (".json", ".txt", ".model", ".spm", ".codes", ".jinja")
# Repositories also hold the same weights for other frameworks, and from earlier steps of training.
_UNUSED = ("onnx/", "openvino/", "coreml/", "checkpoint-", "eval/", "runs/")
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", ".model", ".spm")


def _weights(files: list[str]) -> list[str]:
    """In each folder, the safetensors, or else the .bin files."""
    safe = [file for file in files if file.endswith(".safetensors")]
    have = {PurePosixPath(file).parent for file in safe}
    return safe + [
        file for file in files if "pytorch_model" in file and PurePosixPath(file).parent not in have
    ]


def needed_files(files: list[str], code: bool) -> list[str]:
    """Those of a checkpoint's files that loading it may read."""
    files = [file for file in files if not file.startswith(_UNUSED)]
    suffixes = (*_SUPPORT, ".py") if code else _SUPPORT
    return sorted({*_weights(files), *(file for file in files if file.endswith(suffixes))})


def _in_hub_cache(name: str, revision: str | None) -> Path | None:
    """The snapshot that another program left in Hugging Face's cache, if it has weights and a vocabulary."""
    import huggingface_hub as hub

    for marker in ("config.json", "modules.json"):
        if isinstance(found := hub.try_to_load_from_cache(name, marker, revision=revision), str):
            files = [file.name for file in files_under(Path(found).parent)]
            if _weights(files) and any(file.endswith(_VOCABULARIES) for file in files):
                return Path(found).parent
    return None


def _download(checkpoint: Checkpoint, revision: str | None) -> Path:
    import huggingface_hub as hub

    name = checkpoint.name
    try:
        info = hub.model_info(name, revision=revision)
        files = needed_files([file.rfilename for file in info.siblings or []], checkpoint.trust_remote_code)
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=files))
    except Exception as error:  # the hub's client raises its own errors and its HTTP library's
        if folder := _in_hub_cache(name, revision):
            return folder
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise OutdomainError(
            f"Cannot get the checkpoint '{name}'{f' at {revision}' if revision else ''}: {cause} "
            "Check its name and the network, or name a folder that holds it."
        ) from error


def _record(checkpoint: Checkpoint, revision: str | None) -> Path:
    name = f"{checkpoint.name}@{revision or 'main'}" + "+code" * checkpoint.trust_remote_code
    return cache() / "checkpoints" / f"{name.replace('/', '--')}.json"


def _recorded(record: Path) -> Path | None:
    return Path(json.loads(record.read_text())["folder"]) if record.exists() else None


def fetch(checkpoint: Checkpoint) -> Path:
    """The checkpoint's folder, named for its commit if it came from the hub.

    The first fetch is remembered: later ones need no network, and a branch that moves changes no result.
    """
    if checkpoint.is_local:
        if not Path(checkpoint.name).is_dir():
            raise OutdomainError(f"The checkpoint folder {checkpoint.name} does not exist.")
        return Path(checkpoint.name)
    record, revision = _record(checkpoint, checkpoint.revision), checkpoint.revision
    folder = _recorded(record)
    if checkpoint.pin and not (folder and folder.name == checkpoint.pin):
        record, revision = _record(checkpoint, checkpoint.pin), checkpoint.pin
        folder = _recorded(record)
    if not (folder and folder.is_dir()):
        folder = _download(checkpoint, folder.name if folder else revision)
        write_text(record, json.dumps({"folder": str(folder)}))
    return folder
