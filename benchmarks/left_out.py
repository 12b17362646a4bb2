"""A run with one source left out of the whole procedure, for deployment.py. Its scores are cached.

The split and the learners are the workflow's own. The encoder is MiniLM. A fifth of each source is kept
back as fresh rows. Where sources are many, each trains with at most 300 rows.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from outdomain.classifiers.deployment.scale import some_of, spread
from outdomain.classifiers.settings import Frozen, Tfidf
from outdomain.classifiers.training import make_training
from outdomain.corpora.documents import text_ids
from outdomain.corpora.duplicates import families
from outdomain.corpora.fold_count import count_folds
from outdomain.corpora.settings import Split
from outdomain.corpora.split import DEV, TEST, TRAIN, draw_folds
from outdomain.corpora.ties import Ties
from outdomain.features.rows import Rows

LEARNERS = {
    "sbert": Frozen(checkpoint="sentence-transformers/all-MiniLM-L6-v2", pooling="sentence"),
    "tfidf": Tfidf(),
}
EMBEDDINGS = LEARNERS["sbert"].embeddings
_MOST_ROWS = {"stance": 1000, "sentences": 1000}


def embedded(cache: Path, name: str, path: str) -> tuple[pl.DataFrame, dict[str, list[Path]]]:
    """A table of the data folder, and its embeddings as the workflow stores them."""
    rows = pl.read_csv(Path(os.environ["OUTDOMAIN_DATA"], path), infer_schema=False)
    texts = rows["text"].fill_null("").to_list()
    rows = rows.with_columns(
        text_id=pl.Series(text_ids(texts, [None] * len(texts))), tree=pl.lit(None, pl.String)
    ).with_row_index("row")
    if not (shard := cache / f"{name}.parquet").exists():
        if not (array := cache / f"{name}.npy").exists():
            np.save(array, Rows.of(texts).matrix(EMBEDDINGS))
        stored = rows.select("text_id", vector=np.load(array), truncated=False, number_format=pl.lit("any"))
        stored.unique("text_id").write_parquet(shard, compression="uncompressed")
    return rows.filter(pl.col("text").is_not_null()), {EMBEDDINGS.identity: [shard]}


def corpus(cache: Path, name: str) -> tuple[pl.DataFrame, dict[str, list[Path]]]:
    rows, stored = embedded(cache, name, f"sources/{name}.csv")
    rows = rows.rename({"domain": "group", "year": "group"}, strict=False).sample(
        fraction=1, shuffle=True, seed=0
    )
    most = pl.min_horizontal(0.8 * pl.len(), _MOST_ROWS.get(name, 300))
    return rows.with_columns(
        fresh=(pl.int_range(pl.len()) >= most).over("group"), family=families(rows["text"])
    ), stored


def _scores(model, train, dev, test, stored, classes, every_row=False):
    settings, dev = LEARNERS[model], dev.join(train, "label", "semi")
    training = replace(make_training(train, dev, stored), every_row=every_row)
    with tempfile.TemporaryDirectory() as folder:
        settings.implementation().fit(settings, training, 0, Path(folder))
        scorer = settings.implementation().load(settings, Path(folder))
        own, scale = scorer(Rows(test, stored)), spread(scorer(Rows(some_of(train), stored)))
    scores = np.zeros((len(test), len(classes)), np.float32)
    scores[:, [classes.index(name) for name in training.classes]] = own
    return scores, scale


def trial(
    cache: Path, name: str, model: str, rows: pl.DataFrame, stored, source: str
) -> dict[str, np.ndarray]:
    """`held`, `seen` and `new` are positions in `rows`, each with its scores: the folds' test rows, the
    rows that a model of every source was not shown, and all that the final model was not shown."""
    if (path := cache / f"{name}-{model}-{source}.npz").exists():
        return dict(np.load(path))
    rows = rows.with_row_index("at")
    used = ~pl.col("fresh") & (pl.col("group") != source)
    known, new, classes = rows.filter(used), rows.filter(~used), sorted(rows["label"].unique())
    folds = draw_folds(known, Ties.of(known), Split().with_folds(count_folds(known, Split())))
    held = [known.filter(parts == TEST) for parts in folds]
    tested = [
        _scores(model, known.filter(parts == TRAIN), known.filter(parts == DEV), test, stored, classes)
        for parts, test in zip(folds, held, strict=True)
    ]
    dev = pl.Series(folds[-1] == DEV)
    hidden = (known["family"] % 5 == 0) & ~dev
    found = {
        "held": pl.concat(held)["at"].to_numpy(),
        "fold": np.repeat(np.arange(len(folds)), list(map(len, held))),
        "held_scores": np.concatenate([scores for scores, _ in tested]),
        "held_scale": np.array([scale for _, scale in tested]),
    }
    for part, train, test in (("seen", ~dev & ~hidden, known.filter(hidden)), ("new", ~dev, new)):
        scores, scale = _scores(model, known.filter(train), known.filter(dev), test, stored, classes, True)
        found |= {part: test["at"].to_numpy(), f"{part}_scores": scores, f"{part}_scale": np.array(scale)}
    np.savez(path, **found)
    return found
