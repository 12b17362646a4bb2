"""How `quality` agrees with coherence ratings when whole systems are left out.

    python benchmarks/stories_quality.py RATED.csv [results/stories/scores.parquet]

RATED.csv has the columns story, system and coherence. Without a run's scores, the stories are scored here.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy import optimize, stats

from outdomain import score_stories
from outdomain.stories.measures.quality import SCALES, Scale, quality
from outdomain.tables.reader import read_table


def report(name, scores):
    pearson = stats.pearsonr(scores, ratings)
    low, high = pearson.confidence_interval()
    print(f"{name}: Pearson {pearson.statistic:.3f} ({low:.2f} to {high:.2f})")


table = read_table(Path(sys.argv[1]), expect=["story", "system", "coherence"])
found = pl.read_parquet(sys.argv[2]) if sys.argv[2:] else score_stories(table.texts("story"))
scored = found["quality"].is_not_null().to_numpy()
found = found.filter(scored)
ratings, systems = (
    np.array(table.column("coherence"), float)[scored],
    np.array(table.column("system"))[scored],
)
signals = found.select(*SCALES).to_numpy()  # NaN where a signal is missing

rescaled, refitted = np.zeros(len(found)), np.zeros(len(found))
for system in np.unique(systems):
    out = systems == system
    centres, spreads = np.nanmean(signals[~out], 0), np.nanstd(signals[~out], 0)
    scales = {
        name: Scale(c, s, SCALES[name].weight) for name, c, s in zip(SCALES, centres, spreads, strict=True)
    }
    rescaled[out] = [quality(row, scales) for row in found.filter(out).iter_rows(named=True)]
    standard = np.nan_to_num(np.arcsinh((signals - centres) / spreads))
    standard -= standard[~out].mean(0)
    weights, _ = optimize.nnls(standard[~out], ratings[~out] - ratings[~out].mean())
    refitted[out] = standard[out] @ weights + ratings[~out].mean()

print(f"{len(found)} stories of {len(set(systems))} systems")
report("quality as shipped", found["quality"])
report("each system left out of the centres and spreads", rescaled)
report("each system left out of those and of a fit of the weights", refitted)
for name in (*SCALES, "words"):
    report(f"{name} alone", found[name].fill_null(strategy="mean"))
