"""Run one job of a plan: job.py SNAPSHOT KEY RESULTS THREADS [--partial]"""

import sys
from pathlib import Path

from outdomain.jobs.runner import run_job

snapshot, key, results, threads, *flags = sys.argv[1:]
sys.exit(run_job(Path(snapshot), key, results, int(threads), partial="--partial" in flags))
