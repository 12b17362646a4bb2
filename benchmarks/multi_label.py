"""Micro-F1 and macro-F1 of the default models on two public multi-label corpora, through `outdomain run`.

    OUTDOMAIN_DATA=... python benchmarks/multi_label.py FOLDER [nlupp] [goemotions]

NLU++ is tested on its folds 0 to 3, and GoEmotions on its own test set.
"""

import sys
from pathlib import Path

import polars as pl
import yaml
from effort import DATA, cpu_seconds

PARTS = {
    "nlupp": pl.when(pl.col("fold") <= 3).then(pl.lit("test")).otherwise(pl.lit("train")),
    "goemotions": pl.col("part"),
}


def main(root: Path, tasks: list[str]) -> None:
    for task in tasks:
        (folder := root / task).mkdir(parents=True, exist_ok=True)
        rows, data = pl.read_csv(DATA / "sources" / f"{task}.csv"), {}
        for (part,), own in rows.group_by(PARTS[task]):
            data[part] = f"{part}.csv"
            own.select("text", "label").write_csv(folder / data[part])
        config = {"tasks": {task: {"data": data, "multi_label": "|"}}, "threads": 1}
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        seconds = cpu_seconds([sys.executable, "-m", "outdomain.cli", "run", "--cores", "1"], folder)
        board = pl.read_parquet(folder / "results" / "leaderboard.parquet")
        for model, metric, *figure in board.select("model", "metric", "value", "low", "high").rows():
            if metric in ("micro_f1", "macro_f1"):
                print("{} {} {}: {:.1%} ({:.1%} to {:.1%})".format(task, model, metric, *figure))
        print(f"{task}: {seconds:.0f} s of CPU time", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(PARTS))
