"""How well a judge agrees with people, on a seeded sample of the prompts of a rated table.

python benchmarks/judge_agreement.py openmeva_roc.csv overall MODEL --prompts 80
"""

import argparse
import time

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from outdomain.stats.means import mean
from outdomain.stories.collection import prepare, read_collection
from outdomain.stories.evaluation.columns import gather
from outdomain.stories.evaluation.ranking import standings
from outdomain.stories.judge.judge import judge
from outdomain.stories.judge.settings import Judge
from outdomain.stories.settings import Collection
from outdomain.stories.text import words

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table")
parser.add_argument("rating")
parser.add_argument("model")
parser.add_argument("--prompts", type=int, default=60)
parser.add_argument("--mode", default="rate")
parser.add_argument("--server")
given = parser.parse_args()

stories = prepare(read_collection(Collection(data=given.table, ratings=given.rating)))
prompts = np.random.default_rng(0).permutation(stories["prompt"].unique().sort().to_list())[: given.prompts]
stories = stories.filter(pl.col("prompt").is_in(prompts.tolist()))
served = {"server": given.server, "concurrency": 1, "max_tokens": 16} if given.server else {}
settings = TypeAdapter(Judge).validate_python({"model": given.model, "mode": given.mode, **served})

start = time.process_time()
judged = judge({"sample": stories}, settings)
print(f"{len(stories)} stories in {time.process_time() - start:.0f} processor seconds, cached ones free")
lengths = pl.Series("words", [len(words(text)) for text in stories["text"]])
stories = stories.hstack(judged.drop("origin")).with_columns(lengths, quality=pl.lit(None, pl.Float64))
found = standings(gather({"sample": stories}))
with pl.Config(tbl_cols=-1, tbl_rows=-1, tbl_width_chars=200, float_precision=2, fmt_str_lengths=80):
    print(found.agreement, judged["unanswered"].value_counts(), sep="\n")
    print(found.ranking.select("measure", "system", "n", "mean", "low", "high"))
for share in ("weighted", "screened", "first_wins", "same_winner"):
    if figure := mean(found.stories, pl.col(share).cast(pl.Float64)):
        print(f"{share}: {figure.value:.2f}", "({:.2f} to {:.2f})".format(*figure.interval))
