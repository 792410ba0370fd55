# shellcheck shell=bash disable=SC2154
# What the benchmarks of images share. They set IMAGE_MB, RUNS, $work, and the layouts $debian and $installed.

# usage: add_layer LAYOUT <TAR
add_layer() { umoci raw add-layer --image "$1:latest" /dev/stdin; }

# Writes list.0 to list.7: the files of /usr, going round again if they are too few, an eighth of the size in each.
share_out_files() {
    find /usr -xdev -type f -size "-$((IMAGE_MB / 8))M" ! -name '*ionic*' -printf '%s %P\n' | sort -k2 |
        awk -v share=$((IMAGE_MB * 1000000 / 8)) '{ size[NR] = $1; path[NR] = substr($0, length($1) + 2) } END {
            for (list = 0; list < 8; list++)
                for (sum = n = 0; sum < share && n++ < NR; sum += size[at]) print path[at = at % NR + 1] >("list." list) }'
}

make_image() {
    share_out_files
    cp -a "$debian" image
    for layer in {0..7}; do
        if ((layer == 6)); then
            zcat "$installed/blobs/sha256/$(skopeo inspect "oci:$installed:latest" | jq -r '.Layers[-1][7:]')" | add_layer image
        fi
        tar -C /usr -c --verbatim-files-from -T "$work/list.$layer" --transform "s,^,opt/$layer/," | add_layer image
    done
    umoci gc --layout image
}

# usage: serve VARIABLE COMMAND...; sets the variable to the port
serve() {
    "${@:2}" &>"$1.log" &
    until grep -qs 'listening on' "$1.log"; do kill -0 $! && sleep 0.1; done
    printf -v "$1" %s "$(sed -n 's/.*listening on 127.0.0.1:\([0-9]*\).*/\1/p' "$1.log")"
}

# usage: race_after TITLE PREPARATION NAME COMMAND [NAME COMMAND]...
race_after() { PREPARE=$2 "$(dirname "${BASH_SOURCE[0]}")/../race" "$1" "$RUNS" "${@:3}"; }
