"""How often the corrected intervals hold with a tenth of the stories rated, and how narrow they are.

With OUTDOMAIN_DATA, HANNA's prompts are also drawn afresh, with ChatGPT's published answers as the score.
"""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl

from outdomain.stats.corrected import SystemMeans

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from stories.simulated import SCENES, coverage

RUNS = 2000


def on_hanna(table: pl.DataFrame, prompts: int, runs: int) -> tuple[float, float]:
    table = table.sort("system", "prompt", maintain_order=True)
    count = table["system"].n_unique()
    columns = table.select("coherence", "chatgpt", pl.col("text").str.count_matches(r"\S+").log1p())
    grid = columns.to_numpy().reshape(count, -1, 3)
    truth, random, held, widths = grid[:, :, 0].mean(axis=1), np.random.default_rng(0), [], []
    systems, units = np.repeat(range(count), prompts), np.tile(range(prompts), count)
    for _ in range(runs):
        drawn = grid[:, random.integers(grid.shape[1], size=prompts)].reshape(-1, 3)
        is_rated = np.concatenate([random.permutation(prompts) < prompts // 10 for _ in range(count)])
        ratings = np.where(is_rated, drawn[:, 0], np.nan)
        found = (SystemMeans(systems, units, ratings, scores) for scores in (drawn[:, 1:], None))
        ends = np.array([[mean.interval for mean in each.means.values()] for each in found])
        held.append((ends[0, :, 0] <= truth) & (truth <= ends[0, :, 1]))
        widths.append(np.ptp(ends, axis=2).sum(axis=1))
    return np.mean(held), np.divide(*np.sum(widths, axis=0))


for name, scene in SCENES.items():
    print("{}: means {:.1%}, gaps {:.1%}, width {:.2f}".format(name, *coverage(RUNS, seed=1, **scene)))
if data := os.environ.get("OUTDOMAIN_DATA"):
    figures = on_hanna(pl.read_csv(Path(data, "rated", "hanna.csv")), 100, RUNS // 4)
    print("HANNA: means {:.1%}, width {:.2f}".format(*figures))
