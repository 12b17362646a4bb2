"""How well `check` guesses, with each source left out of the whole procedure in turn.

    OUTDOMAIN_DATA=... OMP_NUM_THREADS=1 python benchmarks/deployment.py CACHE [CORPUS[:MODEL] ...]

CACHE is a folder for embeddings and scores. MODEL is sbert, the default, or tfidf: see left_out.py.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from left_out import EMBEDDINGS, corpus, trial
from sklearn.isotonic import IsotonicRegression

from outdomain.classifiers.deployment import sheet
from outdomain.classifiers.deployment.judging import Judged
from outdomain.classifiers.deployment.learning import learn_reference
from outdomain.classifiers.deployment.review import step_for
from outdomain.classifiers.deployment.scale import common_scale, sharpened
from outdomain.classifiers.deployment.tally import Tally
from outdomain.classifiers.deployment.tested import Tested, sources_of
from outdomain.corpora.duplicates import codes
from outdomain.features.rows import Rows

TARGET, SMALL_FILES, SHEETS = 0.95, 5, 100


def references(rows, vectors, labels, source, found):
    """As the workflow makes one; and as it would if the corpus had named no sources."""
    known = np.flatnonzero(~rows["fresh"].to_numpy() & (rows["group"] != source).to_numpy())
    groups = codes(rows["group"])

    def tested(part, scores, sources, scale):
        places = np.searchsorted(known, found[part])
        return Tested(places, scores, scores.argmax(axis=1), labels[found[part]], *sources, scale)

    fold, scale, nowhere = (
        found["fold"],
        common_scale(list(found["held_scale"])),
        np.zeros_like(found["seen"]),
    )
    scores = [
        sharpened(found["held_scores"][fold == n], scale / own) for n, own in enumerate(found["held_scale"])
    ]
    held = tested("held", np.concatenate(scores), sources_of(groups[found["held"]], fold, False), scale)
    seen = tested(
        "seen", found["seen_scores"], sources_of(groups[found["seen"]], nowhere, False), found["seen_scale"]
    )
    embed, final = None if vectors is None else lambda at: vectors[known[at]], float(found["new_scale"])
    grouped = learn_reference(rows[known], labels[known], held, final, embed, lambda _: seen)

    scale = common_scale([float(found["seen_scale"])])
    shuffled = tested(
        "seen", sharpened(found["seen_scores"], scale / found["seen_scale"]), (nowhere, "row"), scale
    )
    unnamed = rows[known].with_columns(group=pl.lit(None, pl.String))
    return grouped, learn_reference(unnamed, labels[known], shuffled, final, embed)


def sheet_errors(confidence, answers, right, random):
    """Of the accuracy from 100 chosen rows, and from 100 random ones."""
    for _ in range(SHEETS):
        chosen, cells = sheet.draw(confidence, answers, 100, len(right), random)
        band, sizes, total = sheet.read_bands(pl.Series(cells), pl.Series(cells))
        found = sizes @ (np.bincount(band, right[chosen]) / np.bincount(band)) / total
        yield found - right.mean(), random.choice(right, 100, replace=False).mean() - right.mean()


def measure(cache, name, model):
    rows, stored = corpus(cache, name)
    vectors = Rows(rows, stored).matrix(EMBEDDINGS) if model == "sbert" else None
    labels, classes, seen = codes(rows["label"]), sorted(rows["label"].unique()), defaultdict(list)
    random = np.random.default_rng(0)
    for source in sorted(rows["group"].unique()):
        found = trial(cache, name, model, rows, stored, source)
        grouped, ungrouped = references(rows, vectors, labels, source, found)

        def checked(reference, lines, found=found):
            at, scores = found["new"][lines], found["new_scores"][lines]
            texts, own = rows["text"].gather(at), None if vectors is None else vectors[at]
            judged = Judged(np.ones(len(at), bool), texts, scores, scores.argmax(axis=1), reference, own)
            (tally := Tally(reference)).add(judged)
            return tally.result(classes), judged, judged.answers == labels[at]

        def note(key, result, right):
            figure = result.accuracy
            seen[f"{key} error"].append(abs(figure.value - right.mean()))
            seen[f"{key} covered"].append(figure.low <= right.mean() <= figure.high)
            seen[f"{key} width"].append(figure.high - figure.low)
            seen[f"{key} shifted"].append(result.shifted)
            seen[f"{key} unfamiliar"].append(result.unfamiliar)

        groups = rows["group"].to_numpy()[found["new"]]
        new, fresh = np.flatnonzero(groups == source), np.flatnonzero(groups != source)
        result, judged, right = checked(grouped, new)
        note("unseen", result, right)
        seen["untested"].append(result.untested)
        shares = np.bincount(labels[found["new"][new]], minlength=len(classes)) / len(new)
        for figure, share in zip(result.classes.values(), shares, strict=True):
            seen["class share error"].append(abs(figure.value - share))
            seen["class share covered"].append(figure.low <= share <= figure.high)
        seen["own mean confidence error"].append(abs(judged.scores.max(axis=1).mean() - right.mean()))
        # As NannyML's CBPE does it: calibrated on fresh rows from the training sources.
        known = found["seen_scores"].max(axis=1), found["seen_scores"].argmax(axis=1) == labels[found["seen"]]
        usual = IsotonicRegression(out_of_bounds="clip").fit(*known).predict(judged.scores.max(axis=1))
        seen["shuffled mean confidence error"].append(abs(usual.mean() - right.mean()))
        step = step_for(grouped.figures.steps, TARGET)
        kept = ~judged.untested & (judged.confidence >= (step.confidence if step else 2))
        seen["kept"].append(kept.mean())
        seen["kept right"] += [right[kept].mean()] if kept.any() else []
        errors = np.array(list(sheet_errors(judged.confidence, judged.answers, right, random)))
        seen["sheet bias"].append(errors[:, 0].mean())
        seen["sheet error"].append(np.sqrt(np.mean(errors[:, 0] ** 2)))
        seen["random rows error"].append(np.sqrt(np.mean(errors[:, 1] ** 2)))

        note("ungrouped", *checked(ungrouped, new)[::2])
        note("fresh", *checked(grouped, fresh)[::2])
        large = random.choice(fresh, 10_000, replace=len(fresh) < 10_000)
        seen["fresh 10,000 shifted"].append(checked(grouped, large)[0].shifted)
        one = np.flatnonzero(groups == random.choice(np.unique(groups[fresh])))
        note("one training source", *checked(grouped, one)[::2])
        for _ in range(SMALL_FILES):
            note("unseen 100", *checked(grouped, random.permutation(new)[:100])[::2])
            note("fresh 100", *checked(grouped, small := random.permutation(fresh)[:100])[::2])
            seen["ungrouped fresh 100 shifted"].append(checked(ungrouped, small)[0].shifted)
    return seen


def main(cache, names):
    found = {name: measure(cache, *[*name.split(":"), "sbert"][:2]) for name in names}
    print(f"{'In per cent':32}", *(f"{name:>16}" for name in [*names, "mean of corpora", "mean of all"]))
    for key in sorted({key for seen in found.values() for key in seen}):
        own = [np.mean(seen[key]) if seen[key] else np.nan for seen in found.values()]
        means = [*own, np.nanmean(own), np.mean([each for seen in found.values() for each in seen[key]])]
        print(f"{key:32}", *(f"{100 * mean:16.1f}" for mean in means))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["crisis", "reviews", "sentences", "stance"])
