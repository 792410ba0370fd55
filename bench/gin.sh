#!/bin/bash
# usage: gin.sh [null] [soft-roce] [nic]
# Measures the GIN plugin beside two baselines, perftest and UCX, on these beds. By default: null, and then nic inside a
# Slurm allocation or with AINIC_GIN_LAUNCHER set, and otherwise soft-roce. The rows, which `ainic regress` reads, go to
# AINIC_GIN_RESULTS, by default build/gin-results.txt.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=${AINIC_BUILD:-$root/build}
bench=$build/gin-beds/gin_bench
results=$(realpath -m "${AINIC_GIN_RESULTS:-$build/gin-results.txt}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

measure() {
    case $1 in
        null)
            NCCL_SOCKET_IFNAME=lo NCCL_IB_HCA='' NCCL_IB_GID_INDEX='' NCCL_IBVERBS_LIB=$build/gin-beds/libverbs-null.so \
                valgrind --quiet --tool=callgrind --compress-strings=no --compress-pos=no \
                --callgrind-out-file="$work/profile" "$bench" null "$work/profile"
            ;;
        soft-roce)
            cat >"$work/job" <<'END'
set -e
"$1" mpirun -np 2 "$2" link soft-roce 0.3 3
for link in eth0 eth1; do tc qdisc add dev $link root netem delay 1ms limit 10000; done
"$1" mpirun -np 2 "$2" delayed soft-roce+2ms 0.2 3
END
            (cd "$work" && "$root/tools/rdma-vm" --devices 2 --timeout 900 -- bash job "$root/tests/gin/beds/soft-roce" "$bench")
            ;;
        nic) "$root/tools/on-two-nodes" "$bench" link nic 1 5 ;;
        *) echo "gin.sh: there is no bed $1" >&2 && exit 2 ;;
    esac
}

(($#)) || if [[ ${SLURM_JOB_ID-}${AINIC_GIN_LAUNCHER-} ]]; then set -- null nic; else set -- null soft-roce; fi
for bed; do measure "$bed"; done >"$work/results"
mv "$work/results" "$results"
"$bench" summary "$results"
echo "every figure is in $results"
