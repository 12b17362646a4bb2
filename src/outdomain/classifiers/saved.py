"""A saved model: a learner's files, its held-out scores, and the card that describes and checks them."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from threading import Lock
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
import polars as pl
from pydantic import ValidationError
from safetensors.numpy import load_file

from outdomain.classifiers.card import CARD, HELD_OUT, Card, cards_within, read_card
from outdomain.classifiers.decision import answers
from outdomain.classifiers.explanation import Explainer, Explanations, Text
from outdomain.classifiers.kind import Kind
from outdomain.classifiers.settings import LEARNER
from outdomain.corpora.label_types import LabelType, typed
from outdomain.corpora.masking import mask
from outdomain.errors import OutdomainError
from outdomain.features import pins
from outdomain.features.rows import CHUNK, Rows
from outdomain.files import sha256
from outdomain.tables.frames import are_records, is_table, texts_in
from outdomain.tables.text import tidy
from outdomain.wording import series

if TYPE_CHECKING:
    from outdomain.classifiers.deployment.results import Check, Evaluation

_COLUMNS = pl.Schema({"text": pl.String, "tree": pl.String})


def settings_of(card: Card) -> Kind:
    """The learner's settings, with each checkpoint held to what it was in training."""
    context = {"pins": card.revisions | card.digests, "format": card.format}
    return LEARNER.validate_python(card.settings, context=context)


def _each(values: Any, what: str) -> Iterator[Any]:
    # Iterating over a table or a dict gives its keys, and over a set, any order.
    if is_table(values) or isinstance(values, Mapping | Set | bytes | PathLike):
        raise OutdomainError(
            f'Give a list or one column of {what}, such as frame["text"], not a {type(values).__name__}.'
        )
    return iter([values] if isinstance(values, str) or not isinstance(values, Iterable) else values)


def _deployment(module: str) -> ModuleType:
    """By name, or its code would count as that of every job that loads a model, and rerun them all."""
    return import_module(f"outdomain.classifiers.deployment.{module}")


class Model:
    """A trained classifier. Get one from `load_model`. It can be pickled, and shared between threads."""

    def __init__(self, card: Card, folder: Path, outdated: str | None = None) -> None:
        self.card, self.classes, self.outdated = card, card.classes, outdated
        self._labels = typed(card.classes, card.label_type)
        self.folder, self._lock, settings = folder, Lock(), settings_of(card)
        learner = settings.implementation()
        pins.verify(settings.dependencies(), card.digests)
        self._scorer = learner.load(settings, folder)
        # Features open their dependencies only when they are used, which may be long after this.
        self._opened_later = [each for feature in settings.features() for each in feature.dependencies()]

    def __repr__(self) -> str:
        return f"<outdomain model: {self.card.method}; classes {series(map(repr, self._labels))}>"

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        """The pickle holds the model's files, so it needs no folder, and no learner needs to support it."""
        _check_files(self.folder, self.card)
        files = {name: (self.folder / name).read_bytes() for name in self.card.files}
        return _unpickled, (self.card.model_dump_json(), files, self.outdated)

    def score_rows(self, rows: Rows) -> np.ndarray:
        with self._lock:
            pins.verify(self._opened_later, self.card.digests)
            scores = np.array(self._scorer(rows), np.float32)
        if scores.shape != (len(rows), len(self.classes)) or not np.isfinite(scores).all():
            raise OutdomainError(
                f"Expected finite scores of shape {(len(rows), len(self.classes))} from {self.card.method}, "
                f"but got shape {scores.shape} with {int((~np.isfinite(scores)).sum())} that are not finite."
            )
        return scores

    def truncated(self, rows: Rows) -> int:
        """How many of the texts are longer than the model reads."""
        with self._lock:
            return self._scorer.truncated(rows) if hasattr(self._scorer, "truncated") else 0

    def as_in_training(self, texts: list[str], trees: list[str | None] | None) -> pl.DataFrame:
        frame = pl.DataFrame({"text": texts, "tree": trees or [None] * len(texts)}, _COLUMNS)
        frame = frame.with_columns(tidy(pl.col("text")))
        return frame.select(mask(pl.col(name)) for name in _COLUMNS) if self.card.masked else frame

    def _chunks(self, texts: Iterable[str], trees: Iterable[str | None] | None) -> Iterator[pl.DataFrame]:
        if self.card.trees_column and trees is None:
            raise OutdomainError(
                f"This model was trained on given trees ('{self.card.trees_column}'): pass them too."
            )
        if isinstance(self.card.text_column, list) and (is_table(texts) or are_records(texts)):
            texts = texts_in(texts, self.card.text_column)
        remaining, done = _each(texts, "texts"), 0
        remaining_trees = None if trees is None else _each(trees, "trees")
        while chunk := list(islice(remaining, CHUNK)):
            if not all(isinstance(text, str) for text in chunk):
                position = done + [isinstance(text, str) for text in chunk].index(False)
                raise OutdomainError(f"Text {position + 1} is not a string. Leave out missing values.")
            chunk_trees = None if remaining_trees is None else list(islice(remaining_trees, CHUNK))
            if chunk_trees is not None and len(chunk_trees) != len(chunk):
                raise OutdomainError("There must be as many trees as texts. Give None for a missing one.")
            done += len(chunk)
            yield self.as_in_training(chunk, chunk_trees)

    def scores(self, texts: Iterable[str], trees: Iterable[str | None] | None = None) -> np.ndarray:
        """Probabilities: a row for each text, a column for each of `classes`."""
        scores = [self.score_rows(Rows(chunk)) for chunk in self._chunks(texts, trees)]
        return np.concatenate([np.empty((0, len(self.classes)), np.float32), *scores])

    def explain(self, texts: Iterable[str], trees: Iterable[str | None] | None = None) -> Explanations:
        """For each text, its answer and the words that drove it."""
        answer = partial(answers, self.card.decision)
        explainer = Explainer(self.score_rows, answer, self.classes, bool(self.card.multi_label))
        return explainer(Text(*row) for chunk in self._chunks(texts, trees) for row in chunk.iter_rows())

    def predict(self, texts: Iterable[str], trees: Iterable[str | None] | None = None) -> list[Any]:
        """Each text's class: the likeliest, unless the model has a decision that was tuned for its metric.

        A multi-label model gives each text a list of labels, which may be empty.
        """
        given = answers(self.card.decision, self.scores(texts, trees))
        if self.card.multi_label:
            return [[self._labels[column] for column in np.flatnonzero(row)] for row in given]
        return [self._labels[column] for column in given]

    def evaluate(
        self,
        data: Any,
        labels: Iterable[Any] | None = None,
        *,
        text: str | Sequence[str] | None = None,
        label: str | Sequence[str] | None = None,
        group: str | Literal[False] | None = None,
        trees: str | None = None,
        **reading: Any,
    ) -> "Evaluation":
        """Each metric with its interval, on a file, a frame, or a list of texts with a list of `labels`."""
        return _deployment("evaluate").evaluate(self, data, labels, text, label, group, trees, reading)

    def check(
        self,
        data: Any,
        *,
        text: str | Sequence[str] | None = None,
        label: str | None = None,
        trees: str | None = None,
        to_label: int | None = None,
        **reading: Any,
    ) -> "Check":
        """Whether a file, a frame or a list of texts has shifted, and what accuracy to expect on it."""
        return _deployment("check").check(self, data, text, label, trees, to_label, reading)

    # What scikit-learn asks of a fitted classifier.

    @property
    def classes_(self) -> np.ndarray:
        """The labels that `predict` gives, sorted."""
        return np.array(sorted(self._labels))

    def predict_proba(self, texts: Iterable[str], trees: Iterable[str | None] | None = None) -> np.ndarray:
        """`scores`, with a column for each of `classes_`. As numbers, 2 comes before 10; as text, after."""
        return self.scores(texts, trees)[:, np.argsort(self._labels)]

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        """scikit-learn takes nothing for an estimator that lacks this."""
        raise OutdomainError(
            "A saved model is not trained again. Train one with outdomain.compare, or wrap this one in "
            "sklearn.frozen.FrozenEstimator."
        )

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        texts = InputTags(one_d_array=True, two_d_array=False, string=True)
        return Tags(
            "classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), input_tags=texts
        )


