# Needs the `slurm` extra. The account and the partitions are set under `slurm:` in config.yaml.
executor: slurm
jobs: 100
local-cores: 2                # for downloads and jobs of a few seconds, which run on the submit host
retries: 2                    # each asks for twice the memory and time
latency-wait: 60              # shared file systems can be slow to show a new file
slurm-status-command: squeue  # unlike sacct, it works without an accounting database
slurm-init-seconds-before-status-checks: 10
