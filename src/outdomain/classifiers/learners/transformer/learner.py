"""The transformer learner.

A saved model is `encoder/`, an ordinary Hugging Face checkpoint with its tokenizer, and `head.safetensors`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from outdomain import runtime
from outdomain.classifiers.base import Fit, Training
from outdomain.classifiers.kind import Adaptation
from outdomain.classifiers.learners.transformer import tuning
from outdomain.classifiers.learners.transformer.classifier import Head, Labelled
from outdomain.classifiers.learners.transformer.loop import Schedule
from outdomain.classifiers.learners.transformer.masking import MaskedModel
from outdomain.classifiers.learners.transformer.settings import Transformer
from outdomain.errors import OutdomainError
from outdomain.files import atomic
from outdomain.neural.checkpoints import fetch
from outdomain.neural.encoder import Encoder
from outdomain.neural.loading import gpu_memory
from outdomain.neural.precision import fastest, name_of, training_dtype

if TYPE_CHECKING:
    from outdomain.features.rows import Rows

ADAPTATION = "adaptation.json"
_MULTI_LABEL = "multi_label"  # in a saved head


def _advice(settings: Transformer | Adaptation, batch_size: int) -> str:
    return (
        f"Lower batch_size (now {batch_size}), max_tokens (now {settings.max_tokens}) or max_windows "
        f"(now {settings.max_windows}) for the model that uses '{settings.checkpoint.name}'."
    )


def adapt(settings: Transformer | Adaptation, texts: Sequence[str], folder: Path) -> None:
    """Write the checkpoint adapted to `texts`: the task's training text and any unlabelled text."""
    plan = settings.adaptation() if isinstance(settings, Transformer) else settings
    assert plan is not None
    source = plan.checkpoint
    masked = MaskedModel(
        fetch(source), source.name, plan.max_tokens, source.trust_remote_code, plan.max_windows
    )
    whole = masked.encoder.tokenize(texts)
    tokens = whole.split(np.arange(len(whole))).tokens  # each window is an example
    batch_size = plan.batch_size or tuning.default_batch_size(len(tokens))
    schedule = Schedule(
        epochs=plan.epochs or tuning.default_epochs(len(tokens), batch_size),
        batch_size=batch_size,
        learning_rate=plan.learning_rate or tuning.default_learning_rate(masked.encoder, batch_size),
    )
    with gpu_memory(_advice(plan, batch_size)):
        masked.model.to(runtime.device())
        masked.encoder.dtype = training_dtype(masked.encoder, plan.precision)
        history = masked.adapt(tokens, schedule)
    notes = {
        **asdict(schedule),
        "texts": len(whole),
        "truncated": int(whole.truncated.sum()),
        "number_format": name_of(masked.encoder.dtype),
        "new_head": bool(masked.new_head),
        "losses": history.losses,
    }
    with atomic(folder, folder=True) as partial:
        masked.save(partial)
        (partial / ADAPTATION).write_text(json.dumps(notes))


def fit(settings: Transformer, training: Training, seed: int, folder: Path) -> Fit:
    return fit_seeds(settings, training, {seed: folder})[seed]


def fit_seeds(settings: Transformer, training: Training, folders: Mapping[int, Path]) -> dict[int, Fit]:
    shared: dict[str, Any] = {}
    if settings.regime == "fine_tuned":
        source = fetch(settings.checkpoint)
    elif "adapted" in training.built_on:
        source = training.built_on["adapted"]
        shared["adaptation"] = json.loads((source / ADAPTATION).read_text())
    else:
        raise OutdomainError(f"'{settings.checkpoint.name}' has not been adapted yet: call `adapt` first.")
    encoder = _encoder(settings, source)
    train, dev = (
        Labelled(encoder.tokenize(part.rows.texts), part.labels, len(training.classes), settings.balance)
        for part in (training.train, training.dev)
    )
    if training.multi_label or training.goal.metric != "accuracy":
        dev.judge = training.goal.best_figure
    batch_size = settings.batch_size or tuning.default_batch_size(len(train.tokens))
    schedule = Schedule(
        epochs=settings.epochs or tuning.default_epochs(len(train.tokens), batch_size),
        batch_size=batch_size,
        learning_rate=settings.learning_rate or tuning.default_learning_rate(encoder, batch_size),
        warmup=settings.warmup,
        weight_decay=settings.weight_decay,
    )
    shared |= {
        **asdict(schedule),
        "max_tokens": encoder.max_length,
        "truncated": int(train.tokens.truncated.sum() + dev.tokens.truncated.sum()),
        "padding_free": encoder.packs,
        "device": runtime.device().type,
    }
    fits = {}
    with gpu_memory(_advice(settings, batch_size)):
        encoder.dtype = training_dtype(encoder.to(runtime.device()), settings.precision)
        shared["number_format"] = name_of(encoder.dtype)
        smoothing, seeds = settings.label_smoothing, list(folders)
        for tuned in tuning.fine_tune(encoder, train, dev, schedule, smoothing, seeds, settings.contrast):
            folder = folders[tuned.seed]
            tuned.encoder.cpu().save(folder / "encoder")
            marker = {_MULTI_LABEL: torch.tensor(True)} if training.multi_label else {}
            save_file(tuned.head.cpu().state_dict() | marker, folder / "head.safetensors")
            fits[tuned.seed] = Fit(notes=shared | asdict(tuned.history))
    return fits


def _encoder(settings: Transformer, folder: Path) -> Encoder:
    trusted = settings.checkpoint.trust_remote_code
    return Encoder.load(folder, settings.max_tokens, settings.pooling, trusted, settings.max_windows)


class Predictor:
    def __init__(self, encoder: Encoder, head: Head) -> None:
        self.encoder = encoder
        self.head = head

    @torch.no_grad()
    def __call__(self, rows: "Rows") -> np.ndarray:
        with gpu_memory():
            vectors = self.encoder.vectors(self.encoder.tokenize(rows.texts))
        probabilities: np.ndarray = self.head.probabilities(self.head(vectors).double()).numpy()
        return probabilities

    def truncated(self, rows: "Rows") -> int:
        return int(self.encoder.tokenize(rows.texts).truncated.sum())


def load(settings: Transformer, folder: Path) -> Predictor:
    encoder = _encoder(settings, folder / "encoder")
    weights = load_file(folder / "head.safetensors")
    head = Head(encoder.width, len(weights["bias"]), bool(weights.pop(_MULTI_LABEL, False)))
    head.load_state_dict(weights)
    with gpu_memory():
        return Predictor(fastest(encoder.to(runtime.device()), settings.precision), head)
