"""The rows to label: their estimate against the whole file's figure, over many draws."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

from outdomain.classifiers.deployment import sheet
from outdomain.classifiers.deployment.answered import stratified
from outdomain.stats.metrics import Outcomes


def file_of(rows, random, chance=lambda confidence: confidence):
    confidence, answers = random.beta(2, 0.5, rows), random.integers(3, size=rows)
    truth = np.where(random.random(rows) < chance(confidence), answers, (answers + 1) % 3)
    return confidence, Outcomes(0, 0, truth, answers, np.arange(rows))


def labelled(confidence, run, count, filled, random):
    chosen, cells = sheet.draw(confidence, run.predicted, count, len(confidence), random)
    band, sizes, _ = sheet.read_bands(pl.Series(cells[:filled]), pl.Series(cells[:filled]))
    return run.where(chosen[:filled]), band, (sizes / np.bincount(band))[band]


@pytest.mark.parametrize(("misplaced", "filled"), [(False, 100), (False, 40), (True, 100)])
def test_the_estimate_is_unbiased_and_its_interval_holds(misplaced, filled):
    random = np.random.default_rng(0)
    confidence, run = file_of(3000, random, (lambda own: 1 - own / 2) if misplaced else (lambda own: own))
    draws = (labelled(confidence, run, 100, filled, random) for _ in range(200))
    found, truth = [stratified(own, "accuracy", *bands) for own, *bands in draws], run.right.mean()
    errors = np.array([each.value for each in found]) - truth
    assert abs(errors.mean()) < 3 * errors.std() / np.sqrt(len(errors))
    assert np.mean([low <= truth <= high for low, high in (each.interval() for each in found)]) > 0.91
    assert misplaced or errors.std() < 0.85 * np.sqrt(truth * (1 - truth) / filled)


def test_the_interval_of_one_group_allows_for_its_luck_among_the_bands():
    random = np.random.default_rng(3)
    confidence, run = file_of(3000, random, lambda own: own > 0.85)  # each band is nearly all right or wrong
    in_group, held = random.random(3000) < 0.25, []
    truth = run.right[in_group].mean()
    for _ in range(200):
        own, *bands = labelled(confidence, run, 100, 100, random)
        low, high = stratified(own.where(keep := in_group[own.rows]), "accuracy", *bands, keep).interval()
        held.append(low <= truth <= high)
    assert np.mean(held) > 0.91


def test_other_metrics_weigh_their_rows_as_scikit_learn_does():
    random = np.random.default_rng(1)
    own, band, weights = labelled(*file_of(500, random), 100, 73, random)
    expected = f1_score(own.truth, own.predicted, average="macro", sample_weight=weights)
    assert stratified(own, "macro_f1", band, weights).value == pytest.approx(expected)


def test_any_file_gives_distinct_rows_that_stand_for_all_of_it():
    random = np.random.default_rng(2)
    for _ in range(100):
        rows, count = random.integers(1, 150, size=2)
        confidence = random.choice([0, 0.5, 1], rows) if random.random() < 0.5 else random.random(rows)
        total = rows * random.integers(1, 9)
        chosen, cells = sheet.draw(confidence, random.integers(3, size=rows), count, total, random)
        assert len(set(chosen)) == len(cells) == min(rows, count)
        assert sheet.read_bands(pl.Series(cells), pl.Series(cells))[1].sum() == total
