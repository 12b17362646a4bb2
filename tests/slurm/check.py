"""Checks run.sh's work folder: where each job ran, and that the figures equal a local run's."""

import re
import sys
from collections import Counter
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

ON_A_GPU = {"embed", "fine_tune", "predict_transformer", "train_final"}
ON_A_GPU |= {"measure_stories", "tune_stories", "answer_tuples"}
ON_CORES = {"parse", "tree_vectors", "train", "parse_stories"}

work = Path(sys.argv[1])
queued = Counter()
for line in (work / "jobs.txt").read_text().splitlines():
    job = dict(re.findall(r"(\w+)=(\S*)", line))
    rule = re.match(r"rule_(\w+?)(_wildcards.*)?$", job["Comment"])[1]
    request = (job["JobState"], job["Partition"], job.get("TresPerJob"))
    assert rule in ON_A_GPU | ON_CORES, f"{rule} should have run on the submit host"
    expected = ("cards", "gres:gpu:1") if rule in ON_A_GPU else ("cores", None)
    assert request == ("COMPLETED", *expected), (rule, request)
    queued[rule] += 1
assert set(queued) == ON_A_GPU | ON_CORES, queued

logs = {rule: len(list((work / "cluster" / "results" / "logs" / rule).rglob("*.log"))) for rule in queued}
assert queued == logs, (queued, logs)

for table in ("metrics.parquet", "stories/scores.parquet"):
    local, cluster = (pl.read_parquet(work / run / "results" / table) for run in ("local", "cluster"))
    assert len(local)
    assert_frame_equal(local, cluster, check_exact=True)
print(f"{queued.total()} jobs ran on the right partitions, with the figures of a local run: {dict(queued)}")
