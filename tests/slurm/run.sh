#!/usr/bin/env bash
# Runs every kind of job through the SLURM profile on a real one-node cluster, and compares it with a local run.
# Needs root on Debian. The cluster lives in namespaces of its own: it has only loopback, its /etc/slurm is
# private, and every process that it starts ends with this script.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(dirname "$(dirname "$here")")
python=${PYTHON:-$root/.venv/bin/python}

if [ "${1:-}" != --inside ]; then
    if [ -e /etc/slurm/slurm.conf ] || [ -n "${SLURM_CONF:-}" ]; then
        echo "SLURM is already configured on this machine, and this test will not touch it." >&2
        exit 1
    fi
    if ! hash slurmctld slurmd sbatch munged ip 2>/dev/null; then
        apt-get update -q
        DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends slurm-wlm munge iproute2
    fi
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    # Kept out of the environment: with the plugin present and no controller up, Snakemake is slow to start.
    "$python" -m pip install -q --no-deps --target "$work/plugin" -r "$root/envs/slurm.txt"
    # This run also fills the download cache, since the cluster has no network.
    "$python" -m snakemake -s "$root/Snakefile" -d "$work/local" --config file="$root/tests/every_job.yaml" \
        --cores "$(nproc)" --quiet rules
    unshare --net --mount --pid --ipc --uts --fork --kill-child --mount-proc "$0" --inside "$work"
    exit
fi

work=$2
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, glibc takes IPv4 for unconfigured and resolves nothing
mkdir -p "$work"/{etc,state,spool} /run/munge
mount --bind "$work/etc" /etc/slurm
mount -t tmpfs -o mode=755 tmpfs /run/munge
mknod "$work/card0" c 1 3
mknod "$work/card1" c 1 5
sed "s|@WORK@|$work|" "$here/slurm.conf" >/etc/slurm/slurm.conf
echo "Name=gpu File=$work/card[0-1]" >/etc/slurm/gres.conf
echo "CgroupPlugin=cgroup/v1" >/etc/slurm/cgroup.conf
mungekey --keyfile "$work/munge.key"
munged --force --key-file "$work/munge.key" --log-file "$work/munge.log" --seed-file "$work/munge.seed"
slurmctld
slurmd
for _ in $(seq 60); do
    [ "$(sinfo --noheader --format %t | sort -u)" = idle ] && break
    sleep 1
done
[ "$(sinfo --noheader --format %t | sort -u)" = idle ] || { tail "$work"/slurm*.log; exit 1; }

mkdir "$work/cluster"
cd "$work/cluster"
ln -s "$root/resources" ..
{ cat "$root/tests/every_job.yaml"; echo "slurm: {partition: cores, gpu_partition: cards}"; } >config.yaml
# Jobs that are queued after this edit must not notice it.
(until [ -n "$(squeue --noheader)" ]; do sleep 1; done; echo "tasks: [half edited" >config.yaml) &
PYTHONPATH=$work/plugin timeout 40m "$python" -m outdomain.cli run \
    --profile slurm --slurm-init-seconds-before-status-checks 2 \
    --seconds-between-status-checks 2 --retries 0 || { tail -n 20 .snakemake/slurm_logs/*/*/*.log; exit 1; }
grep -q "half edited" config.yaml
scontrol show job --oneliner >"$work/jobs.txt"
"$python" "$here/check.py" "$work"
