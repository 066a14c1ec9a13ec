#!/bin/bash
# A run under Slurm: sbatch examples/cluster/slurm.sh recipe.yaml
# Submit it from an environment that has corpusmill[ray], on a disk that all nodes share.
# It has been run on a single node with stand-ins for srun and scontrol, and not on a real cluster.
#SBATCH --job-name=corpusmill
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --mem-per-cpu=1G
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
address="${nodes[0]}:6379" # this script, and so the driver, runs on the first node
options=(--num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}" --object-store-memory=500000000 --block)
export RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token
ray get-auth-token --generate >/dev/null # kept in ~/.ray, which the nodes share

on() { srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodelist="$1" "${@:2}" & }
trap 'kill $(jobs -p)' EXIT

on "${nodes[0]}" ray start --head --port=6379 --include-dashboard=false "${options[@]}"
timeout 300 bash -c 'until ray health-check --address="$0" &>/dev/null; do sleep 1; done' "$address"
for node in "${nodes[@]:1}"; do
    on "$node" ray start --address="$address" "${options[@]}"
done
timeout 300 python - "$address" "${#nodes[@]}" <<'END'
import ray, sys, time
ray.init(sys.argv[1])
while sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[2]):
    time.sleep(1)
END

# A requeued job resumes from the cache.
RAY_ADDRESS="$address" corpusmill run "$@" --engine ray
