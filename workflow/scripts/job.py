"""Run one job of a plan: job.py SNAPSHOT KEY RESULTS THREADS [--partial]"""

import sys

from outdomain.plan.handover import hand_over

snapshot, key, results, threads, *flags = sys.argv[1:]
status = None if flags else hand_over(key)
if status is None:
    from outdomain.jobs.runner import run_job
    from outdomain.plan.job import read_job

    status = run_job(read_job(snapshot, key), results, int(threads), partial="--partial" in flags)
sys.exit(status)
