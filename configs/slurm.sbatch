#!/bin/bash
# Trains on 2 nodes of 8 ranks:
#
#   sbatch configs/slurm.sbatch CONFIG [key=value ...]
#
# dp is 16 divided by the sizes of the other axes. run.dir must be on a disk that all nodes share.
# sbatch options before the script's name, such as --nodes=4, override the lines below. Set KEEL to
# the path of the keel binary if it is not build/bin/keel.
#
#SBATCH --job-name=keel
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#
# For GPUs, remove one # from the next line. Each task then sees all of its node's GPUs and picks
# one by SLURM_LOCALID, so do not add --gpus-per-task or --gpu-bind.
##SBATCH --gpus-per-node=8
#
# About 300 seconds before the time is up, the ranks (not this shell) get SIGUSR1. They finish the
# step, save and exit with status 1. Allow more if a step and a checkpoint take longer.
#SBATCH --signal=USR1@300
#
# After a preemption or the failure of a node, Slurm runs the job again and the run resumes.
#SBATCH --requeue
#SBATCH --open-mode=append
#
# Slurm does not requeue a job that has run out of time. For a longer run, submit the same command
# several times with --dependency=singleton and a --job-name of its own. The jobs run in turn, each
# resumes, and those left over when the run has finished exit at once with status 0.

set -euo pipefail

if (($# == 0)); then
  echo "usage: sbatch configs/slurm.sbatch CONFIG [key=value ...]" >&2
  exit 2
fi

# Some versions of srun do not inherit --cpus-per-task.
export SRUN_CPUS_PER_TASK="${SLURM_CPUS_PER_TASK:-1}"

exec srun --kill-on-bad-exit "${KEEL:-build/bin/keel}" train "$@"
