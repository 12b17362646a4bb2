"""What the transfer rate, the objects' likelihood and BLEU come to beside their controls."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from sacrebleu.metrics import BLEU

from outdomain.stats.means import mean
from outdomain.stories import assemble
from outdomain.stories.evaluation.results import Results
from outdomain.stories.settings import AUTHORED, UNTUNED

CONTROLS = pl.Schema(
    {
        **dict.fromkeys(("collection", "loss", "quantity"), pl.String),
        "stories": pl.Int64,
        **dict.fromkeys(("value", "low", "high", "p"), pl.Float64),  # p is against zero
    }
)

BLEU_SCORES = pl.Schema(
    {
        **dict.fromkeys(("collection", "span"), pl.String),
        **dict.fromkeys(("tuned", "shuffled", "constant", "untuned"), pl.Float64),
    }
)

# Differences are taken within each story, so their intervals are paired.
_DIFFERENCES = {
    "over_shuffled": pl.col("transfer") - pl.col("transfer_shuffled"),
    "over_constant": pl.col("transfer") - pl.col("transfer_constant"),
    "over_untuned": pl.col("transfer") - pl.col("transfer_untuned"),
    "likelihood_over_untuned": pl.col("object_likelihood") - pl.col("object_likelihood_untuned"),
}


def _tuned(results: Results, loss: str) -> Iterator[tuple[str, assemble.Answers]]:
    for name, answers in results.answers.items():
        if {UNTUNED, loss} <= set(answers) and loss in results.answers.get(AUTHORED, ()):
            yield name, assemble.Answers(answers[UNTUNED][0], answers[loss])


def controls(results: Results) -> pl.DataFrame:
    """Means over stories and seeds, for each collection and loss."""
    rows, collections = [], results.distinct()
    for loss in results.study.losses:
        for name, answers in _tuned(results, loss):
            scores = assemble.transfer_scores(answers, results.answers[AUTHORED][loss])
            stories = (
                collections[name].select("text_id", "prompt").join(scores, "text_id", maintain_order="left")
            )
            quantities = {column: pl.col(column) for column in scores.columns[1:]} | _DIFFERENCES
            for quantity, values in quantities.items():
                if estimate := mean(stories, values):
                    p = estimate.p_value if quantity in (*_DIFFERENCES, "likelihood_gain") else None
                    rows.append((name, loss, quantity, len(stories), estimate.value, *estimate.interval, p))
    return pl.DataFrame(rows, CONTROLS, orient="row")


def bleu(results: Results) -> pl.DataFrame:
    """Corpus BLEU (Papineni et al. 2002) from 0 to 1, of the objects alone and of the whole tuples."""
    rows = []
    for loss in results.study.losses[:1]:
        for name, (untuned, tuned) in _tuned(results, loss):
            for span in ("object", "tuple") if len(untuned) else ():
                order = np.random.default_rng(0).permutation(len(untuned))
                systems = (
                    [answers["predicted"] for answers in tuned],
                    [answers["predicted"].gather(order) for answers in tuned],
                    [answers["constant_answer"] for answers in tuned],
                    [untuned["predicted"]],
                )
                lead = untuned["subject"] + " " + untuned["verb"] + " " if span == "tuple" else ""
                # Objects are mostly one word, so orders of n-gram that never occur are left out.
                metric = BLEU(
                    lowercase=True, effective_order=True, references=[list(lead + untuned["object"])]
                )
                scores = [
                    [metric.corpus_score(list(lead + said), None).score for said in seeds]
                    for seeds in systems
                ]
                rows.append((name, span, *(float(np.mean(seeds)) / 100 for seeds in scores)))
    return pl.DataFrame(rows, BLEU_SCORES, orient="row")
