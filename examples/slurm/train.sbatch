#!/bin/bash
# usage: sbatch --nodes=N train.sbatch [OPTION-OF-AINIC-RUN...] -- COMMAND...
# Stops at once if a node of the allocation is unfit, and otherwise runs COMMAND on each node under guard.
#SBATCH --ntasks-per-node=1
set -euo pipefail

ainic fleet --slurm
srun --kill-on-bad-exit=1 ainic run "$@"
