"""Fit the weights of `quality` again, and write them into the package."""

import argparse
from pathlib import Path

from outdomain.files import write_text
from outdomain.stories.measures.fitting import examples
from outdomain.stories.measures.fitting.fit import fit
from outdomain.stories.measures.fitting.library import Library
from outdomain.stories.measures.quality import WEIGHTS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder with the rated sets")
parser.add_argument("--cache", type=Path, help="a parquet file that keeps what the models made of each text")
options = parser.parse_args()
weights = fit(examples.training(options.data), Library(options.cache))
write_text(WEIGHTS, weights.model_dump_json(indent=1) + "\n")
print(f"Wrote {WEIGHTS}")
