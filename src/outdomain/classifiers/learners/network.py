"""Feed-forward networks on summed word vectors (BoE), distributed trees (KERMIT), or both."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.learners import bags, weights
from outdomain.classifiers.learners.word2vec import fit_word2vec
from outdomain.classifiers.settings import Network
from outdomain.errors import OutdomainError
from outdomain.features.rows import CHUNK, Rows, allocate
from outdomain.features.vector_files import Table
from outdomain.features.vectors import sum_vectors

_FILE = "network.safetensors"
_INPUT_NORM = 16.0  # of each block after scaling, so that 300 word dimensions weigh as much as 4,000 of trees


def _chunks(matrix: np.ndarray) -> list[np.ndarray]:
    return [matrix[start : start + CHUNK] for start in range(0, len(matrix), CHUNK)]


def _inputs(settings: Network, rows: Rows, word2vec: Table | None) -> tuple[np.ndarray, list[int]]:
    """The blocks side by side, and their widths. Each has unit norm: raw norms mostly measure length."""
    blocks = [rows.matrix(feature) for feature in settings.features()]
    if word2vec:
        blocks.append(sum_vectors((text.lower() for text in rows.texts), word2vec)[0])
    for block in blocks:
        for chunk in _chunks(block):
            chunk /= np.maximum(np.linalg.norm(chunk, axis=1, keepdims=True), 1e-12)
    widths = [block.shape[1] for block in blocks]
    if len(blocks) == 1:
        return blocks[0], widths
    return np.concatenate(blocks, axis=1, out=allocate((len(rows), sum(widths)))), widths


def _scaling(inputs: np.ndarray, widths: list[int]) -> dict[str, np.ndarray]:
    mean = sum(chunk.sum(axis=0, dtype=np.float64) for chunk in _chunks(inputs)) / len(inputs)
    variance = sum(((chunk - mean) ** 2).sum(axis=0) for chunk in _chunks(inputs)) / len(inputs)
    scale = _INPUT_NORM / np.sqrt(np.repeat(widths, widths) * np.where(variance > 1e-12, variance, 1))
    return {"mean": np.asarray(mean, np.float32), "scale": np.asarray(scale, np.float32)}


def _standardise(inputs: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    inputs -= arrays["mean"]
    inputs *= arrays["scale"]
    return inputs


def _named(parameters: list[np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{('weight', 'bias')[at % 2]}{at // 2}": parameter for at, parameter in enumerate(parameters)}


def _logits(settings: Network, arrays: dict[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """The forward pass in NumPy: importing torch would take longer than scoring a test set."""
    outputs = []
    for x in _chunks(inputs):
        for layer in range(len(settings.hidden) + 1):
            if layer:
                x = np.maximum(x, 0) if settings.activation == "relu" else np.tanh(x)
            x = x @ arrays[f"weight{layer}"].T + arrays[f"bias{layer}"]
        outputs.append(x)
    return np.concatenate(outputs).astype(np.float64)


def _failed_parses(settings: Network, training: Training) -> dict[str, float]:
    if not settings.trees:
        return {}
    failed = [
        part.rows.column(settings.trees, "failed").to_numpy() for part in (training.train, training.dev)
    ]
    if failed[0].mean() > 0.5:
        raise OutdomainError(
            f"{failed[0].sum()} of {len(failed[0])} training texts have no usable tree. Check that `trees` "
            "holds bracketed trees, such as (S (NN rain) (VBD fell)), or raise the parser's `timeout`."
        )
    return {"failed_parses": int(np.concatenate(failed).sum())}


def fit(settings: Network, training: Training, seed: int, folder: Path) -> Fit:
    from outdomain.classifiers.learners.descent import descend

    train, dev, notes = training.train, training.dev, _failed_parses(settings, training)
    if settings.vectors:
        notes["known_words"] = float(train.rows.column(settings.vectors, "known").to_numpy().mean())
    word2vec = fit_word2vec(settings.word2vec, train.rows.texts, seed) if settings.word2vec else None
    inputs, widths = _inputs(settings, train.rows, word2vec)
    arrays = _scaling(inputs, widths)
    dev_inputs = _standardise(_inputs(settings, dev.rows, word2vec)[0], arrays)
    examples = (_standardise(inputs, arrays), train.labels), (dev_inputs, dev.labels)
    parameters, progress = descend(settings, *examples, len(training.classes), seed, training.goal.emphasis)
    arrays |= _named(parameters)
    held_out = _logits(settings, arrays, dev_inputs), dev.labels
    if training.every_row:
        again = settings.model_copy(update={"epochs": math.ceil(progress["best_epoch"]), "patience": None})
        both = np.concatenate([inputs, dev_inputs], out=allocate((len(training.labels), inputs.shape[1])))
        arrays |= _named(descend(again, (both, training.labels), examples[1], len(training.classes), seed)[0])
    if word2vec:
        bags.save_vocabulary(word2vec[0], folder / "words.json")
        arrays["word2vec"] = word2vec[1]
    dev_scores = weights.save(folder / _FILE, arrays, held_out)
    return Fit(notes={**notes, **progress}, dev_scores=dev_scores)


def load(settings: Network, folder: Path) -> Scorer:
    def build(arrays: weights.Arrays) -> Callable[[Rows], np.ndarray]:
        table = (
            (bags.load_vocabulary(folder / "words.json"), arrays["word2vec"]) if settings.word2vec else None
        )
        return lambda rows: _logits(settings, arrays, _standardise(_inputs(settings, rows, table)[0], arrays))

    return weights.load(folder / _FILE, build)
