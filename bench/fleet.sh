#!/bin/bash
# Times `ainic fleet` over saved snapshots of 8 NICs, in the page cache, beside one jq that reads a key from each.
# One node in fifty is odd in one of four ways; in the last run no two nodes are alike.
set -euo pipefail
bench=$(cd "$(dirname "$0")" && pwd)
PATH=$PATH:$bench
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

kinds=('' '--fw-ver 1.117.5-a-56' '--port-state active,active,down' '--nics 7' '--pcie-width 16,8')
for kind in "${!kinds[@]}"; do
    read -ra options <<<"${kinds[kind]}"
    fake-host host --gid-table 16 --gpus 8 --dcqcn on --iommu identity --front-end eno1 "${options[@]}"
    ainic host --root host --json >"kind$kind" || true
done

# usage: make_snapshots FOLDER COUNT [all-different]
make_snapshots() {
    mkdir "$1"
    awk -v folder="$1" -v count="$2" -v different="${3-}" 'BEGIN { RS = "\1" } { kind[NR - 1] = $0 } END {
        for (i = 1; i <= count; i++) {
            name = sprintf("gpu%05d", i); file = folder "/" name ".json"; text = kind[i % 50 ? 0 : 1 + i / 50 % 4]
            sub(/fake-host/, name, text)
            if (different) sub(/0\.0\.0-fake/, "0.0." i, text)
            printf "%s", text >file; close(file)
        } }' kind?
}

# usage: measure FOLDER TITLE
measure() {
    race "$2, $(cat "$1"/* | wc -c | numfmt --to=si)B" 5 \
        'ainic fleet --json' "ainic fleet $1 --json" \
        'jq .bundle' "sh -c 'exec jq .bundle $1/*'" \
        'cat' "sh -c 'exec cat $1/*'"
    command time -q -f %M -o peak ainic fleet "$1" --json --html page.html >report || true
    echo "  $(jq '.groups | length' report) groups; peak memory, with --html: $(numfmt --from-unit=1024 --to=si <peak)B"
}

make_snapshots small 1000 && measure small '1,000 snapshots'
make_snapshots large 10000 && measure large '10,000 snapshots'
make_snapshots different 10000 all-different && measure different '10,000 snapshots, all different'