def _unpickled(card: str, files: dict[str, bytes], outdated: str | None) -> Model:
    folder = Path(mkdtemp(prefix="outdomain-"))
    try:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        model = Model(Card.model_validate_json(card), folder, outdated)
    except BaseException:
        rmtree(folder)
        raise
    weakref.finalize(model, rmtree, folder, ignore_errors=True)
    return model


def _check_files(folder: Path, card: Card) -> None:
    for name, expected in card.files.items():
        if not (folder / name).is_file() or sha256(folder / name) != expected:
            raise OutdomainError(
                f"{folder / name} is missing or damaged. Restore it from a copy, or train the model again."
            )


def _runs_own_code(card: Card) -> bool:
    checkpoint = card.settings.get("checkpoint")
    return isinstance(checkpoint, dict) and checkpoint.get("trust_remote_code", False) is not False


def load_model(
    folder: Path | str, *, trust_remote_code: bool = False, label_type: LabelType | None = None
) -> Model:
    """Open a folder such as results/final/TASK, checking each file against its card.

    With a `label_type`, `predict` gives integers or booleans for labels that a file held as text.
    """
    folder = Path(folder).expanduser().absolute()
    card = read_card(folder)
    card.label_type = label_type or card.label_type
    _check_files(folder, card)
    # Whoever trained the model trusted that code. Whoever opens the folder has yet to.
    if not trust_remote_code and any(map(_runs_own_code, cards_within(folder, card))):
        raise OutdomainError(
            f"{folder} runs its checkpoint's own code. If you trust it, pass --trust-remote-code, "
            "or trust_remote_code=True in Python."
        )
    outdated = pins.warn_if_outdated(folder)
    try:
        return Model(card, folder, outdated)
    except ValidationError as error:
        raise OutdomainError(
            f"The settings in {folder / CARD} are damaged. Train the model again."
        ) from error


def paths_read(folder: Path) -> list[Path]:
    """A model's folder, and the files and folders of the user's that it needs."""
    cards = cards_within(folder, read_card(folder))
    named = (Path(dependency.name) for card in cards for dependency in settings_of(card).dependencies())
    return [folder, *filter(Path.is_absolute, named)]


def held_out_scores(folder: Path) -> np.ndarray:
    """The model's scores for its task's development rows, from before it was fitted to them."""
    return load_file(folder / HELD_OUT)["scores"]
